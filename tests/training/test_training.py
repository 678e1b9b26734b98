import logging
import resource
import signal
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch.utils.flop_counter import FlopCounterMode

from by_hand import step
from minrisk import run_state
from minrisk.config import paths
from minrisk.config.models import TransformerSettings
from minrisk.config.objectives import MleSettings
from minrisk.config.presets import Presets
from minrisk.errors import UserError
from minrisk.models import build_model
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.storage import read_json, sha256, write_json
from minrisk.training.optimizers import learning_rate
from minrisk.training.validation import Validator
from toys import LSTM, OBJECTIVES, TOY_DATASET, TRANSFORMER, batch_of, sentences, write_corpus

AVERAGED = {"objective": "simcut", "both_directions": True, "average": 4, "validate_every": 5}
MIXER = {"objective": {"name": "mixer", "start": 3, "end": 20}, "model": LSTM | {"dropout": 0.2}}
GRPO = {"objective": OBJECTIVES["grpo"], "batch_tokens": 20, "valid_beam": 1}
SAC = GRPO | {"objective": OBJECTIVES["sac"] | {"replay": 4, "critic_steps": 9}}
MUON = {"accumulate": 2, "optimizer": "muon"}
DIVERSITY = GRPO | {"objective": OBJECTIVES["diversity"], "select": "last", "lora": 2}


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


@pytest.mark.parametrize(
    "settings", [MUON, AVERAGED, MIXER, {"objective": "mrt"}, GRPO, SAC, DIVERSITY]
)
def test_an_interrupted_run_ends_exactly_as_one_left_alone(train, settings, caplog):
    caplog.set_level(logging.INFO)
    if settings in (GRPO, SAC, DIVERSITY, {"objective": "mrt"}):
        settings = {"init": train("start"), "lr": 0.002, "select": "reward"} | settings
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
    assert 'Changed: {"settings.lr": 0.001}' in caplog.text
    write_corpus(Path("data/train"), 400, seed=9)
    prepare(TOY_DATASET)
    train("run", 1, lr=0.001)
    assert '"data.train.source"' in caplog.text
    assert "resuming" not in caplog.text


def test_a_checkpoint_with_a_nested_key_that_has_been_removed_is_not_resumed(train, caplog):
    Path("weighted.py").write_text("def f(found, expected, x=0):\n    return [x] * len(found)\n")
    start, reward = train("start", steps=2), {"name": "weighted:f"}
    for each in (reward | {"args": {"x": 1}}, reward):
        train("run", 1, init=start, objective={"name": "mrt", "samples": 2, "reward": each})
    assert '{"settings.objective.reward.args.x": null}' in caplog.text


@pytest.mark.parametrize(("reward", "warns"), [("corpus", True), ("constant", False)])
def test_fine_tuning_that_collapses_returns_its_start_and_stops_early(train, caplog, reward, warns):
    start = train("start", steps=100)
    settings = {"lr": 1.0, "select": "bleu", "validate_every": 2, "patience": 2, "valid_beam": 1}
    objective = {"name": "reinforce", "reward": reward, "baseline": "none"}
    tuned = train("tuned", init=start, objective=objective, **settings)
    assert weights(tuned) == weights(start) and provenance(tuned)["collapse"]
    assert any(x.levelname == "WARNING" and "COLLAPSED" in x.msg for x in caplog.records) == warns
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
        with pytest.raises(OSError, match=r"too large: .run/checkpoints/step-0+10\."):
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


def test_a_finite_but_absurd_loss_is_divergence_too(train):
    with pytest.raises(UserError, match=r"diverged by step 10: the validation loss is \S+e\+"):
        train("run", lr=1e4)
    start = train("start")
    tuned = train("tuned", init=start, objective="mle", lr=1e4, validate_every=10)
    assert provenance(tuned)["diverged"]["step"] == 10
    assert weights(tuned) == weights(start)


