"""Corpus formats. A reader takes files, the two languages and the parts wanted, and gives pairs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from minrisk.config.datasets import Corpus, Dataset
from minrisk.config.paths import corpus_files
from minrisk.data.formats import aligned, bible, gettext, iwslt, treebank
from minrisk.data.lines import Pair
from minrisk.errors import UserError

READERS: dict[str, Callable[[list[Path], Pair, list[str]], Iterator[Pair]]] = {
    "text": aligned.read_text,
    "opus": aligned.read_opus,
    "flores": aligned.read_flores,
    "gettext": gettext.read,
    "iwslt": iwslt.read,
    "bible": bible.read,
    "treebank": treebank.read,
}


def read_corpus(corpus: Corpus, dataset: Dataset) -> Iterator[Pair]:
    """A corpus's normalised pairs, source first. One that gives none is an error."""
    files = corpus_files(corpus, dataset)
    pairs = READERS[corpus.format](files, (dataset.source, dataset.target), corpus.parts)
    first = next(pairs, None)
    if first is None:
        names = ", ".join(map(str, files))
        raise UserError(f"{names}: no {dataset.source}-{dataset.target} pairs found.")
    yield first
    yield from pairs
