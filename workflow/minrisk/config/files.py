"""Finds the files that a dataset's settings name."""

import re
from pathlib import Path

from minrisk.config import paths
from minrisk.config.corpora import COMPRESSIONS, Corpus, download_name, is_address
from minrisk.config.datasets import Dataset
from minrisk.errors import UserError


def corpus_files(corpus: Corpus, dataset: Dataset) -> list[Path]:
    """A user's own must exist. The others are where `download` puts them."""
    if corpus.downloads:
        return [Path(paths.download(name)) for name in corpus.downloads]
    return [find(place, corpus.prefix) for place in corpus.places(dataset.codes)]


def split_files(dataset: Dataset, split: str) -> list[Path]:
    files = [file for corpus in dataset.corpora(split) for file in corpus_files(corpus, dataset)]
    return files + [find(place) for place in dataset.splits[split].references]


def monolingual_files(dataset: Dataset) -> list[Path]:
    if not (text := dataset.monolingual):
        return []
    return [*map(find, text.files), *(Path(paths.download(name)) for name in text.downloads)]


def find(place: str, prefix: str | None = None) -> Path:
    if is_address(place):
        return Path(paths.download(download_name(place)))
    if placeholder := re.search(r"\{.*\}|<\w+>", place):
        raise UserError(f"{place}: Snakemake reads {placeholder[0]} as a placeholder. Rename it.")
    for compression in COMPRESSIONS:
        if (path := Path(place + compression).expanduser()).is_file():
            return path
    raise UserError(f"{place}: no such file, plain or compressed. {_advice(place, prefix)}")


def _advice(place: str, prefix: str | None) -> str:
    if "\\" in place:
        return "Write a path with / between its folders."
    if Path(f"{place}.txt").expanduser().is_file():
        return f"There is {place}.txt: rename it, or name both files under `sides`."
    if prefix and Path(prefix).expanduser().is_file():
        return (
            "Name two aligned files without their language ending, or under `sides`. For one file "
            f"with tabs between its columns, write {{format: tsv, files: {prefix}}}."
        )
    return "A path is relative to the folder where the command runs."
