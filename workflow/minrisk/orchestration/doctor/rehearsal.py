"""Runs a study's own workflow into a scratch folder, with trials in place of training.

So each trial runs where its job would, with the same resources, and `results` stays as it is.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from minrisk.config import paths
from minrisk.errors import ERROR_PREFIX, UserError
from minrisk.jobs.plan import Job, Plan
from minrisk.jobs.takeover import RECORDS
from minrisk.orchestration.doctor.kinds import decodings_to_time, representatives
from minrisk.orchestration.tasks import AGENDA_VARIABLE, Agenda, Task
from minrisk.planning.experiment import Experiment
from minrisk.storage import link_tree, read_json, remove, write_json
from minrisk.store.publishing import EARLIER
from minrisk.trial_results import TRIAL_FILE, TRIAL_VARIABLE, Trial

SCRATCH = Path(".snakemake/doctor")
RUN = [sys.executable, "-m", "minrisk", "run"]


def _preparation(jobs: list[Job]) -> list[Job]:
    """The jobs that wait for no training."""
    later: set[Job] = set()
    for job in jobs:
        if job.trains or job.rule == "table" or later.intersection(job.needs):
            later.add(job)
    return [job for job in jobs if job not in later]


class Rehearsal:
    def __init__(self, study: str, configfiles: list[Path], options: list[str]) -> None:
        """`options` are Snakemake's."""
        self.study, self.configfiles, self.options = study, configfiles, options
        self.folder = SCRATCH / study
        self.results = self.folder / "results"

    @contextmanager
    def staged(self) -> Iterator[None]:
        """The scratch folder is there within this block. It stays after a failure, for its logs."""
        SCRATCH.mkdir(parents=True, exist_ok=True)
        lock = FileLock(SCRATCH / f"{self.study}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"another `minrisk doctor {self.study}` is running here.") from None
        try:
            remove(self.folder)
            self.folder.mkdir()
            yield
            remove(self.folder)
        finally:
            lock.release()

    def in_scratch(self, path: str | Path) -> Path:
        return self.results / Path(path).relative_to(paths.RESULTS)

    def _command(self, targets: list[str], *configfiles: Path) -> list[str]:
        files = list(map(str, [*self.configfiles, *configfiles]))
        return [*RUN, *targets, *(["--configfile", *files] if files else []), *self.options]

    def _environment(self, variable: str, file: Path) -> dict[str, str]:
        return {**os.environ, "MINRISK_RESULTS": str(self.results), variable: str(file)}

    def agenda(self, plan: Plan) -> Agenda:
        """The plan's jobs, with the threads, memory and time that Snakemake would give them."""
        file, command = self.folder / "agenda.json", self._command([self.study])
        variables = self._environment(AGENDA_VARIABLE, file)
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if not file.exists():
            raise UserError(done.stderr.strip().removeprefix(ERROR_PREFIX) or done.stdout.strip())
        written = read_json(file)
        tasks = [Task(job, *written["limits"].get(name, ())) for name, job in plan.jobs.items()]
        for task in tasks:
            task.state = "done" if task.job.finished else "waiting"
        return Agenda(tasks, written["cores"], written["slots"])

    def _copy_finished(self, jobs: list[Job]) -> None:
        """What `results` holds already need not be fetched or prepared again."""
        for job in (job for job in jobs if job.folder.finished):
            link_tree(job.folder.folder, self.in_scratch(job.folder.folder))
        if any(job.inherits for job in jobs):
            earlier = EARLIER if EARLIER.exists() else Path(paths.RESULTS)
            for name in (RECORDS, "downloads", "pretrained", "data"):
                if (earlier / name).exists():
                    link_tree(earlier / name, self.in_scratch(EARLIER / name))

    def perform(self, experiment: Experiment, jobs: list[Job]) -> bool:
        """Returns whether all went well. If not, the cause has been printed."""
        self._copy_finished(prepared := _preparation(jobs))
        tried = [job.output for job in representatives(jobs).values()]
        made = [
            x
            for job in prepared
            for x, place in job.places.items()
            if place.name in job.request.output_names
        ]
        targets = [str(self.in_scratch(path)) for path in made + tried]

        request, config = self.folder / "request.json", self.folder / "config.json"
        asked = decodings_to_time(jobs)
        write_json(request, {run: [x.model_dump(mode="json") for x in asked[run]] for run in asked})
        # An untrained model has no use for back-translation, which would take as long as ever.
        mixed = [name for name, dataset in experiment.datasets.items() if dataset.monolingual]
        config.write_text(json.dumps({"datasets": {x: {"monolingual": None} for x in mixed}}))
        command = [*self._command(targets, config), "--retries=0", "--drop-metadata"]
        return _wait_for(command, self._environment(TRIAL_VARIABLE, request)) == 0

    def trial(self, job: Job) -> Trial:
        return Trial(**read_json(self.in_scratch(job.output).with_name(TRIAL_FILE)))


def _wait_for(command: list[str], environment: Mapping[str, str]) -> int:
    """Ctrl-C is passed on, and the command gets the time to cancel its jobs."""
    with subprocess.Popen(command, env=environment) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            time.sleep(1)  # a terminal's Ctrl-C has reached it already
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
