"""What the Snakefile calls. This is the only module that reads Snakemake's `workflow`.

Snakemake schedules, and the plan decides what has to run. So a rule's only output is an empty
stamp in its job's folder, which Snakemake may delete, and every input is `ancient`.
"""

import atexit
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, TextIO

import psutil

from minrisk.config import paths
from minrisk.errors import UserError, describe
from minrisk.jobs import needs
from minrisk.jobs.plan import Job, Plan
from minrisk.jobs.stored import StoredJob
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration import last_words
from minrisk.orchestration.costly import refuse_weeks_on_a_cpu
from minrisk.orchestration.fork_server import start_servers
from minrisk.orchestration.session import Session
from minrisk.orchestration.tasks import AGENDA_VARIABLE, WATCHERS, Agenda, Task
from minrisk.planning.experiment import RULES, load_experiment
from minrisk.planning.layers import lay_over_shipped, own_config
from minrisk.slurm.retries import MOST_GROWTH
from minrisk.storage import remove, write_json
from minrisk.trial_results import TRIAL_VARIABLE

Wildcards = Any  # Snakemake's, with one attribute a wildcard
STAMPS = ".done"
DEFAULT_STUDY = "thesis"


def stop(error: UserError | OSError) -> NoReturn:
    """Leave Snakemake with one line. An exception would be dressed in a traceback."""
    print(describe(error), file=sys.stderr, flush=True)
    raise SystemExit(1)


@contextmanager
def _stopping_on_errors() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        stop(error)


def done(rule: str) -> str:
    """A rule's output. `name` is there for people: it tells whose job this is."""
    return f"{paths.STORE}/{rule}/{{job}}/{STAMPS}/{{name}}"


def step(module: str, rule: str = "") -> str:
    """A rule's command. The step reads its request from the job's folder."""
    folder = shlex.quote(f"{paths.STORE}/{rule or module}/")
    python = shlex.quote(sys.executable)
    return f"exec {python} -m minrisk.forked minrisk.steps.{module} --job {folder}{{wildcards.job}}"


def _stamp(job: Job) -> Path:
    names = (f"{key}-{x}" if key in ("seed", "shard") else x for key, x in job.names.items())
    return job.folder.folder / STAMPS / "+".join(names)[:200]


def _set_stamps(jobs: Iterable[Job]) -> None:
    for job in jobs:
        if not job.finished:
            remove(job.folder.folder / STAMPS)
        elif not _stamp(job).exists():
            _stamp(job).parent.mkdir(exist_ok=True)
            _stamp(job).touch()


def _cluster_cores() -> int | None:
    try:
        counts = subprocess.check_output(["sinfo", "--noheader", "--format=%C"], timeout=30)
        return int(counts.split(b"/")[-1])
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


