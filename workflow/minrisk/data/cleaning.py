"""Why a training pair is dropped."""

import math

import regex

from minrisk.config.datasets import Cleaning

LENGTH_TOLERANCE = 0.1
LONGEST_WORD = 100  # characters; beyond it, as in pasted binary data, a word counts as several
# Scripts without spaces, each with about how many of its characters say what one English word does.
_ALPHABETS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_CHARACTERS_A_WORD = {
    regex.compile(r"\p{Han}"): 1.6,
    regex.compile(r"[\p{Hiragana}\p{Katakana}\u30fc]"): 3.5,
    regex.compile(f"[{_ALPHABETS}]"): 5.5,
}
UNSPACED = regex.compile(rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}\u30fc{_ALPHABETS}]+")
_WORD = regex.compile(r"\w\S*")


def length(words: str) -> int:
    """In words. Text in a script without spaces counts by its characters, in any language."""
    if words.isascii() or not UNSPACED.search(words):
        return max(len(words.split()), len(words) // LONGEST_WORD)
    unspaced = sum(len(x.findall(words)) / size for x, size in _CHARACTERS_A_WORD.items())
    others = len(_WORD.findall(UNSPACED.sub(" ", words)))
    return max(math.ceil(unspaced) + others, len(words.split()), len(words) // LONGEST_WORD)


def characters(line: str) -> int:
    """Spaces are not counted."""
    return len("".join(line.split()))


def fits_length(source: str, translation: str) -> bool:
    """Within 10% of the source's characters, as in IWSLT 2022's isometric task."""
    asked = characters(source)
    return abs(characters(translation) - asked) <= round(LENGTH_TOLERANCE * asked, 6)


def misfit(pair: tuple[str, str], limits: Cleaning) -> str | None:
    """Of raw text."""
    return "unfitting length" if limits.fit_length and not fits_length(*pair) else None


def fault(source_length: int, target_length: int, limits: Cleaning) -> str | None:
    shorter, longer = sorted((source_length, target_length))
    if shorter < limits.min_length:
        return "too short" if shorter else "empty"
    if limits.max_length and longer > limits.max_length:
        return "too long"
    if limits.max_ratio and longer / shorter > limits.max_ratio:
        return "length ratio"
    return None
