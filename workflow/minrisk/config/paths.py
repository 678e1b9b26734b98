"""Where outputs go. With `{wildcards}` for names, these are the rules' too."""

from pathlib import Path

SWEEP = "sweep.json"  # in the model folder of a swept run


def download(name: str) -> str:
    return f"results/downloads/{name}"


def tokenized(dataset: str, split: str) -> str:
    return f"results/data/{dataset}/tokenized/{split}"


def subwords(dataset: str) -> str:
    return f"results/data/{dataset}/subwords"


def binary(dataset: str, split: str) -> str:
    return f"results/data/{dataset}/binary/{split}"


def synthetic(dataset: str, shard: int | str) -> str:
    return f"results/data/{dataset}/synthetic/shard-{shard}"


def run_folder(run: str, seed: int | str) -> str:
    return f"results/runs/{run}/seed-{seed}"


def log(rule: str, *job: str) -> str:
    return f"results/logs/{rule}/{'/'.join(job)}.log"


def usage(log_file: Path) -> Path:
    """The time and memory of the job that wrote a log."""
    return log_file.with_suffix(".usage.json")


def study_folder(study: str) -> str:
    return f"results/studies/{study}"


def study_runs(study: str) -> str:
    """The runs and seeds that a study was last started with."""
    return f"{study_folder(study)}/runs.json"
