"""How long a run's remaining jobs will take."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from minrisk.jobs.plan import Job
from minrisk.jobs.training import TrainRequest
from minrisk.orchestration.tasks import Agenda, Task
from minrisk.storage import read_note

# `minrisk doctor` leaves its seconds for each job here, by the job's fingerprint.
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


def wall_seconds(agenda: Agenda, seconds: Mapping[Task, float]) -> float:
    """The longest chain of jobs, or their sum shared among the cores or slots if that is more."""
    ready: dict[Job, float] = {}
    for task in agenda.tasks:
        start = max((ready.get(need, 0.0) for need in task.job.needs), default=0.0)
        ready[task.job] = start + seconds.get(task, 0.0)
    bounds = [max(ready.values(), default=0.0)]
    if cores := agenda.cores:
        bounds.append(sum(x / max(cores // max(task.threads, 1), 1) for task, x in seconds.items()))
    if agenda.slots:
        bounds.append(sum(seconds.values()) / agenda.slots)
    return max(bounds)


def _first_guess(job: Job) -> float:
    if not isinstance(request := job.request, TrainRequest):
        return SECONDS_FOR_A_JOB
    if request.match:
        return _first_guess(job.maker_of(request.match))
    run = request.settings
    batch = run.batch_tokens or (run.batch_sentences or 0) * TOKENS_IN_A_SENTENCE
    tokens = (run.steps or 0) * run.accumulate * batch
    if run.epochs:  # an epoch's size is known once the text is binarised
        split = read_note(request.reads[str(request.train)] / "binary.json")
        tokens = run.epochs * split.get("source", {}).get("tokens", 0)
    passes = 1 + getattr(run.objective, "samples", 0) / 2
    return SECONDS_FOR_A_JOB + SECONDS_FOR_A_TOKEN * tokens * passes


def _kinds(job: Job) -> list[str]:
    """From the narrowest to the widest."""
    if not isinstance(request := job.request, TrainRequest):
        return [job.rule]
    return [f"{request.train} {request.settings.objective.kind}", "training"]


class Forecast:
    """Guesses each job's time, and corrects the guess by like jobs that have run or are running."""

    def __init__(self, agenda: Agenda) -> None:
        self.agenda = agenda
        self._estimates: dict[str, float] = read_note(ESTIMATES)

    def _guess(self, job: Job) -> float:
        return self._estimates.get(job.folder.fingerprint) or _first_guess(job)

    def seconds_left(self, paces: Mapping[Task, Pace]) -> float | None:
        """`paces` holds the training jobs that have taken steps.

        None until a training job has shown the machine's speed, unless `doctor` has measured it.
        """
        real, guessed = defaultdict[str, float](float), defaultdict[str, float](float)
        for task in self.agenda.tasks:
            known = task.seconds if task.state == "done" and not task.job.trains else 0.0
            if seconds := paces[task].whole if task in paces else known:
                for kind in _kinds(task.job):
                    real[kind] += seconds
                    guessed[kind] += self._guess(task.job)
        left = {}
        for task in (x for x in self.agenda.tasks if x.state in ("waiting", "queued", "running")):
            job = task.job
            timed = next((kind for kind in _kinds(job) if kind in real), None)
            if task in paces:
                left[task] = paces[task].left
            elif timed is None and job.trains and job.folder.fingerprint not in self._estimates:
                return None
            else:
                whole = self._guess(job) * (real[timed] / guessed[timed] if timed else 1)
                left[task] = max(whole - task.seconds, 1.0)
        return wall_seconds(self.agenda, left)
