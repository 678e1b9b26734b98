"""Gathers what a study's runs left on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.config.base import Settings
from minrisk.config.runs import Decoding, Paper
from minrisk.storage import read_json


class RowRequest(Settings):
    run: str
    test: str
    seed: int = 1
    init: str | None = None
    decode: Decoding | None = None
    paper: Paper | None = None


class SplitRequest(Settings):
    dataset: str
    split: str
    published: int | None = None


class TableRequest(Settings):
    study: str
    note: str = ""
    rows: list[RowRequest]
    splits: list[SplitRequest] = []


@dataclass(frozen=True)
class Result:
    request: RowRequest
    scores: dict[str, Any]
    provenance: dict[str, Any]
    curves: dict[str, list[dict[str, float]]]

    @staticmethod
    def load(request: RowRequest) -> "Result":
        folder = Path(paths.run_folder(request.run, request.seed))
        names = (f"{request.test}.score.json", "model/provenance.json", "model/curves.json")
        return Result(request, *(read_json(folder / name) for name in names))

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
            "bleu_signature": self.scores["bleu_signature"],
            "chrf_signature": self.scores["chrf_signature"],
        }


def split_row(request: SplitRequest) -> dict[str, Any]:
    manifest = read_json(Path(paths.binary(request.dataset, request.split)) / "binary.json")
    dropped = manifest["dropped"] if request.split == "train" else {}
    return {
        "dataset": request.dataset,
        "split": request.split,
        "pairs": manifest["pairs"],
        "published_pairs": request.published,
        "dropped": ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or None,
    }
