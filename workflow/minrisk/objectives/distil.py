"""On-policy distillation (Agarwal et al. 2024). For each token of the student's own samples,

    loss = (1 - forward_kl) KL(p, t) + forward_kl KL(t, p)

where p and t are the student's and the teacher's distributions of that token, after the sample's
earlier ones. No gradient passes through the sampling.
"""

import numpy as np
import torch
from torch import Tensor

from minrisk.config.objectives import DistilSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.fixed_weights import searching
from minrisk.objectives.actor import TABLES
from minrisk.objectives.base import WITH_GRADIENTS, Compute
from minrisk.objectives.drawing import Drawing
from minrisk.objectives.likelihood import blocks
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts


def divergence(log_p: Tensor, log_q: Tensor) -> Tensor:
    """KL(p, q), summed over the rows."""
    return (log_p.exp() * (log_p - log_q)).sum()


class OnPolicyDistillation(Drawing):
    settings: DistilSettings

    def __init__(
        self, settings: DistilSettings, compute: Compute, model: Model, codec: Codec, teacher: Model
    ) -> None:
        super().__init__(settings, compute, model, codec)
        self._aside = (teacher.requires_grad_(False).eval(),)  # no submodule, so never saved
        self.teacher_cost = teacher.token_cost()
        self.longest_target = min(self.longest_target, teacher.limits.target_tokens)
        # Two models of one tokenizer may pad their output layers to different sizes.
        self.shared_tokens = min(model.vocabulary_size, teacher.vocabulary_size)

    @property
    def teacher(self) -> Model:
        return self._aside[0]

    def loss(self, log_p: Tensor, log_t: Tensor) -> Tensor:
        if not (share := self.settings.forward_kl):
            return divergence(log_p, log_t)
        return (1 - share) * divergence(log_p, log_t) + share * divergence(log_t, log_p)

    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        encoded, mix = self.encode(model, batch), self.settings.mle_weight
        memory = encoded.detached()
        if mix:
            self.add_likelihood(model, memory, batch, mix * scale, means)
        with searching(model, self.compute.bfloat16):
            found = self.candidates(model, memory, batch, means)
        scale *= (1 - mix) / self.settings.samples
        context = model.context_tokens(memory)
        for chunk in Rollouts(found).chunks(context, self.compute.chunk_tokens, False):
            rows, source_index = np.unique(chunk.hypotheses.source_index, return_inverse=True)
            text = batch.sources.select(rows), chunk.hypotheses.sequences, source_index
            self._learn(model, memory.select(rows), *text, scale, means)
        encoded.backward(memory)
        self._count_learning(batch.sources, found.sequences, found.source_index)

    @torch.no_grad()
    def _frozen_states(
        self, frozen: Model, sources: Sequences, samples: Sequences, source_index: Ints
    ) -> Tensor:
        """It reads no more of a source than it has room for, and no token that it lacks."""
        lengths = np.minimum(sources.lengths, frozen.limits.source_pieces + 1)
        known = Sequences(np.minimum(samples.tokens, frozen.vocabulary_size - 1), samples.lengths)
        with self.compute.autocast(frozen):
            memory = frozen.encode(sources.select(slice(None), lengths))
            return frozen.decode(memory, known, source_index)

    def _log_probs(self, model: Model, states: Tensor) -> Tensor:
        with self.compute.autocast(model):
            return model.logits(states)[:, : self.shared_tokens].log_softmax(1)

    def _learn(
        self,
        model: Model,
        memory: Memory,
        sources: Sequences,
        samples: Sequences,
        source_index: Ints,
        scale: float,
        means: RunningMeans,
    ) -> None:
        """Of one chunk. Whole distributions exist for a block of its tokens at a time."""
        teacher_states = self._frozen_states(self.teacher, sources, samples, source_index)
        if kl := self.settings.kl:
            with model.frozen_start() as start:
                start_states = self._frozen_states(start, sources, samples, source_index)
        with self.compute.autocast(model):
            states = model.decode(memory, samples, source_index)
        inputs = states.detach().requires_grad_()
        for block in blocks(model, len(states), passes=TABLES):
            log_p = self._log_probs(model, inputs[block])
            loss = self.loss(log_p, self._log_probs(self.teacher, teacher_states[block]))
            means.add("teacher_kl", loss.detach(), len(log_p))
            if kl:
                with model.frozen_start() as start:
                    log_start = self._log_probs(start, start_states[block])
                from_start = divergence(log_p, log_start)
                means.add("kl", from_start.detach(), len(log_p))
                loss = loss + kl * from_start
            torch.autograd.backward(scale * loss)
        states.backward(inputs.grad)

    def _count_learning(self, sources: Sequences, samples: Sequences, source_index: Ints) -> None:
        """The teacher's pass is part of the run's cost."""
        each = sources.select(source_index)
        self.count(WITH_GRADIENTS, each if self.token_cost.rereads_source else None, samples)
        if self.settings.kl:
            self.count(1, sources, samples)
        read = each if self.teacher_cost.rereads_source else sources
        tokens = len(read.tokens) + self.teacher.prompt_tokens * len(read)
        self.operations += tokens * self.teacher_cost.source
        self.operations += len(samples.tokens) * self.teacher_cost.target
