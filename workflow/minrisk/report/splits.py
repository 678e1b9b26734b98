"""What a study's text holds: its size, what was dropped, and what flatters or hinders a score."""

from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.config.datasets import TEST_PREFIX
from minrisk.report.markup import Row, Table
from minrisk.report.request import SplitRequest
from minrisk.report.results import Results
from minrisk.storage import read_json

HEADINGS = {
    "dataset": "Dataset",
    "split": "Split",
    "pairs": "Pairs",
    "published_pairs": "Published",
    "in_training": "Seen",
    "unknown": "Unknown pieces (source, target)",
    "dropped": "Dropped",
}


def _seen(results: Results, dataset: str, split: str) -> int:
    """By any run that translates it. A validation set is there to be selected on."""
    asked, own = results.request, Path(paths.tokenized(dataset, "train"))
    runs = {row.run for row in asked.rows if row.dataset == dataset}
    texts = {text for run in runs for text in asked.seen_texts.get(run, [])}
    texts = {x for x in texts if split != "valid" or not x.endswith("/valid")}
    return sum(results.seen.among((dataset, split), {*texts, str(own.relative_to(paths.RESULTS))}))


def _unknown_percent(side: dict[str, Any] | None, sentences: int) -> float | None:
    """The end tokens are no pieces."""
    return 100 * side["unknown"] / max(side["tokens"] - sentences, 1) if side else None


def split_row(results: Results, request: SplitRequest) -> Row:
    dataset, split = request.dataset, request.split
    manifest = read_json(Path(paths.binary(dataset, split)) / "binary.json")
    dropped = manifest["dropped"] if split == "train" else {}
    return {
        "dataset": dataset,
        "split": split,
        "pairs": manifest["pairs"],
        "published_pairs": request.published,
        "in_training": None if split == "train" else _seen(results, dataset, split),
        "dropped": ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or None,
        "unknown_source": _unknown_percent(manifest.get("source"), manifest["pairs"]),
        "unknown_target": _unknown_percent(manifest.get("target"), manifest["pairs"]),
        "missing": manifest.get("missing", []),
    }


def dataset_name(folder: str) -> str:
    """A dataset in another model's subwords has a folder DATASET@START."""
    return folder.partition("@")[0]


def split_table(rows: list[Row]) -> Table:
    shown = []
    for row in rows:
        test = row["split"].removeprefix(TEST_PREFIX)
        shares = (row[f"unknown_{side}"] for side in ("source", "target"))
        changes = {
            "dataset": dataset_name(row["dataset"]),
            "split": test if test in (row["split"], "test") else f"test: {test}",
            "unknown": ", ".join(f"{share:.2f}%" for share in shares if share is not None),
        }
        if row | changes not in shown:
            shown.append(row | changes)
    return Table.of(shown, HEADINGS, words=("dataset", "split", "dropped"))
