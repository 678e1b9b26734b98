"""What happens before the jobs, and what is said after them."""

import atexit
import os
import sys
from pathlib import Path
from typing import Any, TextIO

from minrisk.config import paths
from minrisk.orchestration.attempts import Attempts
from minrisk.orchestration.engine.session import Session
from minrisk.orchestration.plan import Plan
from minrisk.orchestration.tasks import Task, listed_runs
from minrisk.storage import write_json
from minrisk.trial_results import TRIAL_VARIABLE


def _say_last(text: str, stream: TextIO) -> None:
    """Snakemake has more to say after any hook, so this waits for the process's end."""
    atexit.register(print, text, file=stream, flush=True)


def _what_was_saved(tasks: list[Task]) -> str:
    planned = [task for task in tasks if task.state != "kept"]
    done = sum(task.state == "done" for task in planned)
    lines = [f"Interrupted. Saved: the results of {done} of {len(planned)} jobs."]
    for task in planned:
        if task.trains and task.state != "done" and any(task.run_state().checkpoints.glob("*")):
            status = task.status()
            if step := status.get("saved", status.get("first_step")):
                lines.append(f"{task.label}: saved step {step} of {status['steps']}.")
    return "\n".join([*lines, "The same command goes on from there."])


class Hooks:
    def __init__(self, plan: Plan, workflow: Any) -> None:
        self.plan, self.workflow = plan, workflow
        self.attempts = Attempts(lambda wildcards: plan.run(wildcards).gpus)
        self.session = Session(plan, workflow, self.attempts, self._conclude)

    @property
    def _tasks(self) -> list[Task]:
        return list(self.session.tasks.values())

    @property
    def _studies(self) -> list[str]:
        return [task.wildcards["study"] for task in self._tasks if task.rule == "table"]

    def start(self) -> None:
        self._discard_checkpoints(also_forced=True)
        for study in self._studies:
            write_json(Path(paths.study_runs(study)), listed_runs(self.plan.experiment, study))

    def succeed(self) -> None:
        self._discard_checkpoints(also_forced=False)

    def _conclude(self, succeeded: bool) -> None:
        causes = dict.fromkeys(task.cause for task in self._tasks if task.cause)
        if succeeded and self._studies:
            _say_last("\n".join(map(self._table, self._studies)), sys.stdout)
        elif any(task.state == "stopped" for task in self._tasks):
            if TRIAL_VARIABLE not in os.environ:  # a rehearsal keeps nothing
                _say_last(_what_was_saved(self._tasks), sys.stderr)
        elif causes:
            _say_last("\n".join(causes), sys.stderr)

    def _table(self, study: str) -> str:
        table = Path(self.plan.table(study)).with_suffix(".md")
        text = table.read_text(encoding="utf-8") if table.exists() else ""
        return f"\n{text}\nSaved in {table.parent}, with report.html"

    def _discard_checkpoints(self, also_forced: bool) -> None:
        """Checkpoints go once their model is on record, or when their rule is forced.

        The job cannot do this itself: were it killed just after, all its work would be lost.
        """
        settings, persistence = self.workflow.dag_settings, self.workflow.persistence
        named = {str(name) for name in settings.forcerun}
        if settings.forcetargets:
            named |= {str(target) for target in settings.targets}
        for job, task in self.session.tasks.items():
            if not task.trains:
                continue
            state = task.run_state()
            forced = settings.forceall or named & {task.rule, str(state.model)}
            incomplete = any(self.workflow.async_run(persistence.incomplete(job)))
            recorded = not incomplete and not self.session.records.is_unfinished(job)
            if (also_forced and forced) or (state.model.exists() and recorded):
                state.discard_checkpoints()
