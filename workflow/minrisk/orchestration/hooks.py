"""What happens around the jobs. Only this and `attempts` use Snakemake's own objects."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.errors import ERROR_PREFIX, UserError
from minrisk.orchestration.plan import Plan, Wildcards, stop
from minrisk.run_state import RunState
from minrisk.storage import write_json

TRAINING_RULES = ("pretrain", "finetune")


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return b"GPU" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout


def _state(wildcards: Wildcards) -> RunState:
    return RunState(Path(paths.run_folder(wildcards.run, wildcards.seed)))


class Hooks:
    def __init__(self, plan: Plan, workflow: Any) -> None:
        self.plan, self.workflow = plan, workflow
        self.started = time.time()
        self.planned: list[Any] = []

    def _jobs(self, *rules: str) -> list[Any]:
        return [job for job in self.workflow.dag.jobs if job.rule.name in rules]

    def start(self) -> None:
        self.planned = list(self.workflow.dag.needrun_jobs())
        self._refuse_weeks_on_a_cpu()
        self._discard_checkpoints(also_forced=True)
        for study in (job.wildcards.study for job in self._jobs("table")):
            write_json(Path(paths.study_runs(study)), self.plan.experiment.trainings(study))

    def succeed(self) -> None:
        self._discard_checkpoints(also_forced=False)
        for job in self.planned:
            if job.rule.name == "table":
                table = Path(self.plan.table(job.wildcards.study)).with_suffix(".md")
                text = table.read_text(encoding="utf-8")
                print(f"\n{text}\nSaved in {table.parent}, with report.html", flush=True)

    def fail(self) -> None:
        """Repeat the jobs' errors last, where they are seen. On a cluster they are only in logs."""
        logs = [Path(log) for job in self.planned for log in job.log]
        fresh = [log for log in logs if log.exists() and log.stat().st_mtime >= self.started]
        lines = [line for log in fresh for line in log.read_text(encoding="utf-8").splitlines()]
        for line in dict.fromkeys(line for line in lines if line.startswith(ERROR_PREFIX)):
            print(line, file=sys.stderr, flush=True)

    def _refuse_weeks_on_a_cpu(self) -> None:
        local = self.workflow.local_exec
        training = {job.wildcards.run for job in self.planned if job.rule.name in TRAINING_RULES}
        if not local or self.plan.experiment.config.allow_cpu:
            return
        for job in self._jobs("table"):
            name = job.wildcards.study
            study = self.plan.studies[name]
            if study.cost and training & set(study.runs) and not _has_gpu():
                message = (
                    f"the study '{name}' is too large for a machine without a GPU. {study.cost}\n"
                    "Here, try `demo` (minutes) or `thesis-small` (about an hour). On a cluster, "
                    "add `--profile slurm`. To go on regardless, add `--config allow_cpu=true`."
                )
                stop(UserError(message))

    def _discard_checkpoints(self, also_forced: bool) -> None:
        """Checkpoints go once Snakemake has recorded their model, or when their rule is forced.

        The job cannot do this itself: were it killed just after, all its work would be lost.
        """
        settings, persistence = self.workflow.dag_settings, self.workflow.persistence
        named = {str(name) for name in settings.forcerun}
        if settings.forcetargets:
            named |= {str(target) for target in settings.targets}
        for job in self._jobs(*TRAINING_RULES):
            state = _state(job.wildcards)
            forced = settings.forceall or named & {job.rule.name, str(state.model)}
            incomplete = any(self.workflow.async_run(persistence.incomplete(job)))
            if (also_forced and forced) or (state.model.exists() and not incomplete):
                state.discard_checkpoints()
