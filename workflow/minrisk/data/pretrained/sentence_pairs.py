"""Training pairs as a pretrained model reads them: a sentence at a time, and with stand-ins."""

import math
from functools import partial
from typing import NamedTuple

from minrisk.data.lines import normalize
from minrisk.data.pairs import PairText
from minrisk.data.reading import Ids, Line, Reader, Sentence
from minrisk.data.sentences import sentence_spans

LOPSIDED = 2.0  # two sentences are no pair if their shares of their lines differ by this factor
SPARE_CHARACTERS = 10  # added to both, as short sentences vary more


class SentencePairs(NamedTuple):
    line: Line
    targets: list[Ids]  # one for each of its sentences
    rejected: list[Ids] | None = None  # likewise


def _target(reader: Reader, sentence: Sentence, reference: str) -> Ids:
    assert sentence.masked is not None
    return reader.target_ids(sentence.masked.mask_reference(normalize(reference)))


def _counterparts(reader: Reader, line: Line, reference: str) -> list[str] | None:
    """The reference's sentence for each of the source's, if they can be told."""
    if len(line.sentences) == 1:
        return [reference]
    parts = [reference[a:b] for a, b in sentence_spans(reference, reader.codec.text.target)]
    if len(parts) != len(line.sentences):
        return None
    stretch = len(line.text) / max(len(reference), 1)
    ratios = (
        (len(sentence.text) + SPARE_CHARACTERS) / (stretch * len(part) + SPARE_CHARACTERS)
        for sentence, part in zip(line.sentences, parts, strict=True)
    )
    return parts if all(1 / LOPSIDED < ratio < LOPSIDED for ratio in ratios) else None


def _shares(reader: Reader, line: Line, reference: str) -> list[Ids]:
    """The reference's ids, dealt out by the sentences' lengths."""
    *ids, end = reader.target_ids(reference)
    total, start, shares = sum(len(x.ids) for x in line.sentences), 0.0, []
    for sentence in line.sentences:
        size = len(ids) * len(sentence.ids) / total
        shares.append([*ids[int(start) : math.ceil(start + size)], end])
        start += size
    return shares


def sentence_preferences(reader: Reader, text: PairText) -> SentencePairs:
    """The line stays whole unless the sentences of both its translations correspond to its own."""
    line, translations = reader.line(text.source), [text.reference or "", text.rejected]
    chosen, rejected = (_counterparts(reader, line, x) for x in translations)
    if not (chosen and rejected):
        line = Line(text.source, [reader.sentence(text.source)], ["", ""])
        chosen, rejected = translations[:1], translations[1:]
    encode = partial(_target, reader)
    return SentencePairs(line, *(list(map(encode, line.sentences, x)) for x in (chosen, rejected)))


def sentence_pairs(reader: Reader, text: PairText, reads_targets: bool) -> SentencePairs:
    """A pair whose sentences do not correspond stays whole for one who `reads_targets`. For
    others, only a target's length counts. Without a reference, the targets repeat the sources."""
    line = reader.line(text.source)
    if text.reference is None:
        return SentencePairs(line, [sentence.ids for sentence in line.sentences])
    if parts := _counterparts(reader, line, text.reference):
        pairs = zip(line.sentences, parts, strict=True)
        return SentencePairs(line, [_target(reader, *pair) for pair in pairs])
    if not reads_targets:
        return SentencePairs(line, _shares(reader, line, text.reference))
    whole = reader.sentence(text.source)
    return SentencePairs(
        Line(text.source, [whole], ["", ""]), [_target(reader, whole, text.reference)]
    )
