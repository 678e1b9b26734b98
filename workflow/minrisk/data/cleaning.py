"""Why a training pair is dropped."""

from minrisk.config.datasets import Cleaning
from minrisk.config.languages import UNSPACED_LANGUAGES, base_language

LONGEST_WORD = 100  # characters; beyond it, as in pasted binary data, a word counts as several


def length(words: str, language: str) -> int:
    """In words. Where a script has no spaces, two characters count as one."""
    if base_language(language) in UNSPACED_LANGUAGES:
        return (len(words) + 1) // 2
    return max(len(words.split()), len(words) // LONGEST_WORD)


def fault(source_length: int, target_length: int, limits: Cleaning) -> str | None:
    shorter, longer = sorted((source_length, target_length))
    if shorter < limits.min_length:
        return "too short" if shorter else "empty"
    if limits.max_length and longer > limits.max_length:
        return "too long"
    if limits.max_ratio and longer / shorter > limits.max_ratio:
        return "length ratio"
    return None
