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
    xliff,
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
    "xliff": xliff.read,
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
    count = sources = targets = 0
    for pair in pairs:
        count, sources, targets = count + 1, sources or len(pair[0]), targets or len(pair[1])
        yield pair
    names = ", ".join(map(str, files))
    if not count:
        raise UserError(f"{names}: no {dataset.source}-{dataset.target} pairs found.")
    if not (sources and targets) and corpus.format != "text":
        empty = dataset.target if sources else dataset.source
        advice = " For text that is not translated yet, set `source_only: true`." * bool(sources)
        raise UserError(f"{names}: its {empty} column is empty in every row.{advice}")
