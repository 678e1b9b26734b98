"""The pairs that a run trains on: its dataset's, back-translated ones, and both directions."""

from typing import NamedTuple

import numpy as np

from minrisk.data.binary import BinarySplit
from minrisk.data.sequences import END, Ints, Sequences


class Mixture(NamedTuple):
    sources: Sequences
    targets: Sequences
    lines: Ints  # an epoch's pairs, some of which may repeat

    @staticmethod
    def of(split: BinarySplit) -> "Mixture":
        return Mixture(split.sources, split.targets, np.arange(len(split.sources)))

    def joined(self, other: "Mixture") -> "Mixture":
        return Mixture(
            Sequences.join([self.sources, other.sources]),
            Sequences.join([self.targets, other.targets]),
            np.concatenate([self.lines, other.lines + len(self.sources)]),
        )

    def in_both_directions(self) -> "Mixture":
        return self.joined(Mixture(self.targets, self.sources, self.lines))

    def with_synthetic(self, shards: list[BinarySplit], ratio: float) -> "Mixture":
        """`ratio` synthetic pairs for each real one. The kind that falls short is repeated.

        A synthetic source is tagged: it starts with the end token, which no text can spell.
        """
        sources = Sequences.join(shard.sources for shard in shards)
        tagged = Sequences(np.insert(sources.tokens, sources.starts, END), sources.lengths + 1)
        targets = Sequences.join(shard.targets for shard in shards)
        real = max(len(self.lines), round(len(tagged) / ratio))
        synthetic = max(len(tagged), round(len(self.lines) * ratio))
        return self._replace(lines=_repeated(self.lines, real)).joined(
            Mixture(tagged, targets, _repeated(np.arange(len(tagged)), synthetic))
        )


def _repeated(lines: Ints, size: int) -> Ints:
    return lines[np.arange(size) * len(lines) // size]
