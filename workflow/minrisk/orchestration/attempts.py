"""Lets a run take as many jobs as it needs, while a real failure is retried only a few times."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.orchestration.plan import Wildcards
from minrisk.run_state import RunState

MOST_MEMORY_GROWTH = 3


class Attempts:
    """The retries and the memory of one training rule."""

    def __init__(self, workflow: Any, rule: str, megabytes: int) -> None:
        self.workflow, self.rule, self.megabytes = workflow, rule, megabytes
        # For each run, the last status of each of its jobs that ended, by its time of writing.
        self._ended: defaultdict[Path, dict[float, dict[str, Any]]] = defaultdict(dict)
        self._granted = 0

    def memory(self, wildcards: Wildcards, attempt: int) -> int:
        """Memory grows with each failure. Being stopped by a signal and saving is no failure.

        Snakemake asks for this at each attempt and has no other hook there, so this is also where
        a job that saved new work earns its rule one more retry.
        """
        state = RunState(Path(paths.run_folder(wildcards.run, wildcards.seed)))
        ended = self._ended[state.folder]
        if attempt > 1 and self.workflow.is_main_process and (status := state.status()):
            ended[status["updated"]] = status
        earned = sum(job.get("saved", 0) > job.get("first_step", 0) for job in ended.values())
        if earned > self._granted:
            self.workflow.get_rule(self.rule).restart_times += earned - self._granted
            self._granted = earned
        stopped = sum(job["state"] == "interrupted" for job in ended.values())
        return self.megabytes * min(max(attempt - stopped, 1), MOST_MEMORY_GROWTH)
