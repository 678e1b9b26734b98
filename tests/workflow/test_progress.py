"""The bars of `minrisk run`, and the time left."""

import io
import time
from pathlib import Path

import pytest
from rich.console import Console

import studies
from minrisk.orchestration.display import Display
from minrisk.orchestration.forecast import Forecast, Pace, wall_seconds
from minrisk.orchestration.tasks import Agenda, Task
from minrisk.planning.experiment import load_experiment


def training(seed, state="waiting"):
    wildcards = {"run": "toy_mle", "seed": str(seed)}
    return Task("pretrain", wildcards, [f"model-{seed}"], log=f"{seed}.log", state=state)


@pytest.mark.parametrize(
    ("cores", "slots", "seconds"), [(2, None, 60), (3, None, 60), (99, None, 40), (99, 1, 60)]
)
def test_jobs_run_side_by_side_as_far_as_cores_and_inputs_allow(cores, slots, seconds):
    inputs = {"a": [], "b": ["a"], "c": ["a"]}
    tasks = [Task("x", {}, [name], needs, threads=2) for name, needs in inputs.items()]
    assert wall_seconds(Agenda(tasks, cores, slots), {"a": 10, "b": 20, "c": 30}) == seconds


def test_one_seeds_pace_foretells_the_next(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agenda = Agenda([training(1, "running"), training(2)], cores=1)
    forecast = Forecast(agenda, load_experiment(studies.CONFIG))
    assert forecast.seconds_left({}) is None
    assert forecast.seconds_left({"model-1": Pace(whole=1000, left=400)}) == pytest.approx(1400)


def test_a_terminal_gets_bars_and_each_warning_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = training(1, "running")
    task.run_state().update({"step": 30, "steps": 120, "first_step": 0, "seconds_left": 90})
    lines = ["WARNING: [bold] is text", "step 30/120  loss 2.5  9 tokens/s  0:01:30 left"]
    Path(task.log).write_text("".join(f"2026-01-01 10:00:00 {line}\n" for line in lines))
    screen = io.StringIO()
    console = Console(
        file=screen, force_terminal=True, force_interactive=True, width=120, _environ={}
    )
    display = Display(console, Agenda([task], cores=1), load_experiment(studies.CONFIG))
    deadline = time.monotonic() + 30
    while screen.getvalue().count("study") < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    display.close()
    shown = screen.getvalue()
    assert all(x in shown for x in ("━━━━━", "step 30/120  loss 2.5", "about 0:01:30 left"))
    assert shown.count("WARNING: [bold] is text") == 1


@pytest.mark.parametrize(("split", "label"), [("test-test", "test"), ("test-news", "test news")])
def test_a_test_split_is_named_as_users_name_it(split, label):
    assert Task("binarize", {"dataset": "a", "split": split}, ["x"]).label == f"binarize a, {label}"
