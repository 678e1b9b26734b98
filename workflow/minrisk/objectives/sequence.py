"""What sequence-level objectives share. Memory follows the token budget, not the sample count.

1. Encode each source once, for all its candidates.
2. Draw candidates without gradients, with the cache, a bounded number of rows at a time.
3. Reward them. The objective reduces to one weight for each token.
4. Score them again by teacher forcing, in chunks, and backpropagate each chunk at once.
"""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from minrisk.config.decoding import Decoding
from minrisk.config.objectives import SequenceSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import (
    Floats,
    Ints,
    Sequences,
    padded_slices_within_budget,
    slices_within_budget,
)
from minrisk.metrics.rewards import Reward
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.objectives.base import Compute, RunningMeans
from minrisk.objectives.likelihood import backpropagate
from minrisk.objectives.mle import Mle
from minrisk.search.beam import beam_search
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.sampling import generate

# A token in the cache takes a small part of the memory of one that waits for its gradient.
CACHED_PER_SCORED_TOKEN = 4


class SequenceObjective(Mle):
    def __init__(self, settings: SequenceSettings, compute: Compute, reward: Reward) -> None:
        super().__init__(settings, compute)
        self.sampling, self.reward = settings, reward

    @abstractmethod
    def weigh(
        self, model: Model, memory: Memory, batch: Batch, figures: RunningMeans
    ) -> tuple[Hypotheses, Floats]:
        """Steps 2 and 3: candidates, and a signal for each of their tokens."""

    def mle_weight(self, step: int) -> float:
        return self.sampling.mle_weight

    def token_weights(self, states: Tensor, signals: Tensor, scale: float) -> Tensor:
        """The weights of some tokens' -log P, from their signals and the decoder's states."""
        return signals * scale

    def add_gradient(self, model: Model, batch: Batch, scale: float, figures: RunningMeans) -> None:
        batch = batch.select(np.argsort(batch.targets.lengths, kind="stable"))  # for less padding
        with self.compute.autocast(model):
            encoded = model.encode(batch.sources)
        memory, mix = encoded.detached(), self.mle_weight(batch.step)
        if mix > 0:
            self.add_likelihood(model, memory, batch, mix * scale, figures)
        if mix < 1:
            self._rescore(model, memory, batch, figures, (1 - mix) * scale)
        encoded.backward(memory)

    def _rescore(
        self, model: Model, memory: Memory, batch: Batch, figures: RunningMeans, scale: float
    ) -> None:
        with torch.no_grad(), self.compute.autocast(model):
            candidates, signals = self.weigh(model, memory, batch, figures)
        sequences, given = candidates.sequences, self.prefixes(batch)
        for run in padded_slices_within_budget(sequences.lengths, self.compute.chunk_tokens):
            targets, start = sequences.select(run), sequences.starts[run.start]
            sources, source_index = np.unique(candidates.source_index[run], return_inverse=True)
            with self.compute.autocast(model):
                states = model.decode(memory.select(sources), targets, source_index)
            tokens, chunk = targets.tokens, signals[start : start + len(targets.tokens)]
            if given is not None:  # the model answers only for the tokens that it chose
                chosen = (
                    targets.positions >= given.lengths[candidates.source_index[run]][targets.rows]
                )
                states = states[on_device(np.flatnonzero(chosen), model.device)]
                tokens, chunk = tokens[chosen], chunk[chosen]
            weights = self.token_weights(states.detach(), on_device(chunk, model.device), scale)
            backpropagate(model, states, tokens, weights, bfloat16=self.compute.bfloat16)

    def limits(self, batch: Batch) -> Ints:
        """The most tokens that each source's candidates may have."""
        stretched = self.sampling.length_ratio * batch.targets.lengths
        return stretched.astype(np.int64) + self.sampling.length_margin

    def candidates(
        self, model: Model, memory: Memory, batch: Batch, figures: RunningMeans
    ) -> Hypotheses:
        """`samples` for each source. A beam may find fewer. How much they vary is logged."""
        found, given = self._search(model, memory, batch), self.prefixes(batch)
        forced = 0 if given is None else int(given.lengths[found.source_index].sum())
        figures.add("entropy", -float(found.log_probs.sum()), len(found.sequences.tokens) - forced)
        figures.add("distinct", len(found.distinct()), len(batch))
        return found

    def _search(self, model: Model, memory: Memory, batch: Batch) -> Hypotheses:
        count = self.sampling.samples
        if self.sampling.candidates == "sample":
            return self.draw(model, memory, batch, count, stream=0)
        limits, parts = self.limits(batch), []
        for run in slices_within_budget(limits * count, self._cache_budget):
            rows = np.arange(len(batch))[run]
            found = beam_search(
                model, memory.select(rows), limits[run], Decoding(beam=count), count
            )
            parts.append(Hypotheses(found.sequences, rows[found.source_index], found.log_probs))
        return Hypotheses.join(parts)

    def prefixes(self, batch: Batch) -> Sequences | None:
        """The start that each source's samples are given."""
        return None

    def draw(
        self, model: Model, memory: Memory, batch: Batch, count: int, stream: int | None
    ) -> Hypotheses:
        """`count` samples a source from one of its random streams, or greedy output for None."""
        source_index, limits = np.repeat(np.arange(len(batch)), count), self.limits(batch)
        given, parts = self.prefixes(batch), []
        noise = None if stream is None else batch.noise(count, limits, stream)
        for run in slices_within_budget(limits[source_index], self._cache_budget):
            sources, local = np.unique(source_index[run], return_inverse=True)
            found = generate(
                model,
                memory.select(sources),
                local,
                limits[source_index[run]],
                None if noise is None else noise[run],
                None if given is None else given.select(source_index[run]),
            )
            parts.append(Hypotheses(found.sequences, source_index[run], found.log_probs))
        return Hypotheses.join(parts)

    @property
    def _cache_budget(self) -> int:
        return CACHED_PER_SCORED_TOKEN * self.compute.chunk_tokens

    def rewarded(self, candidates: Hypotheses, batch: Batch, figures: RunningMeans) -> Floats:
        """The candidates' rewards. Their mean and their length ratio are logged."""
        rewards = self.reward(candidates.sequences, batch.targets, candidates.source_index)
        figures.add("reward", float(rewards.sum()), len(rewards))
        expected = int(batch.targets.lengths[candidates.source_index].sum())
        figures.add("length_ratio", len(candidates.sequences.tokens), expected)
        return rewards
