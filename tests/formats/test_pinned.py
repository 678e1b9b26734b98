"""Every shipped job's rerun key, and a few seeded runs' curves, as version 1 gave them."""

import hashlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from minrisk.config.presets import Presets
from minrisk.orchestration.home import layered_config
from minrisk.orchestration.identities import Identities
from minrisk.orchestration.plan import load_plan
from minrisk.run_state import RunState
from minrisk.storage import read_json
from minrisk.training import job

V1 = Path(__file__).with_name("v1")
PINNED = V1.with_name("v1-pinned.json")
SHORT = {"steps": 6, "batch_tokens": 100, "lr": 0.003, "precision": "float32", "valid_beam": 2}
RUNS = {
    "mle": ("transformer", {"name": "mle"}),
    "lstm-mle": ("lstm", {"name": "mle"}),
    "rdrop": ("transformer", {"name": "rdrop"}),
    "simcut": ("transformer", {"name": "simcut"}),
    "mrt": ("transformer", {"name": "mrt", "mle_weight": 0.1, "add_reference": True}),
    "mrt-beam": ("lstm", {"name": "mrt", "candidates": "beam", "reward": "chrf"}),
    "reinforce": ("transformer", {"name": "reinforce", "shaping": True, "baseline": "greedy"}),
    "mixer": ("lstm", {"name": "mixer", "start": 1, "end": 5}),
}


def curve(name, folder):
    start, objective = RUNS[name]
    run = Presets().resolve({**SHORT, "objective": objective}, "", finetuning=True)
    state = RunState(folder)
    job.train(job.Job(run, 1, V1 / "train", V1 / "valid", V1 / start, state, 1), lambda: False)
    return read_json(state.model / "curves.json")["train"]


def rerun_keys():
    plan = load_plan(layered_config())
    identities, keys = Identities(plan), {}
    for run in plan.registry.identities:
        wildcards = SimpleNamespace(run=run)
        keys[f"runs.{run}"] = identities.training(wildcards) + identities.decode(wildcards)
    for name, dataset in plan.experiment.datasets.items():
        keys[f"datasets.{name}"] = identities.subwords(SimpleNamespace(dataset=name))
        for split in dataset.splits:
            wildcards = SimpleNamespace(dataset=name, split=split)
            keys[f"datasets.{name}.{split}"] = identities.tokenize(wildcards)
    return {name: hashlib.sha256(key.encode()).hexdigest()[:8] for name, key in keys.items()}


@pytest.mark.parametrize("name", RUNS)
def test_a_seeded_run_gives_the_curve_that_it_gave(name, tmp_path):
    for now, then in zip(curve(name, tmp_path), read_json(PINNED)["curves"][name], strict=True):
        assert {key: now[key] for key in then} == pytest.approx(then, rel=2e-3)


def test_no_shipped_job_is_rerun_by_an_upgrade():
    then, now = read_json(PINNED)["keys"], rerun_keys()
    assert {name: now.get(name) for name in then} == then
