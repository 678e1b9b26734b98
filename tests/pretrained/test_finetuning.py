"""Every objective on pretrained models, with and without LoRA."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import minrisk
from minrisk.data.binary import BinarySplit
from minrisk.data.sequences import Sequences
from minrisk.models.fixed_weights import prepare_frozen_for_bfloat16, searching
from minrisk.models.lora import add_adapters
from minrisk.objectives.base import Compute
from minrisk.objectives.contract import contract_fault
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.objectives.means import RunningMeans
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json
from tiny_models import tiny_folder, transformers_folder
from toys import OBJECTIVES, batch_of, objective_of, take_gradient, toy_model

SOURCES, TARGETS = (
    ["eins zwei drei.", "acht.", "zwei sieben."],
    ["one.", "eight two.", "two seven many."],
)


def batch_for(codec):
    sides = ((codec.source, SOURCES), (codec.target, TARGETS))
    return batch_of(*(Sequences.of(list(map(side.encode, x))) for side, x in sides), step=2)


def objective_for(folder, entry, chunk_tokens):
    return objective_of(entry, Compute(chunk_tokens), folder.model, folder.codec)


def gradient_of(folder, entry, chunk_tokens=40):
    objective_for(folder, entry, chunk_tokens).backward(
        folder.model, batch_for(folder.codec), RunningMeans()
    )
    return take_gradient(folder.model)


def own_log_prob(model, source, target):
    """Through the network's whole forward pass, with autograd."""
    logits = model.own_logits(Sequences.of([source]), Sequences.of([target]))
    return logits.log_softmax(1)[range(len(target)), list(target)].sum()


