"""Sequences of ids laid end to end, without padding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]


def starts_of(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), joined."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


def slices_within_budget(costs: Ints, budget: int) -> list[slice]:
    """Cut items into consecutive slices that cost at most `budget`, or hold a single item."""
    totals = np.concatenate([[0], np.cumsum(costs)])
    slices, start = [], 0
    while start < len(costs):
        stop = max(start + 1, int(np.searchsorted(totals, totals[start] + budget, "right")) - 1)
        slices.append(slice(start, stop))
        start = stop
    return slices


def padded_slices_within_budget(lengths: Ints, budget: int) -> list[slice]:
    """`slices_within_budget`, where each item costs as much as its slice's longest."""
    slices, start = [], 0
    while start < len(lengths):
        longest = np.maximum.accumulate(lengths[start : start + budget])
        fitting = int(np.searchsorted(longest * np.arange(1, len(longest) + 1), budget, "right"))
        slices.append(slice(start, start + max(fitting, 1)))
        start = slices[-1].stop
    return slices


@dataclass(frozen=True, eq=False)
class Sequences:
    tokens: Ints  # [tokens]
    lengths: Ints  # [sequences]

    @staticmethod
    def of(sequences: Sequence[Sequence[int]]) -> "Sequences":
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        return Sequences(np.fromiter(chain.from_iterable(sequences), np.int64), lengths)

    @staticmethod
    def join(parts: Iterable["Sequences"]) -> "Sequences":
        tokens, lengths = zip(*((part.tokens, part.lengths) for part in parts), strict=True)
        return Sequences(np.concatenate(tokens), np.concatenate(lengths))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return starts_of(self.lengths)

    @cached_property
    def rows(self) -> Ints:
        """For each token, the sequence that it belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> Ints:
        """For each token, its place in its sequence."""
        return np.arange(len(self.tokens)) - self.starts[self.rows]

    def select(self, rows: Ints | slice, lengths: Ints | None = None) -> "Sequences":
        """Some of the sequences, cut to `lengths` if those are given."""
        lengths = self.lengths[rows] if lengths is None else lengths
        return Sequences(self.tokens[spans(self.starts[rows], lengths)].astype(np.int64), lengths)

    def shifted(self, first: int) -> Ints:
        """For each token, the one before it, or else `first`: a decoder's inputs."""
        return np.where(self.positions == 0, first, np.roll(self.tokens, 1))

    def tolist(self) -> list[list[int]]:
        tokens, ends = self.tokens.tolist(), np.cumsum(self.lengths).tolist()
        return [tokens[start:end] for start, end in zip(self.starts.tolist(), ends, strict=True)]
