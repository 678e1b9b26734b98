"""Finds the places at which a line may be taken apart, to be translated a part at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import regex
import sentencex

from minrisk.config.languages import base_language
from minrisk.data.placeholders import (
    Span,
    choice_spans,
    literal_spans,
    overwritten,
    without_literals,
)

_LETTER = regex.compile(r"\p{L}")
_BREAK = regex.compile(r"[\t\n\v\f\r\x85\u2028\u2029]")
_AFTER_STOP = regex.compile(r"(?<=[.!?]\s+)\p{Ll}")
_CLOSING = regex.compile(r"(?:</[^<>]*>|[\p{Pe}\p{Pf}])*")
# Ends that sentencex passes over: those in quotations and brackets, and after words like "OK".
_LIKELY_END = regex.compile(
    r"""
      (?: (?:(?<![\p{L}.])\p{Ll}{3,}|\p{L}{5}|\b\p{Lu}{2}|\d\d) \.++ ["'\p{Pe}\p{Pf}]*
        | (?<![!?])[!?]++ )
      (?=\s++[^\p{Ll}\d])
    | [\u3002\uff01\uff1f][\p{Pe}\p{Pf}]*
    """,
    regex.VERBOSE,
)
# Where an overlong sentence is divided: after a clause if it has one, or else a word, or anywhere.
_PAUSES = [regex.compile(x) for x in (r"[.!?;:,]\s|[\u3001\u3002\uff0c\uff1b]", r"\s", r"\X")]
OFF_CENTRE = 0.8  # how far towards an end such a place may lie


def has_words(text: str) -> bool:
    return bool(_LETTER.search(without_literals(text)))


def _inside_literals(line: str) -> set[int]:
    return {place for start, end in literal_spans(line) for place in range(start + 1, end)}


def _trimmed(line: str, start: int, end: int) -> Span:
    part = line[start:end]
    return start + len(part) - len(part.lstrip()), start + len(part.rstrip())


def _ends(line: str, language: str) -> Iterator[int]:
    """sentencex is shown a space for a tag and a name for any other literal."""
    spans = literal_spans(line)
    tags = [(start, end) for start, end in spans if line[start] == "<"]
    shown = overwritten(overwritten(line, spans, "N"), tags, " ")
    if line.islower():  # in some languages, it ends no sentence before a small letter
        shown = _AFTER_STOP.sub(lambda letter: letter[0].upper()[0], shown)
    for found in sentencex.get_sentence_boundaries(base_language(language), shown)[:-1]:
        end = _trimmed(shown, found["start_index"], found["end_index"])[1]
        if shown[end - 1 : end] != "." or not shown[end : end + 1].isalnum():  # not as in os.Path
            yield end


def _with_branches(line: str, cuts: set[int]) -> set[int]:
    """An ICU message's branches stand alone, unless it is only a part of one sentence."""
    if not (frames := choice_spans(line)):
        return cuts
    start, end = frames[0][0], frames[-1][1]
    if has_words(line[:start] + line[end:]) and not any(start < x < end for x in cuts):
        return cuts
    return cuts.union(*frames)


def sentence_spans(line: str, language: str, eagerly: bool = False) -> list[Span]:
    """Only spaces lie outside them. A tab or a line break ends a sentence too."""
    ends = {*_ends(line, language), *(x.start() for x in _BREAK.finditer(line))}
    if eagerly:
        ends |= {x.end() for x in _LIKELY_END.finditer(without_literals(line))}
    closed = {closing.end() if (closing := _CLOSING.match(line, x)) else x for x in ends}
    cuts = sorted(_with_branches(line, closed - _inside_literals(line)))
    spans = (_trimmed(line, *span) for span in pairwise([0, *cuts, len(line)]))
    return [(start, end) for start, end in spans if start < end]


def whole_span(line: str) -> list[Span]:
    return [_trimmed(line, 0, len(line))] if line.strip() else []


def divided(line: str, span: Span, fits: Callable[[str], bool]) -> list[Span]:
    """A span, halved at its most natural pause until every part fits."""
    start, end = span
    text = line[start:end]
    if len(text) < 2 or fits(text):
        return [span] if text else []
    barred, middle = _inside_literals(text), len(text) / 2
    for pause in _PAUSES:
        cuts = {x.end() for x in pause.finditer(text)} - barred
        cut = min(cuts, key=lambda x: abs(x - middle), default=0)
        if abs(cut - middle) < OFF_CENTRE * middle:
            break
    else:
        cut = len(text) // 2
    halves = _trimmed(line, start, start + cut), _trimmed(line, start + cut, end)
    return [part for half in halves for part in divided(line, half, fits)]
