"""Marks what differs between two translations of a sentence."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

import regex

Marked = list[tuple[str, bool]]  # stretches of text, and whether the other translation lacks them
Pair = tuple[int, int]  # the places of one token in the two translations

WORD_OR_CHARACTER, CHARACTER = regex.compile(r"\w+|\X"), regex.compile(r"\X")


def _common(old: dict[int, str], new: dict[int, str]) -> Iterator[Pair]:
    """Each side holds some of a translation's tokens, by their places."""
    old_places, new_places = list(old), list(new)
    matcher = SequenceMatcher(None, list(old.values()), list(new.values()), autojunk=False)
    for a, b, size in matcher.get_matching_blocks():
        yield from zip(old_places[a : a + size], new_places[b : b + size], strict=True)


def _unchanged(old: list[str], new: list[str]) -> list[Pair]:
    """Words are aligned first, and then what lies between them. So it is the comma that moves."""
    words = ({n: x for n, x in enumerate(side) if x[0].isalnum()} for side in (old, new))
    anchors = list(_common(*words))
    pairs, ends = list(anchors), [*anchors, (len(old), len(new))]
    for (a, b), (a_end, b_end) in zip([(-1, -1), *anchors], ends, strict=True):
        old_gap, new_gap = range(a + 1, a_end), range(b + 1, b_end)
        if old[a + 1 : a_end] == new[b + 1 : b_end]:
            pairs += zip(old_gap, new_gap, strict=True)
        else:
            pairs += _common({n: old[n] for n in old_gap}, {n: new[n] for n in new_gap})
    return pairs


def _stretches(tokens: list[str], unchanged: set[int]) -> Marked:
    changed = set(range(len(tokens))) - unchanged
    changed |= {n for n in unchanged if tokens[n].isspace() and {n - 1, n + 1} <= changed}
    stretches = groupby(range(len(tokens)), key=lambda n: n in changed)
    return [("".join(tokens[n] for n in places), is_changed) for is_changed, places in stretches]


def marked(before: str, after: str, by_character: bool = False) -> tuple[Marked, Marked]:
    old, new = map((CHARACTER if by_character else WORD_OR_CHARACTER).findall, (before, after))
    pairs = _unchanged(old, new)
    return _stretches(old, {a for a, _ in pairs}), _stretches(new, {b for _, b in pairs})
