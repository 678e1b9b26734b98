"""Finds the lines of a test set that a model has trained or been selected on."""

import html
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import regex

from minrisk.config import paths
from minrisk.data.lines import read_own_lines

_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def wording(line: str) -> str:
    """A line without its case, spaces and punctuation, which tokenising may have changed."""
    plain = unicodedata.normalize("NFKC", html.unescape(line)).casefold()
    return _NOT_A_LETTER.sub("", plain) or "".join(plain.split())


def _sides(folder: Path) -> Iterator[Iterator[str]]:
    """The wordings of a split's sources, and of each of its references."""
    return (map(wording, read_own_lines(file)) for file in sorted(folder.rglob("*.txt")))


class SeenLines:
    """A line has been seen if its source, or any of its references, is on either side of a text."""

    def __init__(self, splits: Iterable[tuple[str, str]]) -> None:
        """`splits` holds the dataset and name of each split that may be asked about."""
        self.wordings = {
            split: [
                frozenset(filter(None, line))
                for line in zip(*_sides(Path(paths.tokenized(*split))), strict=True)
            ]
            for split in splits
        }
        self._wanted = {x for lines in self.wordings.values() for line in lines for x in line}
        self._found_in = cache(self._read)

    def _read(self, text: str) -> set[str]:
        sides = _sides(Path(paths.RESULTS, text))
        return {found for side in sides for found in self._wanted.intersection(side)}

    def among(self, split: tuple[str, str], texts: Iterable[str]) -> list[bool]:
        """For each line of a split. `texts` holds folders under results/."""
        found = set[str]().union(*map(self._found_in, texts))
        return [not found.isdisjoint(line) for line in self.wordings[split]]
