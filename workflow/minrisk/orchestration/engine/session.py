"""Fits the rest of this package into the Snakemake that is reading the Snakefile."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import snakemake.workflow
from snakemake.resources import Resource
from snakemake.shell import shell

from minrisk.config.base import look_up
from minrisk.errors import UserError
from minrisk.orchestration.attempts import Attempts
from minrisk.orchestration.costly import refuse_weeks_on_a_cpu
from minrisk.orchestration.engine import Job
from minrisk.orchestration.engine.agenda import agenda_of, tasks_of
from minrisk.orchestration.engine.claims import claimed
from minrisk.orchestration.engine.records import Records
from minrisk.orchestration.engine.scheduler import Scheduler
from minrisk.orchestration.plan import Plan, Wildcards, stop
from minrisk.orchestration.tasks import AGENDA_VARIABLE, TRAINING_RULES, WATCHERS, Task
from minrisk.storage import write_json

CORES_FOR_EACH_GPU = 2


class Session:
    """`conclude` is called when the run has ended, in whichever way."""

    def __init__(
        self, plan: Plan, workflow: Any, attempts: Attempts, conclude: Callable[[bool], None]
    ) -> None:
        self.plan, self.workflow, self.attempts, self.conclude = plan, workflow, attempts, conclude
        self.tasks: dict[Job, Task] = {}
        if workflow.is_main_process:
            workflow._build_dag = partial(self._build_dag, workflow._build_dag)

    def _build_dag(self, build: Callable[[], None]) -> None:
        workflow = self.workflow
        try:
            self._check_targets()
            if not workflow.local_exec:
                for rule in TRAINING_RULES:
                    self._give_each_gpu_cores(workflow.get_rule(rule))
            self.records = Records(workflow)
            self.records.decide_reruns()
            build()
        except UserError as error:
            stop(error)
        if workflow.executor_plugin and not workflow.dryrun:
            workflow.persistence.lock = self._running

    def _check_targets(self) -> None:
        for target in map(str, self.workflow.dag_settings.targets):
            if not (self.workflow.is_rule(target) or os.sep in target or Path(target).exists()):
                look_up(target, self.plan.studies, "study", "target")

    def _give_each_gpu_cores(self, rule: Any) -> None:
        if rule.resources["_cores"].is_evaluable():
            return
        threads = rule.resources["_cores"].value

        def cores(wildcards: Wildcards) -> int:
            return max(threads, self.attempts.gpus(wildcards) * min(threads, CORES_FOR_EACH_GPU))

        rule.resources["_cores"] = Resource("_cores", cores)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Stands in for Snakemake's lock, which spans all that a real run does."""
        workflow, persistence = self.workflow, self.workflow.persistence
        self.tasks = tasks_of(workflow)
        if file := os.environ.get(AGENDA_VARIABLE):
            write_json(Path(file), asdict(agenda_of(workflow, self.tasks)))
            raise SystemExit(0)
        inputs, outputs = set(persistence.all_inputfiles()), set(persistence.all_outputfiles())
        files = (inputs, outputs) if workflow.execution_settings.lock else (set(), set())
        with ExitStack() as stack:
            try:
                refuse_weeks_on_a_cpu(self.plan.experiment, list(self.tasks.values()))
                claim = stack.enter_context(claimed(*files))
            except UserError as error:
                stop(error)
            self.records.record_older_outputs()
            # Every rule's command starts with `exec`, so the shell's id is the step's.
            shell.prefix(f"set -euo pipefail; : > {shlex.quote(str(claim.steps))}/$$;")
            snakemake.workflow.JobScheduler = partial(
                Scheduler,
                tasks=self.tasks,
                records=self.records,
                attempts=self.attempts,
                claim=claim,
            )
            for watcher in WATCHERS:
                watcher(agenda_of(workflow, self.tasks), self.plan.experiment)
            succeeded = False
            try:
                yield
                succeeded = True
            finally:
                self.records.digests.save()
                self.conclude(succeeded)
