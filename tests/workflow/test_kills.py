import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress

import pytest

import studies

RUNS = {"toy_mle": 10, "toy-mrt": 5}  # with their save_every


def saved(folder, run):
    return [int(step) for step in re.findall(r"\d saved step (\d+)", studies.journal(folder, run))]


def test_a_killed_run_resumes_with_the_same_command(moved):
    studies.configure(moved, "runs: {toy-mrt: {steps: 60}}")
    command = [*studies.RUN, *studies.LOCALLY, "--until", "finetune"]
    workflow = subprocess.Popen(command, cwd=moved, start_new_session=True)
    studies.wait_for(lambda: any(moved.glob("results/runs/toy-mrt/*/checkpoints/step-*")), workflow)
    os.killpg(workflow.pid, signal.SIGKILL)
    assert workflow.wait() == -signal.SIGKILL
    studies.call(moved, command)
    journal = studies.journal(moved, "toy-mrt")
    assert "resuming from step" in journal and journal.count("step 1/60") == 1
    assert "step 60/60" in journal and not any(moved.glob("results/**/checkpoints"))


@pytest.mark.slow
def test_ten_random_kills_change_nothing(finished, tmp_path):
    """Three kills fall among the data steps, six in training, and one after it.

    Every other kill spares the steps, which then stop by themselves.
    """
    folder, generator = studies.set_up(tmp_path), random.Random(0)
    saves = [0, 0, 0, *sorted(generator.sample(range(1, 20), 5)), 20, 20]
    for kill, count in enumerate(saves):
        command = [*studies.RUN, *studies.LOCALLY]
        workflow = subprocess.Popen(command, cwd=folder, start_new_session=True)
        studies.wait_for(lambda n=count: sum(len(saved(folder, x)) for x in RUNS) >= n, workflow)
        time.sleep(generator.uniform(1.5, 3) if kill in (0, 1, 2, 9) else generator.uniform(0, 0.1))
        with suppress(ProcessLookupError):
            (os.kill if kill % 2 else os.killpg)(workflow.pid, signal.SIGKILL)
        assert workflow.wait() == -signal.SIGKILL
    studies.run(folder)

    for run, save_every in RUNS.items():
        steps = saved(folder, run)
        assert steps == sorted(steps), "work before the last checkpoint was done twice"
        assert set(range(save_every, steps[-1] + 1, save_every)) <= set(steps)
        assert "resuming from step" in studies.journal(folder, run)
        for name in ("model/model.safetensors", "news.txt"):
            path = f"results/runs/{run}/seed-1/{name}"
            assert (folder / path).read_bytes() == (finished[0] / path).read_bytes()


@pytest.mark.slow
def test_a_live_run_is_left_alone_and_ctrl_c_says_what_was_saved(moved):
    studies.configure(moved, "runs: {toy-mrt: {steps: 100000, save_every: 100000}}")
    command = [*studies.RUN, *studies.LOCALLY]
    workflow = subprocess.Popen(
        command,
        cwd=moved,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        studies.wait_for(lambda: "step 1/100000" in studies.journal(moved, "toy-mrt"), workflow)
        assert "another run is still running" in studies.run(moved, status=1).splitlines()[-1]
    finally:
        workflow.send_signal(signal.SIGINT)
    last_lines = workflow.communicate(timeout=60)[1].splitlines()[-3:]
    assert workflow.returncode == 130
    assert last_lines[0].startswith("Interrupted.")
    step = saved(moved, "toy-mrt")[-1]
    assert last_lines[1] == f"finetune toy-mrt, seed 1: saved step {step} of 100000."
