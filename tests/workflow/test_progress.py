"""The bars of `minrisk run`, and the time left."""

import io
import time
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

import studies
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration.display import Display
from minrisk.orchestration.forecast import Forecast, Pace, wall_seconds
from minrisk.orchestration.tasks import Agenda, Task
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    """Those of the toy study, with two seeds."""
    monkeypatch.chdir(studies.set_up(tmp_path, "studies: {toy: {seeds: [1, 2]}}"))
    jobs = plan_targets(load_experiment(layered_config([Path("toy.yaml")])), ["toy"]).jobs
    return {job.label: Task(job, threads=2) for job in jobs.values()}


@pytest.mark.parametrize(
    ("cores", "slots", "seconds"), [(2, None, 60), (3, None, 60), (99, None, 40), (99, 1, 60)]
)
def test_jobs_run_side_by_side_as_far_as_cores_and_inputs_allow(tasks, cores, slots, seconds):
    times = {"learn_subwords toy": 10, "binarize toy, train": 20, "binarize toy, valid": 30}
    agenda = Agenda(list(tasks.values()), cores, slots)
    assert wall_seconds(agenda, {tasks[label]: x for label, x in times.items()}) == seconds


def test_one_seeds_pace_foretells_the_next(tasks):
    first, second = (tasks[f"pretrain toy_mle, seed {seed}"] for seed in (1, 2))
    forecast = Forecast(Agenda([first, second], cores=1))
    assert forecast.seconds_left({}) is None
    assert forecast.seconds_left({first: Pace(whole=1000, left=400)}) == pytest.approx(1400)


def test_a_terminal_gets_bars_and_each_warning_once(tasks):
    task = replace(tasks["pretrain toy_mle, seed 1"], state="running")
    task.job.folder.update({"step": 30, "steps": 120, "first_step": 0, "seconds_left": 90})
    lines = ["WARNING: [bold] is text", "step 30/120  loss 2.5  9 tokens/s  0:01:30 left"]
    screen = io.StringIO()
    console = Console(
        file=screen, force_terminal=True, force_interactive=True, width=120, _environ={}
    )
    display = Display(console, Agenda([task], cores=1))
    task.job.folder.journal.write_text("".join(f"2026-01-01 10:00:00 {x}\n" for x in lines * 2))
    deadline = time.monotonic() + 30
    while screen.getvalue().count("study") < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    display.close()
    shown = screen.getvalue()
    assert all(x in shown for x in ("━━━━━", "step 30/120  loss 2.5", "about 0:01:30 left"))
    assert shown.count("WARNING: [bold] is text") == 1


def test_an_interrupted_study_is_not_shown_as_complete(tasks, monkeypatch):
    monkeypatch.setattr("minrisk.orchestration.display.SECONDS_BETWEEN_LINES", (0, 0))
    stopped = [replace(task, state="stopped") for task in tasks.values()]
    screen, deadline = io.StringIO(), time.monotonic() + 30
    display = Display(Console(file=screen, _environ={}), Agenda(stopped, cores=1))
    while not screen.getvalue() and time.monotonic() < deadline:
        time.sleep(0.05)
    display.close()
    assert screen.getvalue().startswith(f"study [{' ' * 20}] 0/{len(stopped)} jobs, stopping\n")


def test_a_test_split_is_named_as_users_name_it(tasks):
    job = tasks["binarize toy, test news"].job
    assert replace(job, names={"dataset": "a", "split": "test-test"}).label == "binarize a, test"
