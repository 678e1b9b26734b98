"""`minrisk doctor --gpu-check` and more, on the pretend GPU. test_gpu.py runs this."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

from gpu.pretend import pretend_gpu, trips
from minrisk import cli
from minrisk.config.decoding import Decoding
from minrisk.config.models import MODEL_KINDS
from minrisk.config.objectives import OBJECTIVE_KINDS
from minrisk.config.presets import Presets
from minrisk.gpu_check import cases, resuming, speed
from minrisk.models.lora import add_adapters
from minrisk.models.native import deferred, transformer
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.search.beam import beam_search
from minrisk.search.sampling import Sampling, generate
from minrisk.shipping.devices import choose_device, set_precision
from minrisk.storage import read_json
from tiny_models import tiny_folder
from toys import (
    TOY_RUN,
    batch_of,
    objective_of,
    sentences,
    take_gradient,
    toy_model,
)

BATCH = batch_of(sentences([4, 2, 3]), sentences([3, 2, 4], seed=1), step=2)
PRETRAINED = ("t5", "marian", "nllb", "chat")


def model_of(name):
    if name not in PRETRAINED:
        return toy_model(name).float()
    model = tiny_folder(name).model
    torch.manual_seed(0)
    add_adapters(model, 2)
    return model


@pytest.fixture
def gpu_check(tmp_path, monkeypatch):
    """Returns the command's exit message and its report."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["minrisk", "doctor", "--gpu-check"])
    small = {"MODEL": TOY_RUN["model"], "VOCABULARY": 9, "SENTENCES": 2, "LENGTH": 3, "SECONDS": 0}
    for name, value in small.items():
        monkeypatch.setattr(speed, name, value)

    def run():
        try:
            with pretend_gpu():
                message = cli.main()
        except SystemExit as stop:
            message = stop.code
        return message, read_json(Path("gpu-check.json"))

    return run


def test_the_check_covers_every_kind_of_objective_and_model():
    runs = (
        Presets().resolve({"objective": x}, "", finetuning=True) for x in cases.OBJECTIVES.values()
    )
    assert {run.objective.kind for run in runs} == OBJECTIVE_KINDS.keys()
    assert {settings.kind for settings in cases.NATIVE.values()} == MODEL_KINDS.keys()


def test_the_check_passes_and_needs_no_snakemake(gpu_check):
    message, report = gpu_check()
    assert message is None and report["passed"] and report["card"] == "pretend"
    assert all(x["error"] > 0 for x in report["checks"] if x["name"].endswith("in bfloat16"))
    assert len(report["speed"]) == 5 and not report["skipped"]
    assert all(x["tokens_a_second"] > 0 for x in report["speed"].values())
    assert not any(name.startswith("snakemake") for name in sys.modules)


def test_the_check_names_a_kernel_that_gives_wrong_numbers(gpu_check, monkeypatch):
    attend = functional.scaled_dot_product_attention
    monkeypatch.setattr(functional, "scaled_dot_product_attention", lambda *x: 1.02 * attend(*x))
    message, report = gpu_check()
    assert "transformer: mrt in float32 is off by" in message
    assert not report["passed"] and len(report["checks"]) == 1


def test_the_check_names_a_tensor_left_on_the_cpu_and_no_path(gpu_check, monkeypatch):
    table = transformer.sinusoids
    monkeypatch.setattr(transformer, "sinusoids", lambda n, width, device: table(n, width, "cpu"))
    message, report = gpu_check()
    assert "on the same device" in message
    assert any(line.startswith("transformer.py") for line in report["traceback"])
    assert "/" not in json.dumps(report)


def test_the_check_sees_a_resume_that_forgets_the_optimiser(monkeypatch):
    monkeypatch.setattr(torch.optim.AdamW, "load_state_dict", lambda *_: None)
    assert resuming.resuming_error("adam") > resuming.TOLERANCE


@pytest.mark.parametrize("search", ["greedy", "sampling", "beam"])
@pytest.mark.parametrize("name", ["pre-norm", "general", "t5", "marian", "chat"])
def test_search_waits_for_the_device_once_in_eight_tokens(name, search):
    model, rows, noise = (
        model_of(name).eval(),
        np.arange(3),
        np.random.default_rng(0).random((3, 9)),
    )
    model.special_ids = replace(model.special_ids, banned=model.special_ids.ends)

    def trips_in(tokens):
        memory, limits = model.encode(BATCH.sources), np.array([2, tokens, tokens])
        trips.clear()
        if search == "beam":
            found = beam_search(model, memory, limits, Decoding(beam=2))
        else:
            drawn = noise if search == "sampling" else None
            found = generate(model, memory, rows, limits, drawn, sampling=Sampling(0.9, 5, 0.01))
        assert found.sequences.lengths.tolist() == limits.tolist()
        return len(trips)

    with pretend_gpu() as gpu, torch.no_grad():
        model.to(gpu)
        assert trips_in(9) == trips_in(2) + 1


def test_an_lstms_cell_state_stays_float32_under_autocast():
    with pretend_gpu() as gpu, torch.autocast("cuda", torch.bfloat16):
        model = model_of("general").to(gpu)
        decoder = model.start(model.encode(BATCH.sources), np.arange(3))
        decoder.step(None)
        assert {cell.dtype for _, cell in decoder.states} == {torch.float32}


def test_weight_gradients_are_not_deferred(monkeypatch):
    monkeypatch.delattr(deferred, "_Deferring")
    with pretend_gpu() as gpu:
        model = model_of("layer-norm").to(gpu)
        objective_of({"name": "mle"}, Compute(999), model).backward(model, BATCH, RunningMeans())
        assert take_gradient(model).any()


def test_a_job_turns_cudnns_attention_off():
    torch.backends.cuda.enable_cudnn_sdp(True)
    with pretend_gpu() as gpu:
        assert choose_device(1) == gpu
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("precision", [None, "auto", "float32"])
def test_tf32_is_on_unless_float32_is_asked_for(precision):
    with pretend_gpu() as gpu:
        set_precision(precision, gpu)
    assert torch.backends.cuda.matmul.allow_tf32 == (precision != "float32")
