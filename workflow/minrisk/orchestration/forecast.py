"""How long a run's remaining jobs will take."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minrisk.config import paths
from minrisk.errors import UserError
from minrisk.orchestration.notes import read_note
from minrisk.orchestration.tasks import Agenda, Task
from minrisk.planning.experiment import Experiment
from minrisk.storage import read_json

# `minrisk doctor` leaves its seconds for each job here, by the job's output.
ESTIMATES = Path(".snakemake/estimates.json")

# Without them the first guess is a tiny model on a CPU. What counts is how the guesses relate
# to each other, since the jobs that have run correct them.
SECONDS_FOR_A_JOB = 5.0
SECONDS_FOR_A_TOKEN = 1e-4
TOKENS_IN_A_SENTENCE = 25


class Pace(NamedTuple):
    """A training job's seconds, at the speed that it has shown."""

    whole: float
    left: float


def wall_seconds(agenda: Agenda, seconds: Mapping[str, float]) -> float:
    """The longest chain of jobs, or their sum shared among the cores or slots if that is more."""
    ready: dict[str, float] = {}
    for task in agenda.tasks:
        start = max((ready.get(file, 0.0) for file in task.inputs), default=0.0)
        ready |= dict.fromkeys(task.outputs, start + seconds.get(task.output, 0.0))
    bounds = [max(ready.values(), default=0.0)]
    if cores := agenda.cores:
        shares = ((task, 1 / max(cores // max(task.threads, 1), 1)) for task in agenda.tasks)
        bounds.append(sum(seconds.get(task.output, 0.0) * share for task, share in shares))
    if agenda.slots:
        bounds.append(sum(seconds.values()) / agenda.slots)
    return max(bounds)


class Forecast:
    """Guesses each job's time, and corrects the guess by like jobs that have run or are running."""

    def __init__(self, agenda: Agenda, experiment: Experiment) -> None:
        self.agenda, self.experiment = agenda, experiment
        self._estimates: dict[str, float] = read_note(ESTIMATES)
        self._guesses = dict(self._estimates)

    def _guess(self, task: Task) -> float:
        if task.output not in self._guesses and task.trains:
            with suppress(OSError, UserError):  # an epoch's size is not known yet
                self._guesses[task.output] = self._guess_training(task.wildcards["run"])
        return self._guesses.get(task.output, SECONDS_FOR_A_JOB)

    def _guess_training(self, name: str) -> float:
        run = self.experiment.runs[name]
        if run.match_compute:
            return self._guess_training(run.match_compute)
        if run.epochs:
            split = Path(paths.binary(self.experiment.data_of(name), "train"))
            tokens = run.epochs * read_json(split / "binary.json")["target"]["tokens"]
        else:
            batch = run.batch_tokens or (run.batch_sentences or 0) * TOKENS_IN_A_SENTENCE
            tokens = (run.steps or 0) * run.accumulate * batch
        passes = 1 + getattr(run.objective, "samples", 0) / 2
        return SECONDS_FOR_A_JOB + SECONDS_FOR_A_TOKEN * tokens * passes

    def _kinds(self, task: Task) -> list[str]:
        """From the narrowest to the widest."""
        if not task.trains:
            return [task.rule]
        run = self.experiment.runs[task.wildcards["run"]]
        return [f"{run.dataset} {run.objective.kind}", "training"]

    def seconds_left(self, paces: Mapping[str, Pace]) -> float | None:
        """`paces` holds the training jobs that have taken steps, by their outputs.

        None until a training job has shown the machine's speed, unless `doctor` has measured it.
        """
        real, guessed = defaultdict[str, float](float), defaultdict[str, float](float)
        for task in self.agenda.tasks:
            known = task.seconds if task.state == "done" and not task.trains else 0.0
            if seconds := paces[task.output].whole if task.output in paces else known:
                for kind in self._kinds(task):
                    real[kind] += seconds
                    guessed[kind] += self._guess(task)
        left = {}
        for task in self.agenda.tasks:
            if task.state not in ("waiting", "running"):
                continue
            timed = next((kind for kind in self._kinds(task) if kind in real), None)
            if task.output in paces:
                left[task.output] = paces[task.output].left
            elif timed is None and task.trains and task.output not in self._estimates:
                return None
            else:
                whole = self._guess(task) * (real[timed] / guessed[timed] if timed else 1)
                left[task.output] = max(whole - task.seconds, 1.0)
        return wall_seconds(self.agenda, left)
