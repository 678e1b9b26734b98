"""Sources beside their references, as ids."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from minrisk.data.sequences import Ints, Sequences


@dataclass(frozen=True)
class PairText:
    """A pair as its user knows it, for a reward."""

    source: str
    reference: str | None
    # The text that a user would get for a hypothesis, if that is more than its ids spell.
    translation: Callable[[list[int]], str] | None = None
    # Encodes that text and the reference, if the model's own ids stand for only a part of them.
    target_ids: Callable[[str], list[int]] | None = None
    rejected: str = ""  # a worse translation than the reference, if the corpus gives one
    rejected_ids: list[int] | None = None  # those of its part that goes with a batch's row


@dataclass(frozen=True)
class Pairs:
    sources: Sequences
    targets: Sequences
    lines: Ints  # each pair's place in its corpus
    # By line, the words of each target that its ids cannot spell, as it has an unknown piece.
    spelled_targets: Mapping[int, str] = field(default_factory=dict, kw_only=True)
    texts: Mapping[int, PairText] = field(default_factory=dict, kw_only=True)  # by line, if stored
    # Without references, the targets repeat the sources, and only their lengths are used.
    has_references: bool = field(default=True, kw_only=True)

    def __len__(self) -> int:
        return len(self.lines)

    def select(self, rows: Ints | slice) -> Self:
        sources, targets = self.sources.select(rows), self.targets.select(rows)
        return replace(self, sources=sources, targets=targets, lines=self.lines[rows])
