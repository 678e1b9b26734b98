"""Where results are published from the store, under the names that the config gives them."""

import os
from pathlib import Path

# `minrisk doctor` sends its trial runs elsewhere, and a job sees only its own inputs here.
RESULTS = os.environ.get("MINRISK_RESULTS", "results")
STORE = Path(RESULTS, "store")
PUBLISHED = ("downloads", "pretrained", "data", "runs", "studies", "logs")  # beside the store
SWEEP = "sweep.json"  # in the model folder of a swept run


def download(name: str) -> str:
    return f"{RESULTS}/downloads/{name}"


def pretrained(name: str) -> str:
    return f"{RESULTS}/pretrained/{name}"


def tokenized(dataset: str, split: str) -> str:
    return f"{RESULTS}/data/{dataset}/tokenized/{split}"


def subwords(dataset: str) -> str:
    return f"{RESULTS}/data/{dataset}/subwords"


def binary(dataset: str, split: str) -> str:
    return f"{RESULTS}/data/{dataset}/binary/{split}"


def synthetic(dataset: str, shard: int | str) -> str:
    return f"{RESULTS}/data/{dataset}/synthetic/shard-{shard}"


def run_folder(run: str, seed: int | str) -> str:
    return f"{RESULTS}/runs/{run}/seed-{seed}"


def model(run: str, seed: int | str) -> str:
    return f"{run_folder(run, seed)}/model"


def log(rule: str, *job: str) -> str:
    return f"{RESULTS}/logs/{rule}/{'/'.join(job)}.log"


def usage(log_file: Path) -> Path:
    """The time and memory of the job that wrote a log."""
    return log_file.with_suffix(".usage.json")


def study_folder(study: str) -> str:
    return f"{RESULTS}/studies/{study}"
