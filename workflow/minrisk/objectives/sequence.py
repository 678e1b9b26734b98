"""What sequence-level objectives share. Memory follows the token budget, not the sample count.

1. Encode each source once, for all its candidates.
2. `collect`: draw candidates without gradients, so many rows at a time, and reward them.
3. Score them again by teacher forcing, a chunk at a time.
4. `loss`: autograd turns the chunk's loss into a weight for each token's log-probability, and
   those are backpropagated at once.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from minrisk.config.objectives import SequenceSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.prefixes import shared_prefixes
from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.fixed_weights import searching
from minrisk.models.layout import on_device
from minrisk.objectives.base import WITH_GRADIENTS, Compute
from minrisk.objectives.drawing import Rewarding
from minrisk.objectives.likelihood import backpropagate, token_log_probs
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts, ScoredChunk
from minrisk.planning.sizes import CACHED_PER_SCORED_TOKEN


@dataclass
class _Draw:
    """A chunk of rollouts, with room for the log-probabilities that its first update finds.

    That room is made before any chunk is scored. A small tensor that was made among a chunk's large
    ones, and outlived them, would split the free memory, and the heap would grow with every chunk.
    """

    rollouts: Rollouts
    chosen: Ints  # the places of the tokens that the model chose, and was not given
    log_probs: Tensor
    start_log_probs: Tensor | None
    scored: bool = False


def divergence_from_start(chunk: ScoredChunk, means: RunningMeans) -> Tensor:
    """KL(P, P0), estimated on the sampled tokens as exp(d) - d - 1, where d = log P0 - log P."""
    assert chunk.start_log_probs is not None
    d = chunk.start_log_probs - chunk.log_probs
    estimates = d.exp() - d - 1
    means.add("kl", estimates.detach().sum(), len(d))
    return chunk.mean_by_source(estimates)


def _one_for_each(prefixes: Ints, states: Tensor) -> tuple[Tensor, Ints]:
    """Without dropout, the tokens of a prefix have equal states, so the first stands for all.
    Returns those, and each token's place among them."""
    _, firsts, places = np.unique(prefixes, return_index=True, return_inverse=True)
    return states.index_select(0, on_device(firsts, states.device)), places


