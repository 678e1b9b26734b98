"""The hypotheses that an objective learns from, and the chunks in which they are scored."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from torch import Tensor

from minrisk.data.sequences import Floats, Ints, Sequences, padded_slices_within_budget, spans
from minrisk.search.hypotheses import Hypotheses


@dataclass(frozen=True)
class Rollouts:
    hypotheses: Hypotheses
    # By name, a number for each token that the loss needs: its advantage, say.
    signals: dict[str, Floats] = field(default_factory=dict)
    repeats: Ints | None = None  # how many equal samples each stands for, in `share`

    def with_shares(self, given_lengths: Ints) -> Self:
        """Adds the signal `share`: a token's weight in a mean over its hypothesis's own tokens,
        and then over its source's hypotheses. It lets such a mean be summed chunk by chunk."""
        sequences, source_index = self.hypotheses.sequences, self.hypotheses.source_index
        own_lengths = np.maximum(sequences.lengths - given_lengths[source_index], 1)
        repeats = np.ones_like(source_index) if self.repeats is None else self.repeats
        shares = repeats / (own_lengths * np.bincount(source_index, repeats)[source_index])
        return type(self)(self.hypotheses, self.signals | {"share": shares[sequences.rows]})

    def select(self, rows: Ints) -> Self:
        sequences = self.hypotheses.sequences
        tokens = spans(sequences.starts[rows], sequences.lengths[rows])
        signals = {name: values[tokens] for name, values in self.signals.items()}
        return type(self)(self.hypotheses.select(rows), signals)

    def chunks(self, context_tokens: Ints, budget: int, whole_groups: bool) -> list[Self]:
        """Parts of at most `budget` tokens, padding and context included.

        A group is one source's hypotheses. A whole one stays together even if it is over budget.
        """
        source_index = self.hypotheses.source_index
        costs = self.hypotheses.sequences.lengths + context_tokens[source_index]
        if not len(costs):
            return []
        stops = np.array([part.stop for part in padded_slices_within_budget(costs, budget)])
        if whole_groups:
            stops = np.unique(np.searchsorted(source_index, source_index[stops - 1], "right"))
        return [self.select(rows) for rows in np.split(np.arange(len(costs)), stops[:-1])]


@dataclass(frozen=True)
class ScoredChunk:
    """Some rollouts under the model. Each tensor has a row for each token that the model chose."""

    log_probs: Tensor  # the loss's gradient flows into the model through these
    drawn_log_probs: Tensor  # what those were in the first update on these rollouts
    start_log_probs: Tensor | None  # under the frozen start, for an objective that asks for them
    states: Tensor  # without gradients
    signals: dict[str, Tensor]
    hypothesis_index: Tensor  # each token's hypothesis
    hypotheses: Sequences
    source_index: Ints  # each hypothesis's source

    def sum_by_hypothesis(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.hypotheses)).index_add(0, self.hypothesis_index, values)

    def mean_by_source(self, values: Tensor) -> Tensor:
        """The chunk's part of each source's mean over its hypotheses and their tokens, summed."""
        return (self.signals["share"] * values).sum()
