"""What an upgrade must not change by accident: fingerprints, and a few seeded runs' curves.

To change a fingerprint on purpose, run this file, and say in the changelog what will rerun.
"""

from pathlib import Path

import pytest

from minrisk.config.base import Settings
from minrisk.config.presets import Presets
from minrisk.jobs.targets import plan_targets
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config
from minrisk.run_state import RunState
from minrisk.storage import read_json, write_json
from minrisk.training import job

V1 = Path(__file__).with_name("v1")
PINNED = V1.with_name("v1-pinned.json")
FINGERPRINTS = V1.with_name("fingerprints.json")
SHORT = {"steps": 6, "batch_tokens": 100, "lr": 0.003, "precision": "float32", "valid_beam": 2}
SHORT |= {"sort_batches": 1}
PLAIN_MRT = {"name": "mrt", "reward": "bleu", "samples": 5, "epsilon": 0}
RUNS = {
    "mle": ("transformer", {"name": "mle"}),
    "lstm-mle": ("lstm", {"name": "mle"}),
    "rdrop": ("transformer", {"name": "rdrop"}),
    "simcut": ("transformer", {"name": "simcut"}),
    "mrt": ("transformer", {**PLAIN_MRT, "mle_weight": 0.1, "add_reference": True}),
    "mrt-beam": ("lstm", {**PLAIN_MRT, "candidates": "beam", "reward": "chrf"}),
    "reinforce": ("transformer", {"name": "reinforce", "shaping": True, "baseline": "greedy"}),
    "mixer": ("lstm", {"name": "mixer", "start": 1, "end": 5}),
}


def curve(name, folder):
    start, objective = RUNS[name]
    run = Presets().resolve({**SHORT, "objective": objective}, "", finetuning=True)
    state = RunState(folder)
    job.train(job.Job(run, 1, V1 / "train", V1 / "valid", V1 / start, state, 1), lambda: False)
    return read_json(state.model / "curves.json")["train"]


def shipped_plan():
    experiment = load_experiment(layered_config())
    return plan_targets(experiment, experiment.config.studies)


def fingerprints(plan):
    """A model's fingerprint holds those of all the jobs before it."""
    models = (place for place, maker in plan.makers.items() if maker.trains)
    return {
        x.parts[2]: plan.makers[x].folder.fingerprint for x in models if x.match("seed-1/model")
    }


def neutral_values(kind=Settings):
    """A fingerprint leaves these out, so a change to one would leave stale results standing."""
    own = {
        f"{kind.__name__}.{name}": repr(field.default)
        for name, field in kind.model_fields.items()
        if kind.__module__.startswith("minrisk.config")
        and isinstance(field.default, bool | int | float | str | tuple)
        and name in kind.__annotations__
    }
    return own | {k: x for each in kind.__subclasses__() for k, x in neutral_values(each).items()}


@pytest.mark.parametrize("name", RUNS)
def test_a_seeded_run_gives_the_curve_that_it_gave(name, tmp_path):
    for now, then in zip(curve(name, tmp_path), read_json(PINNED)["curves"][name], strict=True):
        assert {key: now[key] for key in then} == pytest.approx(then, rel=2e-3)


def test_no_shipped_model_is_trained_again_by_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = shipped_plan()
    then, now = read_json(FINGERPRINTS)["runs"], fingerprints(plan)
    assert {name: now.get(name) for name in then} == then
    for name, request in ((name, x.request) for name, x in plan.jobs.items()):
        assert request.model_validate_json(request.model_dump_json()).fingerprint() == name


def test_no_neutral_value_has_changed():
    then, now = read_json(FINGERPRINTS)["neutral"], neutral_values()
    assert {name: now.get(name) for name in then} == then


if __name__ == "__main__":
    write_json(FINGERPRINTS, {"runs": fingerprints(shipped_plan()), "neutral": neutral_values()})