class Pipeline:
    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self.workflow, self._checkpoints, self._interrupted = workflow, checkpoints, False
        self._session: Session | None = None
        self._begun: Agenda | None = None
        given = workflow.config_settings  # its own reader is of YAML 1.1, and names no line
        self._layers = {
            "configfiles": list(map(str, given.configfiles)),
            "config": dict(given.config),
        }
        self.studies: list[str] = []
        self.runs: list[str] = []
        self.default_targets: list[str] = []
        if workflow.is_main_process:  # a job on a node goes by its request alone
            with _stopping_on_errors():
                own = own_config(map(Path, given.configfiles), given.config)
                self.experiment = load_experiment(lay_over_shipped(own))
            self.studies = list(self.experiment.config.studies)
            self.runs = [
                x for x in self.experiment.registry.runs if x not in (*self.studies, *RULES)
            ]
            self.default_targets = list(own.get("studies") or [DEFAULT_STUDY])

    @cached_property
    def _plan(self) -> Plan:
        """Of the command's targets. Snakemake knows those only once it has read the Snakefile."""
        workflow, asked = self.workflow, self.workflow.dag_settings
        named = [*(asked.targets or ["all"]), *asked.forcerun, *asked.until]
        named += self.default_targets * ("all" in named)
        forced = [*asked.forcerun, *(asked.targets if asked.forcetargets else ())]
        forced += RULES * asked.forceall
        targets = sorted(set(map(_as_target, named)) - set(RULES))
        is_real = workflow.executor_plugin and not (workflow.dryrun or workflow.touch)
        with _stopping_on_errors():
            plan = plan_targets(self.experiment, targets, set(map(_as_target, forced)))
            if is_real and AGENDA_VARIABLE not in os.environ:
                self._open_session(plan)
        return plan

    def _open_session(self, plan: Plan) -> None:
        """Now, since Snakemake calls no handler if it finds nothing to do."""
        self._session = Session(plan, self._layers)
        atexit.register(self._say_last_words)
        _set_stamps(plan.jobs.values())

    def _job(self, wildcards: Wildcards) -> Job:
        return self._plan.jobs[wildcards.job.partition(".")[0]]

    @staticmethod
    def _stamps(jobs: list[Job]) -> list[str]:
        """A dry run makes no stamp for a finished job that lacks one."""
        return [str(_stamp(job)) for job in jobs if not job.finished or _stamp(job).exists()]

    # The rules' functions

    def inputs(self, wildcards: Wildcards) -> list[str]:
        if not self.workflow.is_main_process:
            return []
        return self._stamps(self._job(wildcards).needs)

    def target(self, name: str) -> Callable[[Wildcards], list[str]]:
        """The inputs of the rule of a study or a run."""
        return lambda wildcards: self._stamps(self._last_jobs(name))

    def _last_jobs(self, target: str) -> list[Job]:
        """With `seeds: auto`, Snakemake asks again once the study's table is there."""
        jobs = self._plan.targets.get(target, [])
        table = next((job for job in jobs if job.rule == "table" and not job.finished), None)
        if table is None or len(self.experiment.designs[table.names["study"]].looks) == 1:
            return jobs
        self._checkpoints.table.get(job=table.folder.folder.name, name=_stamp(table).name)
        if not (self._session and self._begun and table.folder.finished):
            return jobs
        with _stopping_on_errors():
            _set_stamps(self._session.add_seeds(self._begun.task_for))
        return self._last_jobs(target)

    def published(self, wildcards: Wildcards) -> list[str]:
        return self.target(_as_target(wildcards.path))(wildcards)

    def _request(self, rule: str, wildcards: Wildcards) -> Any:
        if self.workflow.is_main_process:
            return self._job(wildcards).request
        return StoredJob.load(paths.STORE / rule / wildcards.job).request

    def setting(self, rule: str, name: str) -> Callable[[Wildcards], int]:
        """A training job's `gpus` or `nodes`."""
        return lambda wildcards: getattr(self._request(rule, wildcards).settings, name)

    def _sized(self, usual: int, size: Callable[[Job, bool], int], wildcards: Wildcards) -> int:
        """Only for a cluster is a model's config.json fetched ahead."""
        if not self.workflow.is_main_process or (job := self._job(wildcards)).finished:
            return usual
        with _stopping_on_errors():
            return size(job, not self.workflow.local_exec)

    def _has_gpu(self, rule: str) -> bool:
        """Unless the profile takes it away."""
        return self.workflow.resource_settings.overwrite_resources.get(rule, {}).get("gpu") != 0

    def memory(self, usual: int) -> Callable[[Wildcards, int], int]:
        """It is more for a large model, and grows with each attempt."""

        def size(job: Job, may_download: bool) -> int:
            return needs.megabytes(job, usual, self._has_gpu(job.rule), may_download)

        return lambda wildcards, attempt: (
            self._sized(usual, size, wildcards) * min(attempt, MOST_GROWTH)
        )

    def minutes(self, usual: int) -> Callable[[Wildcards], int]:
        """Of a search, which cannot go on in another job."""
        return lambda wildcards: self._sized(
            usual, lambda job, may_download: needs.minutes(job, usual, may_download), wildcards
        )

    def seconds_to_save(self, wildcards: Wildcards) -> int:
        return self._sized(0, needs.seconds_to_save, wildcards)

    def gpus_to_score(self, wildcards: Wildcards) -> int:
        return self._sized(0, lambda job, _: int(needs.runs_comet(job)), wildcards)

    def split_threads(self, wildcards: Wildcards) -> int:
        """Only the training text is large enough to share out, and `valid` may be cut from it."""
        return 8 if wildcards.name.endswith(("+train", "+valid")) else 1

    # The handlers

    def _task(self, scheduled: Any) -> Task:
        job = self._job(scheduled.wildcards)
        local, resources = self.workflow.local_exec or scheduled.is_local, scheduled.resources
        set_by_user = self.workflow.resource_settings.overwrite_resources.get(job.rule, {})
        limited = not local or any(name.startswith("mem") for name in set_by_user.keys())  # noqa: SIM118
        megabytes, minutes = resources.get("mem_mb"), resources.get("runtime")
        return Task(
            job,
            scheduled.threads,
            megabytes if limited and isinstance(megabytes, int) else None,
            minutes if not local and isinstance(minutes, int) else None,
            local,
        )

    def _agenda(self) -> Agenda:
        scheduled = (x for x in self.workflow.dag.needrun_jobs() if x.output)
        tasks = {task.job: task for task in map(self._task, scheduled)}
        ordered = [tasks[job] for job in self._plan.jobs.values() if job in tasks]
        limits = self.workflow.resource_settings
        if self.workflow.local_exec:
            return Agenda(ordered, limits.cores)
        return Agenda(ordered, _cluster_cores(), limits.nodes)

    def start(self) -> None:
        if not self.workflow.is_main_process:
            return
        agenda = self._agenda()
        if file := os.environ.get(AGENDA_VARIABLE):
            limits = {
                task.job.folder.fingerprint: [
                    task.threads,
                    task.megabytes,
                    task.minutes,
                    task.local,
                ]
                for task in agenda.tasks
            }
            write_json(Path(file), {"limits": limits, "cores": agenda.cores, "slots": agenda.slots})
            raise SystemExit(0)
        if self._session is None:
            return
        with _stopping_on_errors():
            refuse_weeks_on_a_cpu(self.experiment, agenda.tasks)
            self._session.begin(agenda.tasks)
        self._begun = agenda
        if not agenda.remote and TRIAL_VARIABLE not in os.environ:  # that measures whole jobs
            start_servers(task.threads for task in agenda.tasks)
        signal.signal(signal.SIGINT, self._interrupt)
        for watcher in WATCHERS:
            watcher(agenda)

    def _interrupt(self, *_: object) -> None:
        """Ctrl-C in a terminal reaches the local steps too. A signal from elsewhere does not."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second would leave jobs running
        self._interrupted = True
        for task in self._session.tasks if self._session else ():
            task.state = task.state if task.is_over else "stopped"
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if any("minrisk.steps." in word for word in child.cmdline()):
                    child.terminate()
        raise KeyboardInterrupt

    def end(self) -> None:
        if self._session:
            with _stopping_on_errors():
                self._session.close()

    def _say_last_words(self) -> None:
        """As the process ends, since Snakemake has more to say after any handler."""
        assert self._session is not None
        tasks, asked = self._session.tasks, self.workflow.dag_settings
        text: str = last_words.causes(tasks)
        stream: TextIO = sys.stderr
        if self._interrupted:
            text = "" if TRIAL_VARIABLE in os.environ else last_words.what_was_saved(tasks)
        elif not text:
            in_part = asked.until or asked.omit_from
            jobs = [x.job for x in tasks] if in_part else list(self._plan.jobs.values())
            text, stream = last_words.tables(jobs), sys.stdout
        for line in self._session.warnings:
            print(f"minrisk: WARNING: {line}", file=sys.stderr, flush=True)
        if text:
            print(text, file=stream, flush=True)


def _as_target(name: object) -> str:
    """A path as the plan has it, however it was typed."""
    return os.path.relpath(str(name)) if os.sep in str(name) else str(name)
