"""An unsupervised reward for diversity (Ive et al. 2021, after Eysenbach et al. 2018).

The model is told a label z, one of `styles`. A discriminator q guesses z from each token a and the
state s that it is chosen in, and the model is rewarded for being guessed:

    r(s, a)       = log q(z | s, a) - log (1 / styles)
    discriminator : -sum over a of p(a) log q(z | s, a)
    actor         : actor_weight sum over a of p(a) (alpha log p(a) - r(s, a)) + mle_weight MLE

s is the frozen start's state. The model's own holds z, and would give it away whatever the tokens.
Only tokens that the start finds likely are rewarded, or each style would coin a nonsense word.
With one style the reward is 0, which leaves MLE with an entropy bonus.
"""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.objectives import DiversitySettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Ints, Sequences, slices_within_budget
from minrisk.models.base import Memory, Model
from minrisk.models.fixed_weights import searching
from minrisk.models.layout import on_device
from minrisk.objectives.actor import backpropagate_actor
from minrisk.objectives.base import WITH_GRADIENTS, Compute
from minrisk.objectives.drawing import Drawing
from minrisk.objectives.means import RunningMeans
from minrisk.search.ranking import best_tokens

HIDDEN = 30
CHOICES, LEAST_LIKELY = 8, 0.02  # the start's likeliest tokens count, if they are this likely
LABEL_STREAM = 2  # of a sentence's random numbers


class Discriminator(nn.Module):
    """Two hidden layers, on a state and a token."""

    def __init__(self, model: Model, styles: int) -> None:
        super().__init__()
        self.of_state = nn.Linear(model.state_width, HIDDEN)
        self.of_token = nn.Embedding(model.vocabulary_size, HIDDEN)
        last = nn.Linear(HIDDEN, styles)
        nn.init.zeros_(last.weight)  # a new one has no opinion, so it gives no reward
        nn.init.zeros_(last.bias)
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), last)

    def forward(self, states: Tensor, tokens: Tensor) -> Tensor:
        """[states, width] and [states, choices] to log q, [states, choices, styles]."""
        state = self.of_state(functional.normalize(states, dim=1))
        return self.layers(state[:, None] + self.of_token(tokens)).log_softmax(2)


class Diversity(Drawing):
    settings: DiversitySettings
    reads_start = True

    def __init__(
        self, settings: DiversitySettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        super().__init__(settings, compute, model, codec)
        # Asked for again when they are needed, as sharding replaces a model's weights.
        self.style_weights = partial(model.set_styles, settings.styles)
        self.style_weights()
        self.discriminator = Discriminator(model, settings.styles).to(model.dtype)

    def own_optimizers(self) -> list[torch.optim.Optimizer]:
        """What is new needs a higher rate than the trained model."""
        groups = filter(None, [list(self.discriminator.parameters()), self.style_weights()])
        return [torch.optim.Adam(weights, self.settings.style_lr) for weights in groups]

    def labels(self, batch: Batch) -> Ints:
        uniform = batch.noise(1, np.ones(len(batch), int), LABEL_STREAM)[:, 0]
        return (uniform * self.settings.styles).astype(np.int64)

    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        settings, labels = self.settings, self.labels(batch)
        with model.in_style(labels[batch.sources.rows]):
            encoded = self.encode(model, batch)
        memory = encoded.detached()
        if settings.mle_weight:
            self.add_likelihood(model, memory, batch, settings.mle_weight * scale, means)
        with searching(model, self.compute.bfloat16):
            found = self.candidates(model, memory, batch, means)
        costs = found.sequences.lengths + model.context_tokens(memory)[found.source_index]
        for part in slices_within_budget(costs, self.compute.chunk_tokens):
            rows, samples = found.source_index[part], found.sequences.select(part)
            pairs = memory.select(rows), batch.sources.select(rows), samples
            self._learn(model, *pairs, labels[rows], scale / settings.samples, means)
        encoded.backward(memory)

    def _learn(
        self,
        model: Model,
        memory: Memory,
        sources: Sequences,
        samples: Sequences,
        labels: Ints,
        scale: float,
        means: RunningMeans,
    ) -> None:
        """Each sample has a source and a label."""
        rows, z = np.arange(len(samples)), on_device(labels[samples.rows], model.device)
        with model.frozen_start() as start, self.compute.autocast(model):
            start_states = start.decode(start.encode(sources), samples, rows)
        with self.compute.autocast(model):
            states = model.decode(memory, samples, rows)
        self.count(1, sources, samples)
        self.count(WITH_GRADIENTS, targets=samples)

        def reward(block: slice, p: Tensor) -> Tensor:
            """It also trains the discriminator on the block."""
            with model.frozen_start() as start, self.compute.autocast(model):
                odds, tokens = best_tokens(start.logits(start_states[block]).softmax(1), CHOICES)
            guesses = self.discriminator(start_states[block].to(model.dtype), tokens)
            log_q = guesses.take_along_dim(z[block, None, None], 2)[:, :, 0]
            rewards = (odds >= LEAST_LIKELY) * (log_q + math.log(self.settings.styles))
            expected = (p.gather(1, tokens) * rewards).sum()
            torch.autograd.backward(-scale * expected)
            means.add("style_reward", expected.detach(), len(p))
            return torch.zeros_like(p).scatter(1, tokens, rewards.detach())

        backpropagate_actor(
            model, states, start_states, reward, self.settings, self.compute, scale, means
        )
