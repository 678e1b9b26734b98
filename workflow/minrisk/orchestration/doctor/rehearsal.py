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
from minrisk.orchestration.doctor.kinds import decodings_to_time, representatives
from minrisk.orchestration.tasks import AGENDA_VARIABLE, Agenda, Task
from minrisk.planning.experiment import Experiment
from minrisk.storage import read_json, remove, write_json
from minrisk.trial_results import TRIAL_FILE, TRIAL_VARIABLE, Trial

SCRATCH = Path(".snakemake/doctor")
RUN = [sys.executable, "-m", "minrisk", "run"]


def _preparation(tasks: list[Task]) -> list[Task]:
    """The jobs that wait for no training."""
    later: set[str] = set()
    for task in tasks:
        if task.trains or task.rule == "table" or later.intersection(task.inputs):
            later.update(task.outputs)
    return [task for task in tasks if task.output not in later]


class Rehearsal:
    def __init__(self, study: str, configfiles: list[Path], options: list[str]) -> None:
        """`options` are Snakemake's."""
        self.study, self.configfiles, self.options = study, configfiles, options
        self.folder = SCRATCH / study
        self.results = self.folder / "results"

    @contextmanager
    def staged(self) -> Iterator[None]:
        """The scratch folder is there within this block. Only its logs stay."""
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
        finally:
            logs = self.results / "logs"
            for entry in {*self.folder.glob("*"), *self.results.glob("*")} - {self.results, logs}:
                remove(entry)
            lock.release()

    def in_scratch(self, path: str | Path) -> Path:
        return self.results / Path(path).relative_to(paths.RESULTS)

    def _command(self, targets: list[str], *configfiles: Path) -> list[str]:
        files = list(map(str, [*self.configfiles, *configfiles]))
        return [*RUN, *targets, *(["--configfile", *files] if files else []), *self.options]

    def agenda(self) -> Agenda:
        """The study's real jobs, as Snakemake would run them."""
        file = self.folder / "agenda.json"
        variables = os.environ | {AGENDA_VARIABLE: str(file)}
        command = self._command([self.study])
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if not file.exists():
            raise UserError(done.stderr.strip().removeprefix(ERROR_PREFIX) or done.stdout.strip())
        written = read_json(file)
        return Agenda(**written | {"tasks": [Task(**task) for task in written["tasks"]]})

    def perform(self, experiment: Experiment, tasks: list[Task]) -> bool:
        """Returns whether all went well. If not, the cause has been printed."""
        prepared = _preparation(tasks)
        for file in (x for task in prepared if task.state == "kept" for x in task.outputs):
            if Path(file).exists():
                self.in_scratch(file).parent.mkdir(parents=True, exist_ok=True)
                self.in_scratch(file).symlink_to(Path(file).resolve())
        splits = [task for task in tasks if task.rule == "binarize"]
        wanted = [*prepared, *splits, *representatives(experiment, tasks).values()]
        targets = list(dict.fromkeys(str(self.in_scratch(task.output)) for task in wanted))

        request, config = self.folder / "request.json", self.folder / "config.json"
        asked = decodings_to_time(experiment, tasks)
        write_json(request, {run: [x.model_dump(mode="json") for x in asked[run]] for run in asked})
        # An untrained model has no use for back-translation, which would take as long as ever.
        mixed = [name for name, dataset in experiment.datasets.items() if dataset.monolingual]
        config.write_text(json.dumps({"datasets": {x: {"monolingual": None} for x in mixed}}))
        command = [*self._command(targets, config), "--retries=0", "--drop-metadata"]
        variables = {"MINRISK_RESULTS": str(self.results), TRIAL_VARIABLE: str(request)}
        return _wait_for(command, variables) == 0

    def trial(self, task: Task) -> Trial:
        return Trial(**read_json(self.in_scratch(task.run_state().folder) / TRIAL_FILE))


def _wait_for(command: list[str], variables: Mapping[str, str]) -> int:
    """Ctrl-C is passed on, and the command gets the time to cancel its jobs."""
    environment = {**os.environ, **variables}
    with subprocess.Popen(command, env=environment) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            time.sleep(1)  # a terminal's Ctrl-C has reached it already
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
