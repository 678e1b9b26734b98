"""KL, GRPO, DPO, CPO and best-of-N against autograd on their plain formulas."""

import statistics

import numpy as np
import pytest
import torch
from nltk.translate.gleu_score import sentence_gleu
from torch.nn.functional import logsigmoid

from minrisk.config.objectives import OBJECTIVE_KINDS
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from toys import IDS_ONLY, batch_of, sentences, take_gradient, token_log_probs, toy_model

BATCH = batch_of(sentences([4, 2, 6]), sentences([3, 4, 5], seed=1))


@pytest.fixture(params=["pre-norm", "chat"])
def name(request):
    return request.param


def nudge(model, seed):
    torch.manual_seed(seed)
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn_like(weight)


class Case:
    """A model that has moved from its start, and the samples that an objective draws from it."""

    def __init__(self, name, kind, batch=BATCH, **settings):
        self.model, self.start, self.batch = toy_model(name), toy_model(name), batch
        settings = OBJECTIVE_KINDS[kind](**{"samples": 4, **settings})
        self.objective = build_objective(settings, Compute(9), self.model, IDS_ONLY)
        nudge(self.model, 1)
        memory = self.model.encode(batch.sources)
        outputs = self.objective.candidates(
            self.model, memory, batch, RunningMeans()
        ).sequences.tolist()
        pairs = zip(batch.sources.tolist(), batch.targets.tolist(), strict=True)
        self.groups = [(*pair, outputs[4 * n : 4 * n + 4]) for n, pair in enumerate(pairs)]

    def gradient(self):
        self.objective.backward(self.model, self.batch, RunningMeans())
        return take_gradient(self.model)

    def check(self, loss):
        loss.backward()
        expected = take_gradient(self.model)
        assert expected.norm() > 1e-4
        torch.testing.assert_close(self.gradient(), expected)


def test_kl_is_added_to_an_objectives_own_loss(name):
    case, divergence = (
        Case(name, "reinforce", kl=0.05, reward="constant"),
        0,
    )  # whose advantages are 0
    for source, _, outputs in case.groups:
        for y in outputs:
            d = token_log_probs(case.start, source, y) - token_log_probs(case.model, source, y)
            divergence = divergence + (d.exp() - d - 1).mean() / 12
    case.check(0.05 * divergence)
    with_kl, without = (Case(name, "reinforce", kl=kl).gradient() for kl in (0.05, 0))
    torch.testing.assert_close(with_kl - without, case.gradient())


@pytest.mark.parametrize("updates", [1, 2])
def test_grpo_clips_against_the_probabilities_at_the_draw(name, updates):
    case, drawing, loss, clipped = Case(name, "grpo", updates=updates), toy_model(name), 0, 0
    drawing.load_state_dict(case.model.state_dict())
    if updates > 1:
        case.gradient()
        nudge(case.model, 2)
    for source, reference, outputs in case.groups:
        rewards = [sentence_gleu([reference], y) for y in outputs]
        for y, reward in zip(outputs, rewards, strict=True):
            advantage = (reward - statistics.mean(rewards)) / (statistics.stdev(rewards) + 1e-4)
            rho = (
                token_log_probs(case.model, source, y) - token_log_probs(drawing, source, y)
            ).exp()
            loss = (
                loss - torch.minimum(rho * advantage, rho.clamp(0.8, 1.2) * advantage).mean() / 12
            )
            clipped += int(((rho - 1).abs() > 0.2).sum())
    assert bool(clipped) == (updates > 1)
    case.check(loss)


@pytest.mark.parametrize("kind", ["dpo", "cpo", "best-of-n"])
@pytest.mark.parametrize("rank", ["reward", "mbr"])
def test_ranked_objectives_equal_their_formulas(name, kind, rank):
    case, loss = Case(name, kind, rank=rank, normalize="sentences"), 0
    for source, reference, outputs in case.groups:
        references = [reference] if rank == "reward" else outputs
        merits = [np.mean([sentence_gleu([x], y) for x in references]) for y in outputs]
        pair = outputs[np.argmax(merits)], outputs[np.argmin(merits)]
        best, worst = (token_log_probs(case.model, source, y).sum() for y in pair)
        at_start = [token_log_probs(case.start, source, y).sum() for y in pair]
        losses = {
            "dpo": -logsigmoid(0.1 * ((best - at_start[0]) - (worst - at_start[1]))),
            "cpo": -logsigmoid(0.1 * (best - worst)) - best,
            "best-of-n": -best,
        }
        loss = loss + losses[kind] * (kind == "best-of-n" or max(merits) > min(merits)) / 3
    case.check(loss)


def test_samples_that_all_tie_teach_a_pairwise_objective_nothing(name):
    assert not Case(name, "dpo", reward="constant").gradient().any()


@pytest.mark.parametrize("kind", ["grpo", "dpo", "cpo", "best-of-n"])
def test_each_raises_the_reward_on_a_task_it_can_learn(kind):
    model, copies = (
        toy_model(vocabulary=5).float(),
        Sequences.of([[2, END], [3, END], [4, END]] * 2),
    )
    settings = OBJECTIVE_KINDS[kind](samples=8, length_ratio=0, length_margin=3)
    objective = build_objective(settings, Compute(1000), model, IDS_ONLY)
    optimizer, rewards = torch.optim.Adam(model.parameters(), 0.01), []
    for step in range(30):
        optimizer.zero_grad()
        objective.backward(model, batch_of(copies, copies, step), means := RunningMeans())
        optimizer.step()
        rewards.append(means.means()["reward"])
    assert np.mean(rewards[-3:]) > np.mean(rewards[:3]) + 0.15


@pytest.mark.parametrize("kl", [0, 0.3])
def test_grpo_scores_equal_samples_once_and_still_equals_its_formula(name, kl):
    short = {"top_k": 5, "length_ratio": 0, "length_margin": 1}
    case, loss = (
        Case(name, "grpo", batch=batch_of(*[sentences([2, 3, 2, 3])] * 2), kl=kl, **short),
        0,
    )
    assert sum(len({*map(tuple, outputs)}) for *_, outputs in case.groups) < 15
    for source, reference, outputs in case.groups:
        rewards = [sentence_gleu([reference], y) for y in outputs]
        for y, reward in zip(outputs, rewards, strict=True):
            advantage = (reward - statistics.mean(rewards)) / (statistics.stdev(rewards) + 1e-4)
            log_probs = token_log_probs(case.model, source, y)
            d = token_log_probs(case.start, source, y) - log_probs
            loss = loss + (kl * (d.exp() - d - 1) - advantage * log_probs).mean() / 16
    case.check(loss)


def test_grpo_spends_no_backward_pass_on_a_group_that_ties(name):
    tied, varied = Case(name, "grpo", reward="constant"), Case(name, "grpo")
    assert not tied.gradient().any()
    varied.gradient()
    assert tied.objective.operations < 0.7 * varied.objective.operations
