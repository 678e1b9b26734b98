"""What each run sampled as it trained, and how that was rewarded."""

import json
from pathlib import Path
from typing import NamedTuple

from minrisk.config import paths
from minrisk.data.lines import read_own_lines
from minrisk.report.results import Results

SAMPLES = "samples.jsonl"  # in a model's folder


class Sample(NamedTuple):
    reward: float
    text: str


class RunSamples(NamedTuple):
    name: str
    seed: int
    steps: dict[int, dict[str, list[Sample]]]  # by step and source, the best first


def _read(path: Path) -> dict[int, dict[str, list[Sample]]]:
    records = [json.loads(line) for line in read_own_lines(path) if line]
    steps: dict[int, dict[str, list[Sample]]] = {}
    for record in sorted(records, key=lambda record: record["step"]):
        samples = steps.setdefault(record["step"], {}).setdefault(record["source"], [])
        samples.append(Sample(record["reward"], record["text"]))
        samples.sort(key=lambda sample: -sample.reward)
    return steps


def run_samples(results: Results) -> list[RunSamples]:
    """For each run, those of its first seed that has any."""
    found: dict[str, RunSamples] = {}
    for result in results.trained:
        (model,), run = result.models, result.request.run
        path = Path(paths.model(model.run, model.seed), SAMPLES)
        if run not in found and path.exists() and (steps := _read(path)):
            found[run] = RunSamples(results.name(run), model.seed, steps)
    return list(found.values())
