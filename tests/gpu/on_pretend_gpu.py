"""Every model, objective and search, and resume, on the pretend GPU. test_gpu.py runs this."""

import itertools
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from gpu.pretend import pretend_gpu, trips
from minrisk.config.decoding import Decoding
from minrisk.config.objectives import OBJECTIVE_KINDS
from minrisk.config.presets import Presets
from minrisk.config.rewards import RewardSettings
from minrisk.data.lengths import LengthLimits
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models.ensemble import Ensemble
from minrisk.models.lora import add_adapters
from minrisk.models.native import deferred, transformer
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.run_state import RunState
from minrisk.search.beam import beam_search
from minrisk.search.mbr import mbr_translations
from minrisk.search.sampling import Sampling, generate
from minrisk.search.translate import translate
from minrisk.shipping.devices import choose_device
from minrisk.storage import read_json
from minrisk.training import job
from tiny_models import tiny_folder
from toys import (
    IDS_ONLY,
    MODELS,
    OBJECTIVES,
    batch_of,
    objective_of,
    sentences,
    take_gradient,
    toy_model,
)

V1 = Path(__file__).parents[1] / "formats/v1"
BATCH = batch_of(sentences([4, 2, 3]), sentences([3, 2, 4], seed=1), step=2)
PRETRAINED = ("t5", "marian", "nllb", "chat")


def model_of(name):
    if name not in PRETRAINED:
        return toy_model(name).float()
    model = tiny_folder(name).model
    torch.manual_seed(0)
    add_adapters(model, 2)
    return model


def short(name):
    """Every operation on the pretend GPU goes through Python, so the samples are short."""
    samples = OBJECTIVES[name]["name"] not in ("mle", "rdrop", "self-training")
    return OBJECTIVES[name] | ({"length_ratio": 0, "length_margin": 3} if samples else {})


def gradient(model, name, device, bfloat16=False):
    teacher = toy_model(seed=1).float().to(device) if name == "distil" else None
    objective = objective_of(short(name), Compute(999, bfloat16), model.to(device), teacher=teacher)
    objective.to(device).backward(model, BATCH, means := RunningMeans())
    assert np.isfinite(list(means.means().values())).all()
    return take_gradient(model).cpu()


def test_the_cases_cover_every_kind_of_objective():
    runs = (Presets().resolve({"objective": x}, "", finetuning=True) for x in OBJECTIVES.values())
    assert {run.objective.kind for run in runs} == OBJECTIVE_KINDS.keys()


@pytest.mark.parametrize(
    ("name", "objective"),
    [(name, "mrt") for name in (*MODELS, *PRETRAINED)]
    + [("pre-norm", x) for x in OBJECTIVES if x != "mrt"]
    + [("t5", "rdrop")],
)
def test_gradients_are_the_cpus(name, objective):
    expected = gradient(model := model_of(name), objective, "cpu")
    with pretend_gpu() as gpu:
        assert (gradient(model, objective, gpu) - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize(
    ("name", "objective"),
    [
        ("post-norm", "rdrop"),
        ("local", "mle"),
        ("layer-norm", "mle"),
        ("t5", "mixer"),
        ("chat", "mle"),
    ],
)
def test_cudas_autocast_changes_a_gradient_little(name, objective):
    expected = gradient(model := model_of(name), objective, "cpu")
    with pretend_gpu() as gpu:
        found = gradient(model, objective, gpu, bfloat16=True)
    assert 0 < (found - expected).norm() < 0.5 * expected.norm()


@pytest.mark.parametrize("name", ["pre-norm", "general", "ensemble", "marian", "chat"])
def test_every_search_finds_what_it_finds_on_the_cpu(name):
    members = ["post-norm", "local"] if name == "ensemble" else []
    model = Ensemble(list(map(model_of, members))) if members else model_of(name)
    model.limits = LengthLimits(ratio=0.5, margin=1)

    def searches(device):
        model.to(device)
        mbr = partial(mbr_translations, reward=RewardOfIds(RewardSettings(), IDS_ONLY))
        found = [translate(model, BATCH.sources, Decoding(beam=beam)) for beam in (1, 3)]
        return found, translate(
            model, BATCH.sources, Decoding(beam=1, mbr={"samples": 3}), search=mbr
        )

    expected = searches("cpu")
    with pretend_gpu() as gpu:
        assert searches(gpu) == expected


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


@pytest.mark.parametrize(
    ("start", "objective", "optimizer"), [("transformer", "mle", "muon"), ("lstm", "mixer", "adam")]
)
def test_a_job_resumes_exactly(start, objective, optimizer, tmp_path):
    def train(name, stop_after=None):
        entry = {"objective": short(objective), "steps": 2, "batch_sentences": 1, "lr": 0.01}
        entry |= {"optimizer": optimizer, "valid_sentences": 1, "select": "loss"}
        run = Presets().resolve(entry, "", finetuning=True)
        state, polls = RunState(tmp_path / name), itertools.count()
        work = job.Job(run, 1, V1 / "train", V1 / "valid", V1 / start, state, 1)
        job.train(work, lambda: next(polls) == stop_after)
        return state

    with pretend_gpu():
        alone, broken = train("alone"), train("broken", 1) and train("broken")
    provenance = read_json(broken.model / "provenance.json")
    assert (provenance["hardware"], provenance["precision"]) == ("pretend", "bfloat16")
    assert broken.status()["first_step"] == 1
    assert read_json(broken.model / "curves.json") == read_json(alone.model / "curves.json")


def test_a_tensor_left_on_the_cpu_is_caught(monkeypatch):
    table = transformer.sinusoids
    monkeypatch.setattr(transformer, "sinusoids", lambda n, width, device: table(n, width, "cpu"))
    with pretend_gpu() as gpu, pytest.raises(RuntimeError, match="on the same device"):
        gradient(model_of("pre-norm"), "mle", gpu)


def test_an_lstms_cell_state_stays_float32_under_autocast():
    with pretend_gpu() as gpu, torch.autocast("cuda", torch.bfloat16):
        model = model_of("general").to(gpu)
        decoder = model.start(model.encode(BATCH.sources), np.arange(3))
        decoder.step(None)
        assert {cell.dtype for _, cell in decoder.states} == {torch.float32}


def test_weight_gradients_are_not_deferred(monkeypatch):
    monkeypatch.delattr(deferred, "_Deferring")
    with pretend_gpu() as gpu:
        assert gradient(model_of("layer-norm"), "mle", gpu).any()


def test_a_job_turns_cudnns_attention_off():
    torch.backends.cuda.enable_cudnn_sdp(True)
    with pretend_gpu() as gpu:
        assert choose_device(1) == gpu
    assert not torch.backends.cuda.cudnn_sdp_enabled()
