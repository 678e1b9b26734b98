"""Where inputs are found and outputs go. With `{wildcards}` for names, these are the rules' too."""

from pathlib import Path

from minrisk.config.datasets import Corpus, Dataset
from minrisk.errors import UserError

COMPRESSIONS = ("", ".gz", ".bz2", ".xz")


def download(name: str) -> str:
    return f"results/downloads/{name}"


def tokenized(dataset: str, split: str) -> str:
    return f"results/data/{dataset}/tokenized/{split}"


def subwords(dataset: str) -> str:
    return f"results/data/{dataset}/subwords"


def binary(dataset: str, split: str) -> str:
    return f"results/data/{dataset}/binary/{split}"


def run_folder(run: str, seed: int | str) -> str:
    return f"results/runs/{run}/seed-{seed}"


def study_folder(study: str) -> str:
    return f"results/studies/{study}"


def study_runs(study: str) -> str:
    """The runs and seeds that a study was last started with."""
    return f"{study_folder(study)}/runs.json"


def corpus_files(corpus: Corpus, dataset: Dataset) -> list[Path]:
    """The files that a corpus is read from. A user's own must exist."""
    if corpus.downloads:
        return [Path(download(name)) for name in corpus.downloads]
    if corpus.prefix:
        return [_find(f"{corpus.prefix}.{code}") for code in (dataset.source, dataset.target)]
    return [_find(file) for file in corpus.files]


def _find(name: str) -> Path:
    for ending in COMPRESSIONS:
        if (path := Path(name + ending).expanduser()).is_file():
            return path
    raise UserError(
        f"{name}: no such file, plain or compressed. A path is relative to the folder where the "
        "command runs, and a corpus is named without its language ending."
    )
