"""Sources beside their references, as ids."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from minrisk.data.sequences import Ints, Sequences


@dataclass(frozen=True)
class Pairs:
    sources: Sequences
    targets: Sequences
    lines: Ints  # each pair's place in its corpus
    # By line, the words of each target that its ids cannot spell, as it has an unknown piece.
    spelled_targets: Mapping[int, str] = field(default_factory=dict, kw_only=True)
    # Without references, the targets repeat the sources, and only their lengths are used.
    has_references: bool = field(default=True, kw_only=True)

    def __len__(self) -> int:
        return len(self.lines)

    def select(self, rows: Ints | slice) -> Self:
        sources, targets = self.sources.select(rows), self.targets.select(rows)
        return replace(self, sources=sources, targets=targets, lines=self.lines[rows])