def test_a_sweep_goes_on_without_its_diverged_points_and_chooses_by_select(train):
    rates = {"absurd": 1e4, "nan": 1e30, "slow": 1e-5, "good": 0.01}
    for name, lr in rates.items():
        settings = {"lr": lr, "select": "ter", "steps": 80 if name == "good" else 10}
        train(paths.run_folder(name, 1), in_sweep=True, valid_sentences=5, **settings)
    step("choose", settings=rates, seed=1, output=Path("chosen"))
    points = read_json(Path("chosen/sweep.json"))
    assert points[0]["metric"] == "ter" and points[0]["score"] < points[1]["score"]
    assert [bool(x["diverged"]) for x in points] == [False, False, True, True]
    with pytest.raises(UserError, match="every point of the sweep diverged"):
        step("choose", settings={"absurd": 0, "nan": 0}, seed=1, output=Path("none"))


def test_a_matched_run_spends_as_many_operations(train):
    start = train("start", steps=60)
    short = {"init": start, "steps": 4, "batch_tokens": 100}
    other = train("mrt", objective="mrt", **short)
    matched = provenance(train("matched", objective="mle", matched=other.model, **short))
    assert matched["steps"] > 12
    assert matched["operations"] == pytest.approx(provenance(other)["operations"], rel=0.05)

    write_json(other.model / "provenance.json", provenance(other) | {"operations": None})
    with pytest.raises(UserError, match="no count of its operations"):
        train("uncounted", objective="mle", matched=other.model, **short)


def test_counted_operations_are_near_torchs_own_count():
    model = build_model(TransformerSettings(**TRANSFORMER | {"width": 64}), 50, 50)
    objective = build_objective(MleSettings(), Compute(999), model, None)
    with FlopCounterMode(display=False) as counter:
        objective.backward(model, batch_of(sentences([8] * 3), sentences([8] * 3)), RunningMeans())
    assert objective.operations == pytest.approx(counter.get_total_flops(), rel=0.1)


def test_a_reward_that_never_varies_is_flagged(train, caplog):
    Path("flat_reward.py").write_text("def score(found, expected):\n    return [0] * len(found)\n")
    objective = {"name": "mrt", "reward": "flat_reward:score", "samples": 2}
    record = provenance(train("run", init=train("start", steps=2), objective=objective, steps=2))
    assert record["constant_reward"] and "NEVER VARIED" in caplog.text
    assert record["reward_code"] == sha256(Path("flat_reward.py"))


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_fine_tuning_can_change_dropout_and_train_adapters_alone(train, optimizer):
    start, settings = train("start"), {"objective": "mle", "optimizer": optimizer}
    state = train("run", init=start, dropout=0.3, lora=2, lr=0.01, **settings)
    assert read_json(state.model / "model.json")["model"]["dropout"] == 0.3
    assert all("lora_" in name for name in load_file(checkpoints(state)[-1]))
    before, after = (load_file(x.model / "model.safetensors") for x in (start, state))
    changed = {name for name in before if not before[name].equal(after[name])}
    assert changed and changed == {x for x in before if before[x].dim() == 2 and "embed" not in x}


def test_a_model_too_large_for_memory_names_its_sizes():
    with pytest.raises(UserError, match=r"does not fit in memory.*width: 2147483648"):
        build_model(TransformerSettings(**TRANSFORMER | {"width": 2**31}), 10**6, 10**6)


def test_a_sequence_level_run_spends_anothers_compute_and_resumes_exactly(train):
    start = train("start")
    settings = {"init": start, "batch_tokens": 30, "valid_beam": 1, "lr": 0.002}
    other = train("other", steps=6, objective="mrt", **settings)
    settings |= {"objective": "best-of-n", "matched": other.model, "match_compute": "other"}
    alone, broken = train("alone", **settings), train("broken", 3, **settings)
    train("broken", **settings)
    assert weights(broken) == weights(alone)
    assert provenance(alone)["steps"] > 6
    assert alone.status()["steps"] == provenance(alone)["steps"]
    spent, budget = (provenance(state)["operations"] for state in (alone, other))
    assert spent == pytest.approx(budget, rel=0.1)
