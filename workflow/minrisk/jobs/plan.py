"""The jobs that some targets need, each with its folder in the store."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from minrisk.config import paths
from minrisk.config.datasets import TEST_PREFIX, split_label
from minrisk.config.decoding import Decoding
from minrisk.jobs.request import Request
from minrisk.planning.experiment import Experiment
from minrisk.storage import read_json, write_json
from minrisk.store.folders import LOG, REQUEST, USAGE, JobFolder, job_folders
from minrisk.store.publishing import Place
from minrisk.trial_results import TRIAL_VARIABLE

TRAINING_RULES = ("pretrain", "finetune")


@dataclass(eq=False)
class Job:
    request: Request
    names: dict[str, str]  # the first that the config has for it: its run and seed, for example
    folder: JobFolder
    needs: list["Job"]
    redo: bool = False  # it runs even if the store has a result for its key
    inherits: Path | None = None  # its result, from before there was a store
    finished: bool = False  # as it was planned
    places: dict[Path, Place] = field(default_factory=dict)

    @property
    def rule(self) -> str:
        return self.request.rule

    @property
    def trains(self) -> bool:
        return self.rule in TRAINING_RULES

    @property
    def output(self) -> Path:
        """Where its result is published, under its first name."""
        return next(iter(self.places))

    @property
    def label(self) -> str:
        """Such as `decode demo-mrt, seed 1, news`."""
        words = []
        for name, value in self.names.items():
            if name == "split" and value.startswith(TEST_PREFIX):
                value = split_label(value)
            words.append(f"{name} {value}" if name in ("seed", "shard") else value)
        return f"{self.rule} {', '.join(words)}"

    def maker_of(self, file: Path) -> "Job":
        """The job whose result is this input of the request."""
        return next(need for need in self.needs if file in need.places)

    def write_request(self) -> None:
        """For the step to read. So a job in a queue does not change when the config does."""
        request = self.request.model_dump(mode="json", exclude={"output", "threads"})
        about = {"step": self.request.step, "label": self.label, "redo": self.redo}
        write_json(self.folder.folder / REQUEST, about | {"request": request})


def _log_places(rule: str, names: dict[str, str]) -> list[Place]:
    parts = (f"{key}-{x}" if key in ("seed", "shard") else x for key, x in names.items())
    log = Path(paths.log(rule, *parts))
    return [Place(log, LOG, live=True), Place(paths.usage(log), USAGE)]


class Plan:
    """`forced` holds rules and fingerprints. `find_earlier` gives a request's earlier result."""

    def __init__(
        self,
        experiment: Experiment,
        forced: Collection[str],
        find_earlier: Callable[[Request, "Plan"], Path | None],
    ) -> None:
        self.experiment, self.registry = experiment, experiment.registry
        self._forced, self._find_earlier = forced, find_earlier
        self.jobs: dict[str, Job] = {}  # by fingerprint, each after those that it needs
        self.makers: dict[Path, Job] = {}  # by published path
        self.targets: dict[str, list[Job]] = {}
        self.usage: dict[Path, Path] = {}  # where the time and memory of each result's job are
        asked = (
            read_json(Path(os.environ[TRIAL_VARIABLE])) if TRIAL_VARIABLE in os.environ else None
        )
        self.trials: dict[str, list[Decoding]] | None = asked

    def add(self, request: Request, names: dict[str, object], *places: Place | str) -> Path:
        """Plan a job, unless an equal one is planned. Returns the first of its published paths.

        A plain path among `places` is that of the request's output in the same position.
        """
        request = self.with_reads(request)
        named = {key: str(value) for key, value in names.items()}
        fingerprint = request.fingerprint()
        if fingerprint not in self.jobs:
            self.jobs[fingerprint] = self._new_job(request, fingerprint, named)
        job = self.jobs[fingerprint]
        own = [
            place if isinstance(place, Place) else Place(Path(place), request.output_names[number])
            for number, place in enumerate(places)
        ]
        log, usage = _log_places(request.rule, named)
        for place in [*own, log, usage]:
            job.places[place.path], self.makers[place.path] = place, job
        self.usage[own[0].path] = usage.path
        return own[0].path

    def withdraw(self, path: Path) -> None:
        """The job that would publish this path, if one would, publishes nothing."""
        if job := self.makers.get(path):
            job.places.clear()

    def with_reads(self, request: Request) -> Request:
        made = ((file, self.makers[file]) for file in request.files() if file in self.makers)
        reads = {str(file): job.folder.folder / job.places[file].name for file, job in made}
        allow_cpu = self.experiment.config.allow_cpu
        return request.model_copy(update={"reads": reads, "allow_cpu": allow_cpu})

    def _new_job(self, request: Request, fingerprint: str, names: dict[str, str]) -> Job:
        needs = list(dict.fromkeys(self.makers[Path(place)] for place in request.reads))
        takes = [x for x in job_folders(request.rule, fingerprint) if x.key]
        fresh = JobFolder.named(request.rule, fingerprint, takes[-1].take + 1 if takes else 1)
        job = Job(request, names, fresh, needs)
        # Training follows a forced job only if that job's result comes out different.
        follows = not job.trains and any(need.redo for need in needs)
        job.redo = follows or request.rule in self._forced or fingerprint in self._forced
        if job.redo or not all(need.finished for need in needs):
            return job
        if takes and not any(need.inherits for need in needs):
            key = request.key()
            same = [take for take in takes if take.key == key and not take.is_damaged]
            useful = [x for x in same if x.finished or x.has_checkpoints or x.is_claimed()]
            job.folder = (useful or same or [fresh])[-1]
        elif not takes:
            job.inherits = self._find_earlier(request, self)
        job.finished = job.folder.finished or job.inherits is not None
        return job
