import logging
import resource
import signal
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from minrisk import run_state
from minrisk.config.presets import Presets
from minrisk.errors import UserError
from minrisk.storage import read_json
from minrisk.training.optimizers import learning_rate
from minrisk.training.validation import Validator
from toys import LSTM, TOY_DATASET, write_corpus

AVERAGED = {"objective": "simcut", "both_directions": True, "average": 4, "validate_every": 5}
MIXER = {"objective": {"name": "mixer", "start": 3, "end": 20}, "model": LSTM | {"dropout": 0.2}}


def weights(state):
    return (state.model / "model.safetensors").read_bytes()


def provenance(state):
    return read_json(state.model / "provenance.json")


def checkpoints(state):
    return sorted(state.checkpoints.glob("*.safetensors"))


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("linear", [0.1, 1, 61 / 90, 1 / 90]), ("inverse-sqrt", [0.1, 1, 0.5, 0.1**0.5])],
)
def test_schedules(schedule, rates):
    run = Presets().resolve({"lr": 1, "warmup": 10, "schedule": schedule}, "", finetuning=False)
    assert [learning_rate(run, step, 100) for step in (1, 10, 40, 100)] == pytest.approx(rates)


@pytest.mark.parametrize("settings", [{"accumulate": 2}, AVERAGED, MIXER, {"objective": "mrt"}])
def test_an_interrupted_run_ends_exactly_as_one_left_alone(train, settings, caplog):
    caplog.set_level(logging.INFO)
    if settings.get("objective") == "mrt":
        settings = settings | {"init": train("start"), "lr": 0.002, "select": "reward"}
    alone, broken = train("alone", **settings), train("broken", 7, **settings)
    assert not broken.model.exists()
    train("broken", 6, **settings)
    train("broken", **settings)
    assert "resuming from step 13" in caplog.text
    last = (load_file(checkpoints(state)[-1]) for state in (broken, alone))
    torch.testing.assert_close(*last, rtol=0, atol=0)
    assert weights(broken) == weights(alone)
    assert read_json(broken.model / "curves.json") == read_json(alone.model / "curves.json")
    assert len(checkpoints(broken)) == 2


def test_the_average_is_that_of_the_last_validations(train):
    """At a rate this high the weights jump about, so their mean is better than any of them."""
    settings = {"steps": 60, "schedule": "constant", "warmup": 5, "lr": 0.05}
    settings |= {"validate_every": 10, "average": 3}
    points = [load_file(checkpoints(train("run", n, **settings))[-1]) for n in (40, 10, None)]
    state = run_state.RunState(Path("run"))
    assert provenance(state)["best"]["averaged"] == 3
    for name, weight in load_file(state.model / "model.safetensors").items():
        mean = sum(point[f"weights/model.{name}"] for point in points) / 3
        torch.testing.assert_close(weight, mean)


def test_seeds_differ(train):
    assert weights(train("a", steps=2)) != weights(train("b", steps=2, seed=2))


def test_a_cut_checkpoint_is_named_and_the_one_before_is_used(train, caplog):
    caplog.set_level(logging.INFO)
    newest = checkpoints(train("run", 12))[-1]
    newest.write_bytes(newest.read_bytes()[: newest.stat().st_size // 2])
    assert weights(train("run")) == weights(train("alone"))
    assert f"{newest} is damaged" in caplog.text
    assert "resuming from step 10" in caplog.text


def test_training_never_starts_over_because_of_damage(train):
    for path in checkpoints(train("run", 12)):
        path.write_bytes(b"")
    for _ in range(2):
        with pytest.raises(UserError, match="No earlier checkpoint"):
            train("run")


def test_other_settings_or_data_are_not_resumed_but_operational_changes_are(train, prepare, caplog):
    caplog.set_level(logging.INFO)
    train("run", 6)
    train("run", 1, save_every=3)
    assert "resuming from step 6" in caplog.text
    caplog.clear()
    train("run", 6, lr=0.001)
    assert 'Changed: {"settings": {"lr": 0.001}}' in caplog.text
    write_corpus(Path("data/train"), 400, seed=9)
    prepare(TOY_DATASET)
    train("run", 1, lr=0.001)
    assert 'Changed: {"data"' in caplog.text
    assert "resuming" not in caplog.text


def test_fine_tuning_that_collapses_returns_its_start_and_stops_early(train):
    start = train("start", steps=100)
    settings = {"lr": 1.0, "select": "bleu", "validate_every": 2, "patience": 2, "valid_beam": 1}
    tuned = train("tuned", init=start, objective="mrt", **settings)
    assert weights(tuned) == weights(start)
    assert (provenance(tuned)["best"]["step"], provenance(tuned)["steps"]) == (0, 4)


def test_the_best_validation_is_kept_not_the_last(train, monkeypatch):
    losses = iter([3.0, 1.0, 2.0, 3.0, 1.0])
    monkeypatch.setattr(Validator, "__call__", lambda *_: {"loss": next(losses)})
    settings = {"schedule": "constant", "warmup": 0, "validate_every": 2}
    state, shorter = train("run", steps=6, **settings), train("shorter", steps=4, **settings)
    assert provenance(state)["best"]["step"] == 4
    assert weights(state) == weights(shorter)


def test_divergence_stops_the_run_and_saves_nothing(train):
    with pytest.raises(UserError, match="diverged"):
        train("run", lr=1e30, optimizer="sgd")
    assert not list(Path("run").glob("**/*.safetensors"))


def test_a_failed_write_leaves_the_last_checkpoint(train):
    before = {path: path.read_bytes() for path in checkpoints(train("run", 6))}
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(UserError, match="could not write"):
            train("run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert {path: path.read_bytes() for path in Path("run/checkpoints").iterdir()} == before


def test_a_second_job_cannot_claim_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr(run_state, "LOCK_WAIT_SECONDS", 0)
    first, second = run_state.RunState(tmp_path), run_state.RunState(tmp_path)
    assert second.phase() == "waiting"
    with first.claimed():
        first.begin()
        assert second.phase() == "running"
        with pytest.raises(UserError, match="another job"), second.claimed():
            pass
    assert second.phase() == "failed"
