"""What a job's failure earns it, and what the user is told."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from minrisk.orchestration.attempts import MOST_FREE_RETRIES, Attempts, Retry
from minrisk.orchestration.failures import Ending, cause
from minrisk.orchestration.tasks import Task

RUN = SimpleNamespace(run="a", seed="1")
STAMP = "2026-01-01 10:00:00"


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Task("pretrain", vars(RUN), ["model"], log="job.log")


def judged(attempts, task, state="FAILED", status=None):
    attempts.begin(task)
    if status is not None:
        task.run_state().begin()
        task.run_state().update(status)
    return attempts.judge(task, Ending(state))


def test_progress_earns_a_retry_and_only_a_crash_earns_memory(task):
    attempts = Attempts(gpus=lambda wildcards: 2)
    memory = attempts.memory(100)
    endings = [
        ("FAILED", {"state": "interrupted", "first_step": 0, "saved": 7}, Retry.FREE, 200),
        ("CANCELLED", None, Retry.COUNTED, 200),  # in the queue; that save is the last job's
        ("PREEMPTED", {"first_step": 7}, Retry.FREE, 200),
        ("FAILED", {"first_step": 7, "saved": 10}, Retry.FREE, 400),  # killed after a save
        ("OUT_OF_MEMORY", None, Retry.COUNTED, 600),
        ("FAILED", {"first_step": 10}, Retry.COUNTED, 600),
    ]
    for state, status, retry, megabytes in endings:
        assert (judged(attempts, task, state, status), memory(RUN)) == (retry, megabytes)


def test_endless_preemption_ends(task):
    attempts = Attempts(gpus=lambda wildcards: 1)
    retries = [judged(attempts, task, "PREEMPTED") for _ in range(MOST_FREE_RETRIES + 1)]
    assert retries == [Retry.FREE] * MOST_FREE_RETRIES + [Retry.COUNTED]


@pytest.mark.parametrize(
    ("message", "retry"),
    [
        ("this job was given a GPU and cannot use it.\nInstall another torch.", Retry.NONE),
        (f"results/x: {os.strerror(errno.ESTALE)}", Retry.FREE),
    ],
)
def test_a_fault_to_mend_earns_no_retry_even_after_progress(task, message, retry):
    Path(task.log).write_text(f"{STAMP} step 1/2\nminrisk: error: {message}\n")
    assert judged(Attempts(lambda wildcards: 1), task, status={"saved": 5}) == retry
    assert cause(task.label, task.log, Ending("FAILED")) == f"minrisk: error: {message}"


@pytest.mark.parametrize(
    ("log", "ending", "last_line"),
    [
        (
            "",
            Ending("TIMEOUT", id="7"),
            "(Slurm job 7) ran out of time. Raise its rule's `runtime`",
        ),
        ("", Ending("GONE", id="7"), "vanished from Slurm's queue"),
        ("", Ending(refusal="invalid partition"), "Slurm refused pretrain a, seed 1: invalid part"),
        (f"{STAMP} step 3/9", Ending("FAILED", 137), "perhaps for lack of memory"),
        (f"{STAMP} WARNING: interrupted; saved step 4 to resume from", Ending(), "saved step 4"),
        (
            'Traceback (most recent call last):\n  File "x.py"\n    1 / 0\nZeroDivisionError: by 0',
            Ending(),
            "pretrain a, seed 1 failed: ZeroDivisionError: by 0",
        ),
    ],
)
def test_a_job_that_could_not_say_why_still_has_a_cause(task, log, ending, last_line):
    Path(task.log).write_text(log)
    assert last_line in cause(task.label, task.log, ending).splitlines()[-1]
