"""Soft actor-critic (Ive et al. 2021). Two critics read the reference, and value every next token.

    r(t)    = (R(y[:t + 1]) - R(y[:t]) - length_cost |len(y) - len(reference)|) / alpha
    V(s)    = sum over a of p(a) (min Q_target(s, a) - alpha log p(a))
    critics : (Q(s, y[t]) - r(t) - discount V(the next s))^2, with V = 0 after the last token
    actor   : actor_weight sum over a of p(a) (alpha log p(a) - min Q(s, a)) + mle_weight MLE

Each step adds a batch of samples to a replay buffer, and learns from one that it draws from there.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import TransformerSettings
from minrisk.config.objectives import SacSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences, slices_within_budget
from minrisk.models.base import Model
from minrisk.models.fixed_weights import searching
from minrisk.models.layout import on_device
from minrisk.models.native.transformer import Transformer
from minrisk.objectives.actor import TABLES, backpropagate_actor
from minrisk.objectives.base import WITH_GRADIENTS, Compute
from minrisk.objectives.drawing import Rewarding
from minrisk.objectives.likelihood import blocks
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.replay import Episodes, Replay


def _states(model: Model, sources: Sequences, targets: Sequences) -> Tensor:
    return model.decode(model.encode(sources), targets, np.arange(len(targets)))


class Critic(nn.Module):
    """Q is a value of the state, plus one of the token, so that rare tokens share in the first."""

    def __init__(self, settings: SacSettings, vocabulary_size: int) -> None:
        super().__init__()
        layers, width = settings.critic_layers, settings.critic_width
        shape = TransformerSettings(
            encoder_layers=layers,
            decoder_layers=layers,
            width=width,
            feed_forward=2 * width,
            heads=4 if width % 8 == 0 else 2,
            dropout=0.0,
        )
        self.network = Transformer(shape, vocabulary_size, vocabulary_size)
        self.head = nn.Linear(width, 1 + width)
        nn.init.zeros_(self.head.weight)  # a new critic prefers no token
        nn.init.zeros_(self.head.bias)
        self.unit = settings.reward.scale / settings.alpha  # the Q of a perfect translation

    def forward(self, episodes: Episodes) -> Tensor:
        return self.unit * self.head(_states(self.network, episodes.references, episodes.samples))

    def of_all(self, states: Tensor) -> Tensor:
        return states[:, :1] + functional.linear(states[:, 1:], self.network.output_table)

    def of_taken(self, states: Tensor, tokens: Tensor) -> Tensor:
        vectors = functional.embedding(tokens, self.network.output_table)
        return states[:, 0] + (states[:, 1:] * vectors).sum(1)


@torch.no_grad()
def _least_q(critics: list[Critic], states: list[Tensor], block: slice) -> Tensor:
    first, second = (x.of_all(own[block]) for x, own in zip(critics, states, strict=True))
    return torch.minimum(first, second)


class SoftActorCritic(Rewarding):
    settings: SacSettings

    def __init__(self, settings: SacSettings, compute: Compute, model: Model, codec: Codec) -> None:
        super().__init__(settings, compute, model, codec)
        self.critics = [Critic(settings, model.vocabulary_size).to(model.dtype) for _ in range(2)]
        self.targets = [copy.deepcopy(critic).requires_grad_(False) for critic in self.critics]
        self.learning, self.following = nn.ModuleList(self.critics), nn.ModuleList(self.targets)
        self.replay, self._followed_at = Replay(settings.replay), 0

    def own_optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.learning.parameters(), self.settings.critic_lr)]

    def saved_state(self) -> dict[str, Tensor]:
        return self.replay.tensors()

    def restore_state(self, state: dict[str, Tensor]) -> None:
        self.replay.restore(state)

    def backward(self, model: Model, batch: Batch, means: RunningMeans) -> None:
        """The critics train alone at first."""
        settings, budget = self.settings, self.compute.chunk_tokens
        alone = self.planned_steps // 2 if settings.critic_steps is None else settings.critic_steps
        acts = batch.step > alone
        model.train(settings.dropout)
        self._follow(batch.step)
        chunks = batch.chunks(budget, self.prompt_tokens)
        self.replay.batches.append(Episodes.join([self._play(model, x, means) for x in chunks]))
        random = np.random.default_rng([batch.seed, batch.step, *batch.lines])
        episodes = self.replay.batches[random.integers(len(self.replay.batches))]
        lengths = np.maximum(episodes.sources.lengths, episodes.samples.lengths)
        for rows in slices_within_budget(lengths + self.prompt_tokens, budget // 2):
            scale = self.scale(batch) / settings.samples
            self._learn(model, episodes.select(rows), scale, acts, means)
        if acts and settings.mle_weight:
            for chunk in chunks:
                self.add_gradient(model, chunk, settings.mle_weight * self.scale(batch), means)

    @torch.no_grad()
    def _follow(self, step: int) -> None:
        """Once a step, each target moves towards its critic."""
        if self._followed_at != step:
            pairs = zip(self.following.parameters(), self.learning.parameters(), strict=True)
            for target, weight in pairs:
                target.lerp_(weight, self.settings.target_rate)
        self._followed_at = step

    def _play(self, model: Model, batch: Batch, means: RunningMeans) -> Episodes:
        with searching(model, self.compute.bfloat16):
            found = self.candidates(model, model.encode(batch.sources), batch, means)
        self.count(1, sources=batch.sources)
        samples, pairs = found.sequences, batch.select(found.source_index)
        before = self.earned_before(found, batch)
        after = np.roll(before, -1)
        after[samples.starts + samples.lengths - 1] = self.rewarded(found, batch, means)
        costs = self.settings.length_cost * abs(samples.lengths - pairs.targets.lengths)
        rewards = (after - before - costs[samples.rows]) / self.settings.alpha
        return Episodes(pairs.sources, pairs.targets, samples, rewards)

    @torch.no_grad()
    def _wanted_q(self, model: Model, states: Tensor, episodes: Episodes) -> Tensor:
        """r(t) + discount V(the next s), for each token."""
        values, valued = [], [target(episodes) for target in self.targets]
        for block in blocks(model, len(states), passes=TABLES):
            with self.compute.autocast(model):
                log_p = model.logits(states[block]).log_softmax(1)
            worth = _least_q(self.targets, valued, block) - self.settings.alpha * log_p
            values.append((log_p.exp() * worth).sum(1))
        goes_on = on_device(np.roll(episodes.samples.positions, -1) > 0, model.device)
        rewards = on_device(episodes.rewards, model.device).to(model.dtype)
        return rewards + self.settings.discount * goes_on * torch.cat(values).roll(-1)

    def _learn(
        self, model: Model, episodes: Episodes, scale: float, acts: bool, means: RunningMeans
    ) -> None:
        sources, samples = episodes.sources, episodes.samples
        with torch.set_grad_enabled(acts), self.compute.autocast(model):
            states = _states(model, sources, samples)
        wanted = self._wanted_q(model, states, episodes)
        tokens, valued = on_device(samples.tokens, model.device), []
        for critic in self.critics:
            valued.append(critic(episodes))
            errors = ((critic.of_taken(valued[-1], tokens) - wanted) / critic.unit).square().sum()
            torch.autograd.backward(scale * errors)
            means.add("critic_error", errors.detach(), len(tokens))
        self._count_learning(episodes, acts)
        if not acts:
            return
        start_states = None
        if self.settings.kl:
            with model.frozen_start() as start, self.compute.autocast(model):
                start_states = _states(start, sources, samples)

        def worth(block: slice, p: Tensor) -> Tensor:
            return _least_q(self.critics, valued, block)

        backpropagate_actor(
            model, states, start_states, worth, self.settings, self.compute, scale, means
        )

    def _count_learning(self, episodes: Episodes, acts: bool) -> None:
        passes = WITH_GRADIENTS + bool(self.settings.kl) if acts else 1
        self.count(passes, episodes.sources, episodes.samples)
        cost = self.critics[0].network.token_cost()
        read, written = len(episodes.references.tokens), len(episodes.samples.tokens)
        self.operations += 2 * (WITH_GRADIENTS + 1) * (read * cost.source + written * cost.target)
