"""Gathers what a study's runs left on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.config.base import Settings
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.decoding import Decoding
from minrisk.config.runs import Paper
from minrisk.data.binary import read_references
from minrisk.data.lines import read_own_lines
from minrisk.metrics.corpus import bleu_tokenizer
from minrisk.metrics.significance import Output
from minrisk.storage import read_json


class RowRequest(Settings):
    run: str
    dataset: str
    test: str
    seed: int = 1
    init: str | None = None
    reuse: str | None = None
    decode: Decoding | None = None
    paper: Paper | None = None


class SplitRequest(Settings):
    dataset: str
    split: str
    published: int | None = None


class ComparisonRequest(Settings):
    run: str
    baseline: str
    role: str
    dataset: str
    test: str
    seeds: list[int]


class TableRequest(Settings):
    study: str
    note: str = ""
    rows: list[RowRequest]
    splits: list[SplitRequest] = []
    comparisons: list[ComparisonRequest] = []
    beams: list[int] = []


@dataclass(frozen=True)
class Result:
    request: RowRequest
    folder: Path
    scores: dict[str, Any]
    provenance: dict[str, Any]
    curves: dict[str, list[dict[str, float]]]

    @staticmethod
    def load(request: RowRequest) -> "Result":
        folder = Path(paths.run_folder(request.run, request.seed))
        model = Path(paths.run_folder(request.reuse or request.run, request.seed), "model")
        files = (folder / f"{request.test}.score.json", model / "provenance.json")
        return Result(request, folder, *map(read_json, (*files, model / "curves.json")))

    @property
    def sweep(self) -> list[dict[str, Any]]:
        """The points that the model was chosen from, the winner first."""
        path = self.folder / "model" / paths.SWEEP
        return list(read_json(path)) if path.exists() else []

    def row(self) -> dict[str, Any]:
        request, paper = self.request, self.request.paper
        return {
            "run": request.run,
            "test": request.test,
            "seed": request.seed,
            "bleu": self.scores["bleu"],
            "chrf": self.scores["chrf"],
            "length_ratio": self.scores["length_ratio"],
            "paper_bleu": self.scores.get("paper_bleu"),
            "paper_scale": paper.scale if paper else None,
            "published": paper.bleu if paper else None,
            "init": request.init,
            "objective": self.provenance["settings"]["objective"]["kind"],
            "steps": self.provenance["steps"],
            "best_step": self.provenance["best"]["step"],
            "training_seconds": round(self.provenance["training_seconds"]),
            "collapsed_at": self.provenance.get("collapse", {}).get("step"),
            "chosen": self.sweep[0]["run"] if self.sweep else None,
            "bleu_signature": self.scores["bleu_signature"],
            "chrf_signature": self.scores["chrf_signature"],
        }


class Results:
    def __init__(self, request: TableRequest) -> None:
        self.request = request
        self.rows = [Result.load(row) for row in request.rows]
        self.output = cache(self._output)

    @property
    def models(self) -> list[Result]:
        """One row for each model."""
        rows = {(x.request.reuse or x.request.run, x.request.seed): x for x in self.rows[::-1]}
        return [result for result in self.rows if any(result is x for x in rows.values())]

    def _output(self, run: str, dataset: str, test: str, seed: int) -> Output:
        lines = list(read_own_lines(Path(paths.run_folder(run, seed), f"{test}.txt")))
        target = read_json(Path(paths.subwords(dataset), "codec.json"))["text"]["target"]
        references = read_references(Path(paths.binary(dataset, TEST_PREFIX + test)))
        return Output(lines, references, bleu_tokenizer(target))

    @staticmethod
    def sources(dataset: str, test: str) -> list[str]:
        """Tokenised."""
        return list(
            read_own_lines(Path(paths.tokenized(dataset, TEST_PREFIX + test), "source.txt"))
        )

    def split_rows(self) -> list[dict[str, Any]]:
        return [_split_row(request) for request in self.request.splits]


def _seen_in_training(dataset: str, split: str) -> int:
    def sources(name: str) -> Iterator[str]:
        return map(str.casefold, read_own_lines(Path(paths.tokenized(dataset, name), "source.txt")))

    own = list(sources(split))
    seen = set(own).intersection(sources("train"))
    return sum(line in seen for line in own)


def _split_row(request: SplitRequest) -> dict[str, Any]:
    dataset, split = request.dataset, request.split
    manifest = read_json(Path(paths.binary(dataset, split)) / "binary.json")
    dropped = manifest["dropped"] if split == "train" else {}
    return {
        "dataset": dataset,
        "split": split,
        "pairs": manifest["pairs"],
        "published_pairs": request.published,
        "in_training": None if split == "train" else _seen_in_training(dataset, split),
        "dropped": ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or None,
    }
