"""Soft actor-critic against exact soft values, and against autograd on its formula."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from nltk.translate.gleu_score import sentence_gleu

from minrisk.config.objectives import SacSettings
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.replay import Episodes
from toys import IDS_ONLY, batch_of, sentences, take_gradient, token_log_probs, toy_model

BATCH = batch_of(sentences([4, 2, 6]), sentences([3, 5, 4], seed=1))


def sac_for(model, chunk_tokens=1000, **settings):
    settings = SacSettings(**{"critic_width": 16} | settings)
    return build_objective(settings, Compute(chunk_tokens), model, IDS_ONLY)


def next_log_probs(model, source, target):
    memory = model.encode(Sequences.of([source]))
    states = model.decode(memory, Sequences.of([target]), np.array([0]))
    return model.logits(states).log_softmax(1)


def q_of(critic, reference, sample):
    one = Sequences.of([reference]), Sequences.of([sample])
    return critic.of_all(critic(Episodes(one[0], *one, np.zeros(len(sample)))))


@pytest.mark.slow
def test_the_critics_reach_the_exact_soft_values():
    """Three tokens, and at most three of them: every state is enumerated."""
    model, source, reference = toy_model(vocabulary=3), [2, 1, END], [1, 2, END]
    with torch.no_grad():
        model.decoder.norm.weight *= 0.2  # so that every action is tried
        model.decoder.norm.bias *= 0.2
    alpha, discount, cost, limit = 0.5, 0.9, 0.03, 3

    def gleu(tokens):
        return sentence_gleu([reference], list(tokens)) if tokens else 0

    @cache
    def exact_q(prefix, token):
        after = (*prefix, token)
        gain = (gleu(after) - gleu(prefix)) / alpha
        if token == END or len(after) == limit:
            return gain - cost * (limit - len(after)) / alpha
        log_p = next_log_probs(model, source, [*after, END])[-1].tolist()
        value = sum(np.exp(x) * (exact_q(after, a) - alpha * x) for a, x in enumerate(log_p))
        shortfall = np.exp(log_p[END]) * (limit - len(after) - 1)
        return gain - cost * shortfall / alpha + discount * value

    settings = {"alpha": alpha, "discount": discount, "length_cost": cost, "samples": 24}
    settings |= {"length_ratio": 0, "length_margin": limit, "critic_steps": 999}
    sac = sac_for(model, critic_lr=0.02, target_rate=0.2, **settings)
    (optimizer,), steps = sac.own_optimizers(), 250
    batch = batch_of(Sequences.of([source]), Sequences.of([reference]))
    for step in range(1, steps + 1):
        optimizer.param_groups[0]["lr"] = 0.02 * min(step / 20, 1 - step / steps)
        optimizer.zero_grad()
        sac.backward(model, replace(batch, step=step), RunningMeans())
        optimizer.step()
    assert not take_gradient(model).any()
    prefixes = [(), (1,), (2,), (1, 1), (1, 2), (2, 1), (2, 2)]
    expected = np.array([[exact_q(prefix, a) for a in range(3)] for prefix in prefixes])
    assert np.ptp(expected) > 1
    for critic in sac.critics:
        found = [q_of(critic, reference, [*prefix, END])[-1].tolist() for prefix in prefixes]
        assert np.array(found) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("name", ["pre-norm", "general"])
@pytest.mark.parametrize("chunk_tokens", [8, 1000])
def test_the_actors_gradient_is_autograds(name, chunk_tokens):
    model, start = toy_model(name), toy_model(name)
    settings = {"alpha": 0.3, "actor_weight": 0.7, "kl": 0.2, "samples": 2, "label_smoothing": 0}
    sac = sac_for(model, chunk_tokens, **settings)
    for weight in (*sac.parameters(), *model.parameters()):
        weight.data += 0.1 * torch.randn_like(weight)
    sac.backward(model, BATCH, RunningMeans())
    found, (episodes,) = take_gradient(model), sac.replay.batches
    sides = (x.tolist() for x in (episodes.sources, episodes.references, episodes.samples))
    loss = 0
    for source, reference, sample in zip(*sides, strict=True):
        log_p, log_p0 = (next_log_probs(x, source, sample) for x in (model, start))
        q = torch.minimum(*(q_of(critic, reference, sample) for critic in sac.critics)).detach()
        loss += (log_p.exp() * (0.7 * (0.3 * log_p - q) + 0.2 * (log_p - log_p0))).sum() / 2
        loss -= 0.1 * token_log_probs(model, source, reference).sum() / 2
    (loss / BATCH.total_tokens).backward()
    torch.testing.assert_close(found, take_gradient(model))


def test_the_buffer_keeps_only_the_latest_batches_and_comes_back_whole():
    model = toy_model()
    sac, resumed = sac_for(model, replay=3), sac_for(model, replay=3)
    for step in range(1, 6):
        batch = BATCH.select(np.arange(1 + step % 3))
        sac.backward(model, replace(batch, step=step), RunningMeans())
    resumed.restore_state(sac.saved_state())
    assert [len(x.samples) for x in resumed.replay.batches] == [1, 2, 3]
    for kept, back in zip(sac.replay.batches, resumed.replay.batches, strict=True):
        assert kept.samples.tolist() == back.samples.tolist()
        assert kept.rewards.tolist() == back.rewards.tolist()


def test_by_default_the_critics_train_alone_for_half_the_run():
    model = toy_model()
    sac, acted = sac_for(model), []
    sac.planned_steps = 4
    for step in range(1, 5):
        sac.backward(model, replace(BATCH, step=step), RunningMeans())
        acted.append(bool(take_gradient(model).any()))
    assert acted == [False, False, True, True]
