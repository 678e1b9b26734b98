"""Finds the letter that a model means by <unk>.

A model was taught <unk> wherever its tokenizer lacks a letter, and writes the rest of the word as
it should be. The language's commonest word with those letters around a lacking one tells which.
"""

import re
from collections.abc import Callable
from functools import cache

import regex

from minrisk.data.word_frequencies import as_listed, frequencies, listed_as, vocabulary

GAP = "\ufffd"  # the replacement character, which stays where no word fits
LEAST_CONTEXT, MOST_CONTEXT = 3, 12  # in letters. A word's edge counts as one.
WHOLE_WORD = 1e-4  # the least frequency of a word that is guessed with no letter to go by
_WORD_END = regex.compile(r"[\p{L}\p{M}]*$", regex.REVERSE)
_WORD_START = regex.compile(r"[\p{L}\p{M}]*")


@cache
def _words_with(letters: str, code: str) -> str:
    """The words that hold any of the letters, the commonest first, with a space on each side."""
    wanted, common = set(letters), frequencies(code)
    words = (x for x in vocabulary(code) if not wanted.isdisjoint(x))
    kept = (x for x in words if set(x) - wanted or common.get(x, 0) >= WHOLE_WORD)
    return f" {' '.join(kept)} "


class LostLetters:
    def __init__(self, language: str, is_lacking: Callable[[str], bool]) -> None:
        self._code = listed_as(language) or ""
        common = frequencies(self._code) if self._code else {}
        letters = sorted(filter(str.isalpha, set("".join(common))))
        self._small = "".join(filter(is_lacking, letters))
        self._in_either_case = self._small + "".join(x for x in letters if is_lacking(x.upper()))

    def _between(self, left: str, right: str, letters: str) -> str | None:
        """A word that is not listed, such as a compound, goes by the longest part that is."""
        left, right = f" {as_listed(left, self._code)}", f"{as_listed(right, self._code)} "
        words = _words_with(self._in_either_case, self._code)
        least = min(LEAST_CONTEXT, len(left + right))
        for reach in range(min(max(len(left), len(right)), MOST_CONTEXT), 0, -1):
            before, after = left[-reach:], right[:reach]
            pattern = f"{re.escape(before)}([{letters}]+){re.escape(after)}"
            if len(before + after) >= least and (found := re.search(pattern, words)):
                return found[1]
        return None

    def _letter(self, before: str, after: str) -> str:
        left, right = _WORD_END.findall(before)[0], _WORD_START.findall(after)[0]
        in_capitals = len(left + right) > 1 and (left + right).isupper()
        letters = self._in_either_case if in_capitals or not left else self._small
        is_apart = right[:1].isupper() and not in_capitals  # as a quotation mark is
        if is_apart or not letters or not (letter := self._between(left, right, letters)):
            return GAP
        starts_sentence = not any(map(str.isalnum, before))
        if in_capitals:
            return letter.upper()
        return letter.capitalize() if starts_sentence or letter[0] not in self._small else letter

    def filled(self, text: str) -> str:
        """With a letter for each `GAP` that a word explains."""
        done, *parts = text.split(GAP)
        for part in parts:
            done += self._letter(done, part) + part
        return done
