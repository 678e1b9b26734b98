"""Lets a run take as many jobs as it needs, while a real failure is retried only a few times."""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from minrisk.orchestration.failures import Ending, needs_mending
from minrisk.orchestration.plan import Wildcards
from minrisk.orchestration.tasks import Task

MOST_MEMORY_GROWTH = 3
MOST_FREE_RETRIES = 10  # in a row, for a job that the cluster ends before it has saved anything


class Retry(Enum):
    FREE = auto()
    COUNTED = auto()  # against the profile's `retries`
    NONE = auto()


class Attempts:
    def __init__(self, gpus: Callable[[Wildcards], int]) -> None:
        self.gpus = gpus
        self._status_at_start: dict[str, dict[str, Any]] = {}
        self._free_retries = Counter[str]()
        self._crashes = Counter[tuple[str, str]]()

    def memory(self, megabytes: int) -> Callable[[Wildcards], int]:
        """A training job's memory: so much for each of its processes, and more after a crash."""

        def for_job(wildcards: Wildcards) -> int:
            growth = min(1 + self._crashes[wildcards.run, wildcards.seed], MOST_MEMORY_GROWTH)
            return megabytes * self.gpus(wildcards) * growth

        return for_job

    def begin(self, task: Task) -> None:
        self._status_at_start[task.output] = task.status()

    def judge(self, task: Task, ending: Ending) -> Retry:
        """What the job's failure earns it."""
        if needs_mending(task.log) or ending.state == "PENDING":
            return Retry.NONE
        status = task.status()
        if status == self._status_at_start.get(task.output):  # this job wrote none
            status = {}
        blameless = ending.state in ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")
        crashed = status.get("state") == "running" or ending.state == "OUT_OF_MEMORY"
        if task.trains and crashed and not blameless:
            self._crashes[task.wildcards["run"], task.wildcards["seed"]] += 1
        if status.get("saved", 0) > status.get("first_step", 0):
            del self._free_retries[task.output]
            return Retry.FREE
        if (blameless or ending.inherited) and self._free_retries[task.output] < MOST_FREE_RETRIES:
            self._free_retries[task.output] += 1
            return Retry.FREE
        return Retry.COUNTED
