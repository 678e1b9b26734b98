"""Corpus formats. A reader takes files, the two languages and the corpus, and gives pairs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from minrisk.config.corpora import Corpus
from minrisk.config.datasets import Dataset
from minrisk.config.files import corpus_files, missing_files
from minrisk.data.formats import (
    aligned,
    bible,
    chat,
    delimited,
    gettext,
    iwslt,
    records,
    tmx,
    treebank,
    workbook,
)
from minrisk.data.lines import Pair
from minrisk.errors import UserError

READERS: dict[str, Callable[[list[Path], Pair, Corpus], Iterator[Pair]]] = {
    "text": aligned.read_text,
    "tsv": delimited.read,
    "csv": delimited.read,
    "jsonl": records.read,
    "parquet": records.read,
    "xlsx": workbook.read,
    "tmx": tmx.read,
    "opus": aligned.read_opus,
    "flores": aligned.read_flores,
    "gettext": gettext.read,
    "iwslt": iwslt.read,
    "bible": bible.read,
    "treebank": treebank.read,
    "chat": chat.read,
}


def read_corpus(corpus: Corpus, dataset: Dataset) -> Iterator[Pair]:
    """A corpus's normalised pairs, source first. One that gives none is an error.

    In `source_only` text each source stands in for its target, so that it is cleaned and held out
    as any pair is.
    """
    if missing_files(corpus, dataset):
        return
    files = corpus_files(corpus, dataset)
    pairs = READERS[corpus.format](files, dataset.codes, corpus)
    if corpus.source_only:
        pairs = ((source, source) for source, _ in pairs)
    first = next(pairs, None)
    if first is None:
        names = ", ".join(map(str, files))
        raise UserError(f"{names}: no {dataset.source}-{dataset.target} pairs found.")
    yield first
    yield from pairs
