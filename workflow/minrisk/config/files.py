"""Finds the files that a dataset's settings name."""

import os
import re
from pathlib import Path

from minrisk.config import paths
from minrisk.config.corpora import COMPRESSIONS, Corpus, download_name, ending, is_address
from minrisk.config.datasets import Dataset
from minrisk.errors import UserError

PLACEHOLDER = "minrisk: this optional download is missing.\n"


def corpus_files(corpus: Corpus, dataset: Dataset) -> list[Path]:
    """A user's own must exist. The others are where `download` puts them."""
    if corpus.downloads:
        return [Path(paths.download(name)) for name in corpus.downloads]
    return [find(place, corpus.prefix) for place in corpus.places(dataset.codes)]


def absent_files(corpus: Corpus, dataset: Dataset) -> list[str]:
    """The user's own files that an optional corpus lacks."""
    places = corpus.places(dataset.codes) if corpus.optional else []
    return [place for place in places if not is_address(place) and not _existing(place)]


def is_placeholder(file: Path) -> bool:
    """Whether it stands for an optional download that could not be had."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(PLACEHOLDER)) == PLACEHOLDER.encode()


def missing_files(corpus: Corpus, dataset: Dataset) -> list[str]:
    """What an optional corpus lacks. If that is anything, the whole corpus is left out."""
    if (absent := absent_files(corpus, dataset)) or not corpus.optional:
        return absent
    return [file.name for file in corpus_files(corpus, dataset) if is_placeholder(file)]


def missing_corpora(dataset: Dataset, split: str) -> list[str]:
    """For each optional corpus that is left out, the first file that it lacks."""
    return [x for corpus in dataset.corpora(split) for x in missing_files(corpus, dataset)[:1]]


def split_files(dataset: Dataset, split: str) -> list[Path]:
    corpora = [corpus for corpus in dataset.corpora(split) if not absent_files(corpus, dataset)]
    files = [file for corpus in corpora for file in corpus_files(corpus, dataset)]
    return files + [find(place) for place in dataset.splits[split].references]


def monolingual_files(dataset: Dataset) -> list[Path]:
    if not (text := dataset.monolingual):
        return []
    return [*map(find, text.files), *(Path(paths.download(name)) for name in text.downloads)]


def expanded(place: str) -> Path:
    try:
        return Path(place).expanduser()
    except RuntimeError:
        raise UserError(f"{place}: there is no such user's home folder.") from None


def _existing(place: str) -> Path | None:
    """`os.path.isfile` also takes a name that no file can have, such as an overlong one."""
    return next(filter(os.path.isfile, (expanded(place + x) for x in COMPRESSIONS)), None)


def find(place: str, prefix: str | None = None) -> Path:
    if is_address(place):
        return Path(paths.download(download_name(place)))
    if placeholder := re.search(r"\{.*\}|<\w+>", place):
        raise UserError(f"{place}: Snakemake reads {placeholder[0]} as a placeholder. Rename it.")
    if path := _existing(place):
        return path
    raise UserError(f"{place}: no such file, plain or compressed. {_advice(place, prefix)}")


def _advice(place: str, prefix: str | None) -> str:
    if "\\" in place:
        return "Write a path with / between its folders."
    if _existing(f"{place}.txt"):
        return f"There is {place}.txt: rename it, or name both files under `sides`."
    if prefix and _existing(prefix):
        if ending(prefix) in (".xls", ".ods", ".numbers"):
            return f"Save {prefix} as .xlsx or .csv, which can be read."
        return (
            "Name two aligned files without their language ending, or both under `sides`. For one "
            f"file with columns, give its format, as in {{format: tsv, files: {prefix}}}."
        )
    return "A path is relative to the folder where the command runs."