class SequenceObjective(Rewarding):
    compares_hypotheses = False  # whether `loss` needs each source's hypotheses in one chunk

    def __init__(
        self, settings: SequenceSettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        super().__init__(settings, compute, model, codec)
        self._drawn_at = 0  # the step whose draws are kept for its further updates
        self._draws: dict[bytes, list[_Draw]] = {}

    @property
    def linear_in_log_probs(self) -> bool:
        """A weighted sum of log-probabilities has the same gradient whatever they are. So such a
        loss is given zeros, which saves a pass through the output layer."""
        return False

    @abstractmethod
    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        """Step 2. It runs without gradients."""

    @abstractmethod
    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        """Step 4: the sum of the chunk's losses. It may train the objective's own parameters."""

    def mle_weight(self, step: int) -> float:
        return self.settings.mle_weight

    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        batch = batch.select(np.argsort(batch.targets.lengths, kind="stable"))  # for less padding
        encoded = self.encode(model, batch)
        memory, mix = encoded.detached(), self.mle_weight(batch.step)
        if mix > 0:
            self.add_likelihood(model, memory, batch, mix * scale, means)
        if mix < 1:
            for draw in self._draws_for(model, memory, batch, means):
                self._learn(model, memory, batch, draw, (1 - mix) * scale, means)
        encoded.backward(memory)

    def _draws_for(
        self, model: Model, memory: Memory, batch: Batch, means: RunningMeans
    ) -> list[_Draw]:
        """Step 2, in chunks. A step's further updates get those of its first."""
        if self._drawn_at != batch.step or self.updates_per_step == 1:
            self._drawn_at, self._draws = batch.step, {}
        if (key := batch.lines.tobytes()) not in self._draws:
            with searching(model, self.compute.bfloat16):
                rollouts = self.collect(model, memory, batch, means)
            if self.needs_start:  # once a source, however the chunks fall
                self.count(1, batch.sources.select(np.unique(rollouts.hypotheses.source_index)))
            given = self.prefixes(batch)
            rollouts = rollouts.with_shares(given.lengths if given else np.zeros(len(batch), int))
            context = self._context_costs(model.context_tokens(memory), rollouts)
            chunks = rollouts.chunks(context, self.compute.chunk_tokens, self.compares_hypotheses)
            self._draws[key] = [self._unscored(model, chunk, given) for chunk in chunks]
        return self._draws[key]

    def _unscored(self, model: Model, rollouts: Rollouts, given: Sequences | None) -> _Draw:
        targets, source_index = rollouts.hypotheses.sequences, rollouts.hypotheses.source_index
        chosen = np.arange(len(targets.tokens))
        if given is not None:
            chosen = chosen[targets.positions >= given.lengths[source_index][targets.rows]]
        room = torch.empty(len(chosen), dtype=model.dtype, device=model.device)
        return _Draw(rollouts, chosen, room, torch.empty_like(room) if self.needs_start else None)

    def _context_costs(self, tokens: Ints, rollouts: Rollouts) -> Ints:
        """What each source's context adds to the cost of one of its hypotheses in a chunk: a
        share of reading it once, and a copy of its keys and values."""
        if self.token_cost.rereads_source:
            return tokens
        sharers = np.bincount(rollouts.hypotheses.source_index, minlength=len(tokens))
        return tokens // np.maximum(sharers, 1) + tokens // CACHED_PER_SCORED_TOKEN

    def _learn(
        self,
        model: Model,
        memory: Memory,
        batch: Batch,
        draw: _Draw,
        scale: float,
        means: RunningMeans,
    ) -> None:
        """Steps 3 and 4, for one chunk."""
        rollouts, device, kl = draw.rollouts, model.device, self.settings.kl
        targets, source_index = rollouts.hypotheses.sequences, rollouts.hypotheses.source_index
        sources, local_index = np.unique(source_index, return_inverse=True)
        chosen, tokens = draw.chosen, targets.tokens[draw.chosen]

        def states_under(scorer: Model, memory: Memory) -> Tensor:
            states = scorer.decode(memory, targets, local_index)
            return states if len(chosen) == len(states) else states[on_device(chosen, device)]

        if draw.start_log_probs is not None and not draw.scored:
            with model.frozen_start() as start, self.compute.autocast(model):
                states = states_under(start, start.encode(batch.sources.select(sources)))
                draw.start_log_probs.copy_(token_log_probs(start, states, tokens))
            self.count(1, targets=targets)
        with self.compute.autocast(model):
            states = states_under(model, memory.select(sources))
            if self.linear_in_log_probs and not kl:
                log_probs = torch.zeros(len(tokens), dtype=model.dtype, device=device)
            else:
                log_probs = token_log_probs(model, states, tokens)
        if not draw.scored:
            draw.log_probs.copy_(log_probs)
            draw.scored = True
        chunk = ScoredChunk(
            log_probs=log_probs.requires_grad_(),
            drawn_log_probs=draw.log_probs,
            start_log_probs=draw.start_log_probs,
            states=states.detach(),
            signals={name: on_device(x[chosen], device) for name, x in rollouts.signals.items()},
            hypothesis_index=on_device(targets.rows[chosen], device),
            hypotheses=targets,
            source_index=source_index,
        )
        loss = scale * self.loss(chunk, means)
        if kl:
            loss = loss + kl * divergence_from_start(chunk, means) / batch.total_sentences
        torch.autograd.backward(loss)
        assert log_probs.grad is not None
        state_index = None
        if not model.training and (prefixes := shared_prefixes(targets, local_index)):
            states, state_index = _one_for_each(prefixes.of_token[chosen], states)
        weights, bfloat16 = -log_probs.grad, self.compute.bfloat16
        backpropagate(model, states, tokens, weights, bfloat16=bfloat16, state_index=state_index)
        reread = batch.sources.select(source_index) if self.token_cost.rereads_source else None
        self.count(WITH_GRADIENTS, reread, targets)
