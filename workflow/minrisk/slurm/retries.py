"""Lets a run take as many jobs as it needs, while a real failure is retried only a few times."""

from dataclasses import dataclass

from minrisk.config.base import Entry
from minrisk.errors import ERROR_PREFIX
from minrisk.jobs.stored import StoredJob

MOST_GROWTH = 3  # of a job's memory, and of its time
MOST_FREE_RETRIES = 10  # in a row, for a job that the cluster ends before it has saved anything
BLAMELESS = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")
_STATES = {
    "CANCELLED": "was cancelled",
    "PREEMPTED": "was preempted",
    "GONE": "vanished from Slurm's queue",
    "NODE_FAIL": "lost its node",
    "TIMEOUT": "ran out of time. Raise its rule's `runtime` in the profile",
    "OUT_OF_MEMORY": "ran out of memory. Raise its rule's `mem_mb` in the profile",
}


def _ran_out_of_time(state: str, status: Entry) -> bool:
    return state == "TIMEOUT" or (state == "FAILED" and bool(status.get("terminated")))


def _may_lack_memory(state: str, status: Entry) -> bool:
    crashed = status.get("state") == "running" and state in ("FAILED", "COMPLETED")
    return state == "OUT_OF_MEMORY" or crashed or bool(status.get("out_of_memory"))


@dataclass
class Retries:
    left: int  # of the profile's `retries`
    memory_factor: int = 1
    time_factor: int = 1
    free_in_a_row: int = 0

    def allow(self, state: str, status: Entry, inherited: bool = False) -> bool:
        """Whether to retry, from Slurm's state of the ended job and the status that it wrote.

        An `inherited` job was submitted by an earlier Snakemake.
        """
        said = status.get("state")
        if said == "failed" and not status.get("may_pass"):
            return False
        if _ran_out_of_time(state, status):
            is_futile = not status.get("steps")  # only training goes on from where it was
            self.time_factor = min(self.time_factor + is_futile, MOST_GROWTH)
        elif _may_lack_memory(state, status):
            self.memory_factor = min(self.memory_factor + 1, MOST_GROWTH)
        if said != "queued" and status.get("saved", 0) > status.get("first_step", 0):
            self.free_in_a_row = 0
            return True
        if (state in BLAMELESS or inherited) and self.free_in_a_row < MOST_FREE_RETRIES:
            self.free_in_a_row += 1
            return True
        self.left -= 1
        return self.left >= 0


def refusal(job: StoredJob, reason: str) -> str:
    advice = "Check the profile's partition, account, threads and resources."
    return f"{ERROR_PREFIX}Slurm refused {job.label}: {reason}. {advice}"


def cause(job: StoredJob, number: str, state: str, slurm_log: str) -> str:
    """The lines that tell a user why a Slurm job left this job unfinished."""
    subject, said = f"{job.label} (Slurm job {number})", job.folder.status().get("state")
    state = "TIMEOUT" if _ran_out_of_time(state, job.folder.status()) else state
    if said != "failed" and state in _STATES:
        return f"{ERROR_PREFIX}{subject} {_STATES[state]}."
    if said == "queued":
        return f"{ERROR_PREFIX}{subject} ended before its step began. See {slurm_log}"
    return job.folder.cause_of_failure(subject)
