"""The time and memory that a study took, by stage."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.report.markup import Table
from minrisk.report.results import Results
from minrisk.report.tables import duration
from minrisk.storage import read_json

HEADINGS = {
    "stage": "Stage",
    "jobs": "Jobs",
    "time": "Time in all",
    "host": "Peak memory (MB)",
    "gpu": "Peak GPU memory (MB)",
}


def _logged(rule: str, jobs: list[tuple[str, ...]]) -> list[dict[str, Any]]:
    """A job whose log was deleted is left out."""
    files = (paths.usage(Path(paths.log(rule, *job))) for job in dict.fromkeys(jobs))
    return [read_json(file) for file in files if file.exists()]


def _trained(results: Results, finetuning: bool) -> list[dict[str, Any]]:
    """From the models, since one may have taken many jobs. A sweep counts all its points."""
    models = (x.models[0] for x in results.trained if bool(x.request.init) == finetuning)
    return [
        {"seconds": record["training_seconds"], **record["peak_megabytes"]}
        for model in models
        for record in model.sweep or [model.provenance]
    ]


def _stages(results: Results) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    splits: list[tuple[str, ...]] = [(x.dataset, x.split) for x in results.request.splits]
    rows: list[tuple[str, ...]] = [(x.run, f"seed-{x.seed}", x.test) for x in results.request.rows]
    yield "tokenize", _logged("tokenize", splits)
    yield "learn_subwords", _logged("learn_subwords", [split[:1] for split in splits])
    yield "binarize", _logged("binarize", splits)
    yield "pretrain", _trained(results, finetuning=False)
    yield "finetune", _trained(results, finetuning=True)
    yield "tune_decoding", _logged("tune_decoding", [row[:2] for row in rows])
    yield "decode", _logged("decode", rows)
    yield "score", _logged("score", rows)


def costs(results: Results) -> Table:
    rows = [
        {"stage": stage, "jobs": len(jobs), "time": duration(sum(job["seconds"] for job in jobs))}
        | {key: max(job.get(key, 0) for job in jobs) or None for key in ("host", "gpu")}
        for stage, jobs in _stages(results)
        if jobs
    ]
    return Table.of(rows, HEADINGS, words=["stage"])