@pytest.mark.parametrize("family", ["t5", "marian", "mbart50", "chat"])
@pytest.mark.parametrize("lora", [False, True])
def test_mle_and_mrt_have_autograds_gradient_through_the_librarys_forward_pass(family, lora):
    folder = tiny_folder(family)
    model, batch = folder.model.double(), batch_for(folder.codec)
    if lora:
        add_adapters(model, 2)
    pairs = list(zip(batch.sources.tolist(), batch.targets.tolist(), strict=True))
    (-sum(own_log_prob(model, *pair) for pair in pairs) / batch.total_tokens).backward()
    expected = take_gradient(model)
    found = gradient_of(folder, {"name": "mle", "label_smoothing": 0})
    assert (found - expected).norm() < 1e-5 * expected.norm()

    entry = {"name": "mrt", "alpha": 0.1, "samples": 3, "reward": "chrf", "length_ratio": 0}
    objective, risk = objective_for(folder, entry, 40), 0
    drawn = objective.candidates(
        model, model.encode(batch.sources), batch, RunningMeans()
    ).distinct()
    rewards = torch.from_numpy(objective.reward(drawn.sequences, batch, drawn.source_index))
    for row, (source, _) in enumerate(pairs):
        own = np.flatnonzero(drawn.source_index == row)
        outputs = drawn.sequences.select(own).tolist()
        log_probs = torch.stack([own_log_prob(model, source, y) for y in outputs])
        risk = risk - (0.1 * log_probs).softmax(0) @ rewards[own] / len(pairs)
    risk.backward()
    expected = take_gradient(model)
    assert (gradient_of(folder, entry) - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("family", [pytest.param("nllb", marks=pytest.mark.slow), "chat"])
@pytest.mark.parametrize("name", OBJECTIVES)
def test_every_objective_keeps_the_contract(family, name):
    folder = tiny_folder(family)
    teacher = copy.deepcopy(model := folder.model.double())
    for weight in teacher.parameters():
        weight.data *= 1.1
    entry = OBJECTIVES[name] | ({"styles": 1} if name == "diversity" else {})
    if name not in ("mle", "rdrop", "self-training"):  # random weights would write on and on
        entry |= {"length_ratio": 0, "length_margin": 6}
    build = partial(objective_of, entry, model=model, codec=folder.codec, teacher=teacher)
    assert contract_fault(build, model, batch_for(folder.codec)) is None


@pytest.mark.parametrize("family", ["t5", "chat"])
def test_the_operations_counted_are_the_same_for_any_budget(family):
    folder, counts = tiny_folder(family), set()
    for budget in (30, 9999):
        objective = objective_for(folder, {"name": "grpo", "kl": 0.1}, budget)
        objective.backward(folder.model, batch_for(folder.codec), RunningMeans())
        counts.add(objective.operations)
    assert len(counts) == 1 and min(counts) > 0


@pytest.mark.parametrize("family", ["t5", "chat"])
def test_no_pass_holds_more_than_the_budget_however_many_samples(family):
    folder, scored, cached = tiny_folder(family), [], []

    def watch(network, args, inputs):
        ids = inputs.get("input_ids", inputs.get("decoder_input_ids"))
        if torch.is_grad_enabled():
            scored.append(ids.numel())
        else:
            cached.append(inputs["attention_mask"].numel())

    folder.model.network.register_forward_pre_hook(watch, with_kwargs=True)
    gradient_of(folder, {"name": "mrt", "samples": 60, "length_ratio": 0}, chunk_tokens=200)
    assert max(scored) <= 200 < sum(scored) / 3
    assert max(cached) <= 8 * 200 * 1.5  # a cache's padding is not budgeted


@pytest.mark.parametrize("lora", [False, True])
def test_the_frozen_start_stays_as_it_was(lora):
    model, ids = toy_model(), Sequences.of([[2, 3, 0]])
    before = sequence_log_probs(model, model.encode(ids), ids)
    if lora:
        add_adapters(model, 2)
    model.keep_start()
    for weight in (trained := model.trained_weights()).values():
        weight.data += 0.3 * torch.randn_like(weight)
    with model.frozen_start() as start:
        assert sequence_log_probs(start, start.encode(ids), ids) == pytest.approx(before)
    assert sequence_log_probs(model, model.encode(ids), ids) != pytest.approx(before)
    assert model.trained_weights().keys() == trained.keys()


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("t5", {"objective": "mle", "lora": 2}),
        ("marian", {"objective": "simcut"}),
        ("chat", {"objective": {"name": "mrt", "samples": 2, "length_ratio": 0}, "lora": 2}),
    ],
)
def test_resume_is_exact_and_the_folder_holds_what_was_validated(adapt, family, settings):
    settings = {**settings, "precision": "float32"}  # `auto` validates in bfloat16 on some CPUs
    alone, broken = adapt(family, "alone", **settings), adapt(family, "broken", 3, **settings)
    adapt(family, "broken", **settings)
    assert broken.status()["first_step"] == 3
    last = [load_file(max(state.checkpoints.iterdir())) for state in (broken, alone)]
    torch.testing.assert_close(*last, rtol=0, atol=0)
    of_weights = (name for name in last[0] if name.startswith(("weights/", "optimizer/", "best/")))
    assert all("lora_" in name for name in of_weights) == ("lora" in settings)

    assert not any("lora" in name for name in load_file(broken.model / "model.safetensors"))
    folder, best = (
        ModelFolder.load(broken.model),
        read_json(broken.model / "provenance.json")["best"],
    )
    valid = BinarySplit(Path("valid"), folder.codec).pairs.select(slice(None))
    log_probs = sequence_log_probs(folder.model, folder.model.encode(valid.sources), valid.targets)
    assert -log_probs.sum() / len(valid.targets.tokens) == pytest.approx(best["loss"], rel=1e-4)
    assert best["step"] > 0


def test_no_steps_leave_a_model_as_it_is(adapt):
    state = adapt("t5", "untouched", steps=0)
    stored, original = (
        load_file(x / "model.safetensors") for x in (state.model, transformers_folder("t5"))
    )
    torch.testing.assert_close(stored, original, rtol=0, atol=0)
    assert len(minrisk.load(state.model).translate(SOURCES, beam=1)) == 3


@pytest.mark.parametrize("family", ["t5", "chat"])
def test_search_with_folded_adapters_scores_as_the_model_does_and_leaves_it_as_it_was(family):
    folder = tiny_folder(family)
    model, batch = folder.model.eval(), batch_for(folder.codec)

    def log_probs():
        return sequence_log_probs(model, model.encode(batch.sources), batch.targets)

    start = log_probs()
    add_adapters(model, 2)
    for weight in model.trained_weights().values():
        weight.data.normal_(std=0.1)
    prepare_frozen_for_bfloat16(model)
    expected = log_probs()
    assert abs(expected - start).min() > 0.01
    with searching(model, bfloat16=False):
        assert log_probs() == pytest.approx(expected, abs=1e-3)
    with searching(model, bfloat16=True):
        assert log_probs() == pytest.approx(expected, rel=0.1)
    assert (log_probs() == expected).all()
    with model.frozen_start():
        assert log_probs() == pytest.approx(start, abs=1e-4)
