"""The raw text of a binarised split, read a line at a time from disk."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from minrisk.data.pairs import PairText
from minrisk.data.sequences import Ints

BLOCK_BYTES = 2**24


class _Lines:
    def __init__(self, path: Path) -> None:
        self.bytes = np.memmap(path, np.uint8, "r")

    @cached_property
    def ends(self) -> Ints:
        starts = range(0, len(self.bytes), BLOCK_BYTES)
        blocks = ((x, self.bytes[x : x + BLOCK_BYTES]) for x in starts)
        return np.concatenate([x + np.flatnonzero(block == ord("\n")) for x, block in blocks])

    def __getitem__(self, line: int) -> str:
        return bytes(self.bytes[self.ends[line - 1] + 1 if line else 0 : self.ends[line]]).decode()


class RawText(Mapping[int, PairText]):
    def __init__(
        self, sources: Path, references: Path | None, count: int, rejected: Path | None = None
    ) -> None:
        self._sources, self._count = _Lines(sources), count
        self._references = _Lines(references) if references else None
        self._rejected = _Lines(rejected) if rejected else None

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._count))

    def __getitem__(self, line: int) -> PairText:
        if not 0 <= line < self._count:
            raise KeyError(line)
        reference = self._references[line] if self._references else None
        rejected = self._rejected[line] if self._rejected else ""
        return PairText(
            self._sources[line], reference, rejected="" if rejected == reference else rejected
        )
