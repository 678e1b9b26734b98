"""Each objective's gradient against autograd on its plain formula."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from nltk.translate.gleu_score import sentence_gleu
from torch.nn import functional

from minrisk.config.objectives import OBJECTIVE_KINDS
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.models.native import transformer
from minrisk.models.native.base import NativeModel
from minrisk.objectives import build_objective, sequence
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.sequence import SequenceObjective
from minrisk.search.sampling import generate
from toys import (
    EVERY_MODEL,
    IDS_ONLY,
    all_outputs,
    batch_of,
    sentences,
    take_gradient,
    token_log_probs,
    toy_model,
)

BATCH = batch_of(sentences([4, 2, 6]), sentences([3, 5, 4], seed=1))


def objective_for(model, kind, chunk_tokens=1000, **settings):
    settings = OBJECTIVE_KINDS[kind](**{"dropout": False, **settings})
    return build_objective(settings, Compute(chunk_tokens), model, IDS_ONLY).double()


def gradient_of(model, objective, batch=BATCH):
    objective.backward(model, batch, RunningMeans())
    return take_gradient(model)


def plain_mle(model, smoothing):
    states = model.decode(model.encode(BATCH.sources), BATCH.targets, np.arange(3))
    tokens = torch.from_numpy(BATCH.targets.tokens)
    return functional.cross_entropy(model.logits(states), tokens, label_smoothing=smoothing)


def candidates_of(model, objective, batch=BATCH):
    """Each source, its reference, and the candidates that the objective will draw for it."""
    found = objective.candidates(model, model.encode(batch.sources), batch, RunningMeans())
    groups = (
        found.sequences.select(np.flatnonzero(found.source_index == i)) for i in range(len(batch))
    )
    lists = (batch.sources.tolist(), batch.targets.tolist(), map(Sequences.tolist, groups))
    return zip(*lists, strict=True)


def plain_risk(model, objective):
    risk, settings = 0, objective.settings
    for source, reference, candidates in candidates_of(model, objective):
        distinct = list(set(map(tuple, candidates + [reference] * settings.add_reference)))
        log_probs = torch.stack([token_log_probs(model, source, y).sum() for y in distinct])
        costs = log_probs.new_tensor([-sentence_gleu([reference], y) for y in distinct])
        risk = risk + (settings.alpha * log_probs).softmax(0) @ costs
    return risk / len(BATCH)


@pytest.mark.parametrize("name", EVERY_MODEL)
@pytest.mark.parametrize("chunk_tokens", [5, 1000])
def test_mle_equals_torchs_cross_entropy(name, chunk_tokens):
    model = toy_model(name)
    plain_mle(model, 0.2).backward()
    expected = take_gradient(model)
    objective = objective_for(model, "mle", chunk_tokens, label_smoothing=0.2)
    torch.testing.assert_close(gradient_of(model, objective), expected)


@pytest.mark.parametrize("settings", [{}, {"rdrop": 5}, {"simcut": 3}])
def test_a_token_too_unlikely_for_float32_is_no_divergence(settings):
    model, means = toy_model("pre-norm").float(), RunningMeans()
    model.output_table.data *= 1000
    torch.set_flush_denormal(True)  # as in a job
    objective_for(model, "mle", **settings).backward(model, BATCH, means)
    assert 50 < means.means()["loss"] < np.inf
    assert all(weights.grad.isfinite().all() for weights in model.parameters())


@pytest.mark.parametrize("name", ["pre-norm", "general", "layer-norm", "chat"])
@pytest.mark.parametrize("settings", [{"rdrop": 5}, {"simcut": 3, "cutoff": 0.3}])
def test_two_passes_equal_the_published_losses(name, settings):
    model, tokens = toy_model(name).train(), torch.from_numpy(BATCH.targets.tokens)
    torch.manual_seed(1)
    passes = []
    for cutoff in (0, settings.get("cutoff", 0)):
        with model.cutting(cutoff):
            states = model.decode(model.encode(BATCH.sources), BATCH.targets, np.arange(3))
        passes.append(model.logits(states).log_softmax(1))
    p, q = passes
    fits = [functional.cross_entropy(x, tokens, label_smoothing=0.1) for x in passes]
    there, back = (
        functional.kl_div(b, a, reduction="batchmean", log_target=True) for a, b in ((p, q), (q, p))
    )
    assert there > 1e-3 or name == "general"  # that model has no dropout
    rdrop = "rdrop" in settings
    ((sum(fits) + 5 / 2 * (there + back)) / 2 if rdrop else fits[0] + 3 * there).backward()
    expected = take_gradient(model)
    objective = objective_for(model, "mle", dropout=True, **settings)
    torch.manual_seed(1)
    torch.testing.assert_close(gradient_of(model, objective), expected)


def test_cutoff_blanks_its_share_of_tokens_but_never_the_end():
    embeddings, tokens = toy_model().embeddings, torch.arange(4000) % 2
    with embeddings.cutting(0.25):
        blank = embeddings("source", tokens).abs().sum(1) == 0
    assert not blank[tokens == END].any()
    assert blank[tokens != END].double().mean() == pytest.approx(0.25, abs=0.03)
    assert embeddings("source", tokens).all()


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in EVERY_MODEL]
    + [("pre-norm", {"add_reference": True}), ("pre-norm", {"candidates": "beam"})]
    + [("general", {"samples": 40, "alpha": 0.005})],
)
def test_the_chunked_mrt_gradient_equals_autograds(name, settings):
    model = toy_model(name)
    objective = objective_for(model, "mrt", 9, **{"samples": 6, "alpha": 0.5, **settings})
    plain_risk(model, objective).backward()
    expected = take_gradient(model)
    assert expected.abs().max() > 1e-5
    torch.testing.assert_close(gradient_of(model, objective), expected, atol=1e-10, rtol=1e-6)


@pytest.mark.parametrize("name", ["pre-norm", "chat"])
def test_mixing_weighs_mle_against_the_risk(name):
    model = toy_model(name)
    objective = objective_for(model, "mrt", 9, alpha=0.5, mle_weight=0.3)
    per_sentence = BATCH.total_tokens / len(BATCH)
    (0.3 * per_sentence * plain_mle(model, 0.1) + 0.7 * plain_risk(model, objective)).backward()
    expected = take_gradient(model)
    torch.testing.assert_close(gradient_of(model, objective), expected)


@pytest.mark.parametrize("name", EVERY_MODEL)
@pytest.mark.parametrize("candidates", ["sample", "beam"])
def test_reinforce_equals_its_formula_on_the_same_candidates(name, candidates):
    model, loss = toy_model(name), 0
    objective = objective_for(model, "reinforce", 9, samples=3, candidates=candidates)
    for source, reference, outputs in candidates_of(model, objective):
        rewards = [sentence_gleu([reference], y) for y in outputs]
        for y, reward in zip(outputs, rewards, strict=True):
            baseline = (sum(rewards) - reward) / 2
            loss = loss - (reward - baseline) * token_log_probs(model, source, y).sum() / 3
    (loss / BATCH.total_tokens).backward()
    expected = take_gradient(model)
    torch.testing.assert_close(gradient_of(model, objective), expected)


@pytest.mark.parametrize("baseline", ["samples", "greedy"])
def test_a_rival_baseline_is_the_mean_reward_of_further_outputs(baseline):
    """The mean gradient is the same with any baseline or none, so one draw is checked."""
    model, loss = toy_model(), 0
    batch = batch_of(BATCH.sources, sentences([3, 4, 5], seed=1))
    objective = objective_for(model, "reinforce", samples=2, baseline=baseline, baseline_samples=3)
    limits, baselines = objective.limits(batch), []
    for row, (source, reference, outputs) in enumerate(candidates_of(model, objective, batch)):
        noise = batch.noise(3, limits, 1)[3 * row : 3 * row + 3] if baseline == "samples" else None
        memory = model.encode(Sequences.of([source]))
        rivals = generate(model, memory, np.zeros(3, int), np.full(3, limits[row]), noise)
        baselines.append(
            np.mean([sentence_gleu([reference], y) for y in rivals.sequences.tolist()])
        )
        for y in outputs:
            advantage = sentence_gleu([reference], y) - baselines[-1]
            loss = loss - advantage * token_log_probs(model, source, y).sum() / 2
    assert max(baselines) > 0.02
    (loss / batch.total_tokens).backward()
    expected = take_gradient(model)
    torch.testing.assert_close(gradient_of(model, objective, batch), expected)


@pytest.mark.parametrize("shaping", [False, True])
@pytest.mark.parametrize("baseline", ["none", "samples", "leave-one-out", "greedy", "learned"])
def test_the_mean_reinforce_gradient_is_the_exact_one(baseline, shaping):
    model, source, reference = toy_model("dot-unfed", 3), [2, 1, END], [1, 2, END]
    expected_reward = sum(
        token_log_probs(model, source, y).sum().exp() * sentence_gleu([reference], y)
        for y in all_outputs(3, 3, unfinished=True)
    )
    (-expected_reward).backward()
    exact = take_gradient(model)

    objective = objective_for(
        *(model, "reinforce", 100_000),
        **{"baseline": baseline, "shaping": shaping, "baseline_samples": 2},
        **{"samples": 20, "length_ratio": 0, "length_margin": 3, "normalize": "sentences"},
    )
    if objective.regressor:
        torch.nn.init.constant_(objective.regressor.weight, 0.2)
    batch = batch_of(Sequences.of([source] * 2000), Sequences.of([reference] * 2000))
    estimate = gradient_of(model, objective, batch)
    assert (estimate - exact).norm() < 0.06 * exact.norm()


def test_shaped_gains_sum_to_the_whole_reward():
    model = toy_model()
    objective = objective_for(model, "reinforce", shaping=True)
    found = objective.candidates(model, model.encode(BATCH.sources), BATCH, RunningMeans())
    returns = objective.returns(found, objective.rewarded(found, BATCH, RunningMeans()), BATCH)
    references = BATCH.targets.select(found.source_index).tolist()
    for row, y, reference in zip(returns, found.sequences.tolist(), references, strict=True):
        gains = np.diff([sentence_gleu([reference], y[:t]) for t in range(len(y) + 1)])
        assert row[: len(y)] == pytest.approx(gains[::-1].cumsum()[::-1])
        assert row[0] == pytest.approx(sentence_gleu([reference], y))


def test_the_learned_baseline_learns_a_constant_reward():
    model = toy_model()
    objective = objective_for(model, "reinforce", baseline="learned", reward="constant")
    optimizer = torch.optim.Adam(objective.parameters(), 0.05)
    first = gradient_of(model, objective).norm()
    for step in range(2, 100):
        optimizer.step()
        optimizer.zero_grad()
        last = gradient_of(model, objective, replace(BATCH, step=step)).norm()
    assert last < 0.1 * first


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_mixer_is_mle_at_its_start_and_reinforce_at_its_end(name):
    model = toy_model(name)
    mixer = objective_for(model, "mixer", start=10, end=20)
    for step, kind in ((10, "mle"), (20, "reinforce")):
        batch = replace(BATCH, step=step)
        expected = gradient_of(model, objective_for(model, kind), batch)
        torch.testing.assert_close(gradient_of(model, mixer, batch), expected)


@pytest.mark.parametrize("name", ["pre-norm", "chat"])
def test_mixer_halfway_rewards_only_the_generated_suffix(name):
    model, batch = toy_model(name), replace(BATCH, step=15)
    mixer = objective_for(model, "mixer", start=10, end=20, samples=1, baseline="none")
    loss = 0.5 * plain_mle(model, 0.1)
    for source, reference, (y,) in candidates_of(model, mixer, batch):
        given = len(reference) // 2
        assert y[:given] == reference[:given]
        suffix = token_log_probs(model, source, y)[given:].sum()
        loss = loss - 0.5 * sentence_gleu([reference], y) * suffix / batch.total_tokens
    loss.backward()
    expected = take_gradient(model)
    torch.testing.assert_close(gradient_of(model, mixer, batch), expected)


@pytest.mark.parametrize("name", EVERY_MODEL)
@pytest.mark.parametrize("kind", ["mle", "mrt", "reinforce"])
def test_bfloat16_gives_nearly_the_same_gradient(name, kind, monkeypatch):
    """Rounding may change a sample, so both precisions learn from the same ones."""
    model, settings = toy_model(name).float(), OBJECTIVE_KINDS[kind](dropout=False)
    exact, fast = (
        build_objective(settings, Compute(100, bfloat16), model, IDS_ONLY)
        for bfloat16 in (False, True)
    )
    if kind != "mle":
        drawn = exact.candidates(model, model.encode(BATCH.sources), BATCH, RunningMeans())
        monkeypatch.setattr(SequenceObjective, "candidates", lambda *_: drawn)
    batch = batch_of(BATCH.sources, sentences([3, 4, 5], seed=1))  # already in order of length
    exact, fast = (gradient_of(model, objective, batch) for objective in (exact, fast))
    # In models this narrow, a norm on the main path magnifies rounding.
    tolerance = {"layer-norm": 0.4, "post-norm": 0.3}.get(name, 0.05)
    assert 0 < (fast - exact).norm() < tolerance * exact.norm()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("mle", {}), ("mle", {"rdrop": 5}), ("mle", {"simcut": 3, "cutoff": 0.3}), ("mrt", {})],
)
@pytest.mark.parametrize("frozen_table", [False, True])
def test_the_hand_written_gradients_equal_the_general_path(
    kind, settings, frozen_table, monkeypatch
):
    model, results = toy_model(), []
    table = model.output_table.requires_grad_(not frozen_table)
    objective = objective_for(model, kind, dropout=True, **settings)
    for by_hand in (True, False):
        if not by_hand:
            monkeypatch.setattr(NativeModel, "output_table", None)
            monkeypatch.setattr(model, "logits", lambda states: states @ table.T)
        torch.manual_seed(0)
        means = RunningMeans()
        objective.backward(model, BATCH, means)
        results.append((take_gradient(model), means.means()))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("dropout", [False, True])
def test_sharing_prefixes_does_not_change_the_gradient(dropout, monkeypatch):
    model, gradients = toy_model(vocabulary=4), []
    batch = batch_of(sentences([4, 2], 4), sentences([3, 5], 4))
    for sharing in (True, False):
        if not sharing:
            for module in (sequence, transformer):
                monkeypatch.setattr(module, "shared_prefixes", lambda *_: None)
        torch.manual_seed(0)
        objective = objective_for(model, "mrt", samples=12, dropout=dropout)
        gradients.append(gradient_of(model, objective, batch))
    torch.testing.assert_close(*gradients)


def test_no_pass_with_gradients_exceeds_the_budget_however_many_samples(monkeypatch):
    model, sizes = toy_model(), []
    decode = model.decode

    def watched(memory, targets, source_index):
        sizes.append(len(targets) * targets.lengths.max())
        return decode(memory, targets, source_index)

    monkeypatch.setattr(model, "decode", watched)
    gradient_of(model, objective_for(model, "mrt", 50, samples=100))
    assert max(sizes) <= 50 < sum(sizes) / 5


def test_mrt_raises_the_reward_on_a_task_it_can_learn():
    model = toy_model(vocabulary=5).float()
    objective = objective_for(model, "mrt", samples=8, alpha=0.1)
    optimizer, rewards = torch.optim.Adam(model.parameters(), 0.01), []
    copies = Sequences.of([[2, END], [3, END], [4, END]] * 4)
    for step in range(80):
        means = RunningMeans()
        optimizer.zero_grad()
        objective.backward(model, batch_of(copies, copies, step), means)
        optimizer.step()
        rewards.append(means.means()["reward"])
    assert np.mean(rewards[-5:]) > np.mean(rewards[:5]) + 0.25


@pytest.mark.parametrize(
    ("shape", "early_on"),
    [("linear", 0.16), ("early", 0.4), ("late", 0.0256), ("cosine", 0.0618), ("stairs", 0.25)],
)
def test_each_shape_of_mixers_schedule_rises_from_0_to_1(shape, early_on):
    mixer = objective_for(toy_model(), "mixer", start=10, end=110, shape=shape)
    progress = list(map(mixer.progress, range(130)))
    assert progress == sorted(progress)
    assert (progress[10], progress[26], progress[110]) == pytest.approx((0, early_on, 1), abs=1e-4)
