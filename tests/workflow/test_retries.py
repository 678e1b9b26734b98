"""Which of Slurm's jobs are tried again, what they ask for, and what the user is told."""

from types import SimpleNamespace

import pytest

from minrisk.slurm.batch import sbatch_options
from minrisk.slurm.queue import UNSTARTABLE
from minrisk.slurm.retries import MOST_FREE_RETRIES, Retries, cause
from minrisk.store.folders import JobFolder


def test_progress_costs_no_retry_and_only_a_crash_earns_memory():
    retries = Retries(left=3)
    endings = [
        ("FAILED", {"state": "interrupted", "first_step": 0, "saved": 7}, 3, 1),
        ("CANCELLED", {"state": "queued", "saved": 7}, 2, 1),  # that save is the last job's
        ("PREEMPTED", {"state": "running", "first_step": 7}, 2, 1),
        ("FAILED", {"state": "running", "first_step": 7, "saved": 10}, 2, 2),
        ("OUT_OF_MEMORY", {"state": "queued"}, 1, 3),
        ("FAILED", {"state": "running", "first_step": 10}, 0, 3),
    ]
    for state, status, left, memory in endings:
        assert retries.allow(state, status)
        assert (retries.left, retries.memory_factor) == (left, memory)
    assert not retries.allow("CANCELLED", {"state": "queued"})


def test_endless_preemption_ends():
    retries = Retries(left=0)
    allowed = [retries.allow("PREEMPTED", {}) for _ in range(MOST_FREE_RETRIES + 1)]
    assert allowed == [True] * MOST_FREE_RETRIES + [False]


@pytest.mark.parametrize("may_pass", [False, True])
def test_a_fault_to_mend_gets_no_retry_even_after_progress(may_pass):
    status = {"state": "failed", "may_pass": may_pass, "saved": 5}
    assert Retries(left=2).allow("FAILED", status) == may_pass


@pytest.mark.parametrize(
    ("status", "state", "words"),
    [
        ({"state": "running"}, "TIMEOUT", "(Slurm job 7) ran out of time. Raise its rule's"),
        ({"state": "queued"}, "GONE", "vanished from Slurm's queue"),
        ({"state": "queued"}, "FAILED", "ended before its step began. See slurm.log"),
        ({"state": "running"}, "FAILED", "perhaps for lack of memory"),
        ({"state": "interrupted", "step": 4}, "FAILED", "saved step 4"),
        ({"state": "failed", "cause": "no GPU"}, "CANCELLED", "no GPU"),
    ],
)
def test_every_ending_has_a_cause(tmp_path, status, state, words):
    job = SimpleNamespace(label="pretrain a, seed 1", folder=JobFolder(tmp_path / "0f"))
    job.folder.update(status)
    assert words in cause(job, "7", state, "slurm.log")


@pytest.mark.parametrize(
    ("resources", "options"),
    [
        ({"gpu": 4, "mem_mb": 10}, "--cpus-per-task=8 --mem 10 --gpus=4"),
        ({"gpu": 1, "gpu_model": "a100-80gb"}, "--cpus-per-task=2 --gpus=a100-80gb:1"),
        ({"gpu": 0, "gpu_model": "a100"}, "--cpus-per-task=2"),
        ({"slurm_extra": "--signal=TERM@30 -x 'a b'"}, "--cpus-per-task=2 --signal=TERM@30 -x a b"),
    ],
)
def test_resources_are_asked_for_as_sbatch_takes_them(resources, options):
    assert " ".join(sbatch_options(resources, threads=2)) == f"--nodes=1 --ntasks=1 {options}"


def test_a_search_that_meets_its_time_limit_gets_more_time_and_training_does_not():
    retries = Retries(left=5)
    assert retries.allow("TIMEOUT", {"state": "running", "steps": 9, "saved": 3})
    assert (retries.time_factor, retries.memory_factor) == (1, 1)
    assert retries.allow("FAILED", {"state": "running", "terminated": True})
    assert retries.allow("CANCELLED", {"state": "running", "terminated": True})
    assert (retries.time_factor, retries.memory_factor) == (2, 1)
    assert "--time=120" in sbatch_options({"runtime": 60}, 1, time_factor=retries.time_factor)


def test_a_reward_that_was_killed_for_memory_gets_more():
    retries = Retries(left=1)
    assert retries.allow("FAILED", {"state": "failed", "may_pass": True, "out_of_memory": True})
    assert retries.memory_factor == 2


@pytest.mark.parametrize(
    ("reason", "is_final"),
    [
        *((x, True) for x in ("QOSMinGRES", "QOSMinCpuNotSatisfied", "QOSMaxCpuPerNode")),
        *((x, True) for x in ("QOSMaxGRESPerNode", "InvalidAccount", "InvalidQOS")),
        *((x, False) for x in ("Priority", "QOSMaxJobsPerUserLimit", "QOSMaxGRESPerUser")),
    ],
)
def test_only_a_reason_that_cannot_pass_ends_the_wait(reason, is_final):
    assert bool(UNSTARTABLE.fullmatch(reason)) == is_final


def test_several_nodes_each_get_the_gpus_and_a_large_save_gets_an_earlier_signal():
    resources = {"nodes": 2, "gpu": 4, "runtime": 240, "seconds_to_save": 600}
    options = sbatch_options(resources | {"slurm_extra": "--signal=TERM@30"}, threads=2)
    assert {"--nodes=2", "--ntasks=2", "--gpus-per-node=4"} < set(options)
    assert options[-1] == "--signal=TERM@600"
