"""Translates lines of raw text a sentence at a time, with any search. It needs no torch."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from minrisk.data.cleaning import length
from minrisk.data.reading import Ids, Line, Reader, Sentence
from minrisk.data.sentences import sentence_spans
from minrisk.data.sequences import Sequences

SentenceSearch = Callable[[list[Sentence]], list[Ids]]


class Translation(NamedTuple):
    text: str
    line: Line
    outputs: list[Ids]  # one for each sentence


def sources_of(sentences: Sequence[Sentence]) -> Sequences:
    return Sequences.of([sentence.ids for sentence in sentences])


def search_lines(lines: Sequence[Line], search: SentenceSearch) -> list[Translation]:
    found = iter(search([sentence for line in lines for sentence in line.sentences]))
    outputs = [list(islice(found, len(line.sentences))) for line in lines]
    return [Translation(x.translation(y), x, y) for x, y in zip(lines, outputs, strict=True)]


def _left_one_out(sentence: Sentence, output: Ids) -> bool:
    """What was taken for one sentence may be several, as in a quotation."""
    text = sentence.codec.text
    if (given := len(sentence_spans(sentence.text, text.source, eagerly=True))) < 2:
        return False
    translation = sentence.translation(output)
    fewer = len(sentence_spans(translation, text.target, eagerly=True)) < given
    return fewer and length(translation) <= length(sentence.text)


def translate_lines(
    reader: Reader, texts: Sequence[str], search: SentenceSearch, ids: Sequences | None = None
) -> list[Translation]:
    """`ids` are those of the whole lines, if they are from a binarised split."""
    given: Sequence[Ids | None] = [None] * len(texts) if ids is None else ids.tolist()
    found = search_lines(list(map(reader.line, texts, given)), search)
    if reader.split is False or reader.whole_sentences > 1:
        return found
    rows = [n for n, x in enumerate(found) if any(map(_left_one_out, x.line.sentences, x.outputs))]
    finer = [reader.line(texts[row], given[row], eagerly=True) for row in rows]
    for row, translation in zip(rows, search_lines(finer, search) if rows else (), strict=True):
        found[row] = translation
    return found
