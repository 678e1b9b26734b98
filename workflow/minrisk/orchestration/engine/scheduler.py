"""Snakemake's scheduler, with minrisk's say in which jobs run and which are tried again."""

import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from snakemake.scheduling.job_scheduler import JobScheduler

from minrisk.orchestration.attempts import Attempts, Retry
from minrisk.orchestration.engine import Job, members
from minrisk.orchestration.engine.claims import Claim
from minrisk.orchestration.engine.records import Records
from minrisk.orchestration.engine.slurm import SlurmExecutor
from minrisk.orchestration.failures import Ending, cause
from minrisk.orchestration.tasks import Task


def _can_replace_executor(workflow: Any, plugin: Any) -> bool:
    if plugin.name != "slurm" or workflow.executor_settings.array_jobs:
        return False
    plain_commands = all(rule.shellcmd or rule.norun for rule in workflow.rules)
    return plain_commands and not workflow.remote_execution_settings.immediate_submit


def _forced(dag: Any) -> set[Job]:
    """The jobs that the user has forced, and all that follow them."""
    named = [x for x in dag.jobs if x.rule in dag.forcerules or dag.forcefiles & set(x.output)]
    return set(dag.bfs(dag.depending, *named))


class Scheduler(JobScheduler):  # type: ignore[misc]
    def __init__(
        self,
        workflow: Any,
        plugin: Any,
        *selectors: Any,
        tasks: dict[Job, Task],
        records: Records,
        attempts: Attempts,
        claim: Claim,
    ) -> None:
        if _can_replace_executor(workflow, plugin):
            plugin = replace(plugin, executor=partial(SlurmExecutor, records=records))
        super().__init__(workflow, plugin, *selectors)
        self.tasks, self.records, self.attempts, self.claim = tasks, records, attempts, claim
        self._forced = _forced(workflow.dag)
        self._executor.cancel = partial(self._stop, self._executor.cancel)

    def _stop(self, cancel: Callable[[], None]) -> None:
        """Ctrl-C in a terminal reaches the local steps too. A signal from elsewhere does not."""
        if isinstance(sys.exception(), KeyboardInterrupt):
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second would leave jobs running
            for task in self.tasks.values():
                if task.state in ("waiting", "running"):
                    task.state = "stopped"
        self.claim.stop_steps(grace=0.5)
        cancel()

    def _tasks(self, job: Job) -> dict[Job, Task]:
        return {member: self.tasks[member] for member in members(job) if member in self.tasks}

    def _is_needless(self, job: Job) -> bool:
        """Whether it was planned for inputs that were made again, and came out the same."""
        follows = self.workflow.dag.reason(job).updated_input_run and job not in self._forced
        return bool(follows) and self.records.is_current(job)

    def run(self, jobs: list[Job], executor: Any = None) -> None:
        needed = []
        for job in jobs:
            if all(map(self._is_needless, members(job))):
                for task in self._tasks(job).values():
                    task.state = "kept"
                self.finish_callback(job)
                continue
            needed.append(job)
            for member, task in self._tasks(job).items():
                self.records.begin(member)
                self.attempts.begin(task)
        super().run(needed, executor)
        for job in needed:
            for task in self._tasks(job).values():
                task.state = "running"

    def _finish_jobs(self) -> None:
        ended = list(self._tofinish)
        super()._finish_jobs()
        for job in ended:
            for member, task in self._tasks(job).items():
                if self.workflow.dag.finished(member) and task.state != "kept":
                    self.records.finish(member)
                    task.state = "done"

    def _handle_error(self, job: Job, postprocess_job: bool = True) -> None:
        tasks, known = self._tasks(job), getattr(self._executor, "endings", {})
        failed = {x: known.pop(x) for x in tasks if x in known} or dict.fromkeys(tasks, Ending())
        earned = {self.attempts.judge(tasks[member], ending) for member, ending in failed.items()}
        # Snakemake tries again, with the next number, while an attempt's number allows it.
        if Retry.NONE in earned:
            job.attempt = job.restart_times + 1
        elif earned == {Retry.FREE} and job.restart_times:
            job.attempt -= 1
        super()._handle_error(job, postprocess_job)
        if job in self.failed:
            for member, ending in failed.items():
                tasks[member].cause = cause(tasks[member].label, tasks[member].log, ending)
        for task in tasks.values():
            task.state = "failed" if job in self.failed else "waiting"
