"""The ways in which translations go wrong, which a score can hide."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from minrisk.config.languages import base_language
from minrisk.metrics.eval_set import EvalSet, unspaced_language
from minrisk.metrics.language_id import in_wrong_language

COPIED_SHARE, RELATED_SHARE = 0.8, 0.1
DENSE_LANGUAGES = ("zh", "yue", "ja", "ko")  # a character is a syllable, or more
_LOOP = re.compile(r"(.{1,3})\1\1|(.{4,60})\2", re.DOTALL)


class Symptoms(NamedTuple):
    """One sentence's. None where there is nothing to judge it by."""

    repetition: bool
    empty: bool
    copied: bool
    hallucination: bool | None
    wrong_language: bool = False


HEADINGS = {
    "repetition": "Repetition",
    "empty": "Empty",
    "copied": "Copied",
    "hallucination": "Hallucination",
    "wrong_language": "Wrong language",
}
DEFINITIONS = {
    "Length ratio": "the translations' words over the references', as BLEU counts them.",
    "Repetition": "up to three words come three times in a row, or four or more twice in a row, "
    "and neither the source nor a reference does that. Without spaces, characters count as words.",
    "Empty": "the source has text, and the translation has none.",
    "Copied": "80% of the translation's character 5-grams are in the source, which is not so of a "
    "reference.",
    "Hallucination": "under 10% of the translation's character 5-grams are in a reference or the "
    "source, so it is likely about something else. Chinese, Japanese and Korean use 2-grams.",
    "Wrong language": "py3langid finds another language over seven times likelier than the target, "
    "which is not so of a reference.",
}


@lru_cache(maxsize=2**15)
def loops(line: str) -> bool:
    kept = "".join(x for x in line.casefold() if unicodedata.category(x)[0] in "LMNZ")
    words = re.findall(r"[0-9a-z]+|\S", kept) if unspaced_language([kept]) else kept.split()
    letters: dict[str, str] = {}  # one for each distinct word
    return bool(_LOOP.search("".join(letters.setdefault(x, chr(len(letters))) for x in words)))


def share_found(line: str, others: list[str], language: str) -> float:
    """Of the line's character n-grams, in the others."""
    order = 2 if base_language(language) in DENSE_LANGUAGES else 5
    line, text = line.casefold(), "\n".join(others).casefold()
    starts = range(max(len(line) - order + 1, 1))
    return sum(line[start : start + order] in text for start in starts) / len(starts)


def symptoms_of(hypothesis: str, line: int, text: EvalSet) -> Symptoms:
    source, expected = text.sources[line] if text.sources else "", text.expected(line)
    if not hypothesis.strip():
        return Symptoms(False, bool(source), False, False if text.references else None)

    def copies(each: str) -> bool:
        return share_found(each, [source], text.language) >= COPIED_SHARE

    def is_foreign(each: str) -> bool:
        return in_wrong_language(each, text.language)

    unrelated = share_found(hypothesis, [*expected, source], text.language) < RELATED_SHARE
    return Symptoms(
        repetition=loops(hypothesis) and not any(map(loops, [source, *expected])),
        empty=False,
        copied=copies(hypothesis) and not any(map(copies, expected)),
        hallucination=unrelated and bool(expected) if text.references else None,
        wrong_language=is_foreign(hypothesis) and not any(map(is_foreign, expected)),
    )
