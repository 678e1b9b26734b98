"""Each job's time, memory and disk space, from what a rehearsal measured."""

import math
import os
from itertools import chain, islice
from pathlib import Path

from minrisk.config.base import Entry
from minrisk.config.decoding import Decoding
from minrisk.config.files import monolingual_files
from minrisk.data.binary import MANIFEST
from minrisk.data.lines import read_lines
from minrisk.jobs.evaluation import TuneDecodingRequest
from minrisk.jobs.plan import Job
from minrisk.jobs.training import BacktranslateRequest, TeacherDecodeRequest
from minrisk.orchestration.doctor.kinds import (
    TIMED_BEAMS,
    decodings_of,
    is_timed_itself,
    kind,
    network,
    representatives,
    training_of,
)
from minrisk.orchestration.doctor.rehearsal import Rehearsal
from minrisk.storage import files_in, read_json, read_note
from minrisk.store.folders import USAGE
from minrisk.trial_results import Trial, decoding_key

BEAM_SENTENCES = 300  # of `try_beams`
CHECKPOINTS_KEPT = 2
# A validation's pass for the loss, as a share of greedy search over the same sentences.
LOSS_PASS = 0.5
# A step without torch starts in about this share of the time of one with it.
LIGHT_STARTUP = 0.3


class Estimates:
    def __init__(self, jobs: list[Job], rehearsal: Rehearsal) -> None:
        self.rehearsal, self._tried = rehearsal, representatives(jobs)
        self.trials = {key: rehearsal.trial(job) for key, job in self._tried.items()}
        self._search = {
            network(job): self.trials[key].search_seconds
            for key, job in self._tried.items()
            if self.trials[key].search_seconds
        }
        self._startup = min((trial.startup_seconds for trial in self.trials.values()), default=5)

    def trial(self, job: Job) -> Trial:
        return self.trials[kind(job)]

    def seconds(self, job: Job) -> float:
        if job.trains:
            return self._training(job)
        if decodings_of(job):
            return self._startup + self._search_seconds(job)
        if isinstance(job.request, BacktranslateRequest):
            return self._startup + self._backtranslation(job, job.request)
        if usage := self.usage(job):
            return usage["seconds"] + LIGHT_STARTUP * self._startup
        return self._startup

    def _search_seconds(self, job: Job) -> float:
        request = dict(job.request)
        most = BEAM_SENTENCES if job.rule == "try_beams" else None
        if isinstance(job.request, TuneDecodingRequest):
            most = job.request.settings.sentences
        if isinstance(job.request, TeacherDecodeRequest):
            split = job.request.subwords.with_name("binary") / "train"
        else:
            split = request.get("test") or request["valid"]
        tokens = self._source_tokens(split, most)
        models = len(request["model"]) if isinstance(request["model"], list) else 1
        return models * tokens * sum(self._rate(job, x) for x in decodings_of(job))

    def usage(self, job: Job) -> dict[str, float]:
        """Of a job that has run, in the rehearsal or for real."""
        folders = (self.rehearsal.in_scratch(job.folder.folder), job.folder.folder)
        return next(filter(None, (read_note(folder / USAGE) for folder in folders)), {})

    def steps(self, job: Job) -> int:
        request = training_of(job)
        if request.match:
            return self.trial(job).steps
        if not request.settings.epochs:
            return request.settings.steps or 0
        return math.ceil(request.settings.epochs * self._steps_per_epoch(job))

    def _steps_per_epoch(self, job: Job) -> float:
        """The rehearsal leaves out synthetic pairs."""
        request = training_of(job)
        synthetic = request.synthetic_ratio if request.synthetic else 0
        return self.trial(job).steps_per_epoch * (1 + synthetic)

    def _training(self, job: Job) -> float:
        request, trial, steps = training_of(job), self.trial(job), self.steps(job)
        run = request.settings
        every = run.validation_interval(steps, self._steps_per_epoch(job))
        validations = math.ceil(steps / every) + run.is_finetuning + bool(run.average)
        rate = LOSS_PASS * self._rate(job, Decoding(beam=1))
        if run.select != "loss":
            rate += self._rate(job, Decoding(beam=run.valid_beam))
        return (
            trial.startup_seconds
            + steps * trial.step_seconds
            + validations * rate * self._source_tokens(request.valid, run.valid_sentences)
            + math.ceil(steps / run.save_every) * trial.checkpoint_seconds
        )

    def _backtranslation(self, job: Job, request: BacktranslateRequest) -> float:
        """Of one shard, taking its lines to be as long as the training text's."""
        text = request.settings.monolingual
        assert text is not None
        files = (
            self.rehearsal.in_scratch(file) if str(file) in request.reads else file
            for file in monolingual_files(request.settings)
        )
        lines = sum(1 for _ in islice(chain.from_iterable(map(read_lines, files)), text.max_lines))
        train = self._manifest(request.subwords.with_name("binary") / "train")
        tokens = lines / text.shards * train["target"]["tokens"] / train["pairs"]
        return tokens * self._rate(job, Decoding(beam=text.beam))

    def _rate(self, job: Job, decoding: Decoding) -> float:
        """Seconds to translate one source token."""
        timed = self._search[network(job)]
        if is_timed_itself(decoding):
            return timed[decoding_key(decoding)]
        narrow, wide = TIMED_BEAMS
        low, high = (timed[decoding_key(Decoding(beam=beam))] for beam in TIMED_BEAMS)
        return low + max(high - low, 0) * (decoding.beam - narrow) / (wide - narrow)

    def _manifest(self, split: Path) -> Entry:
        return read_json(self.rehearsal.in_scratch(split) / MANIFEST)

    def _source_tokens(self, split: Path, most_sentences: int | None) -> float:
        text = self._manifest(split)
        return text["source"]["tokens"] * min((most_sentences or math.inf) / text["pairs"], 1)

    def megabytes(self, job: Job) -> int | None:
        """The job's peak of the host's memory, if it was measured."""
        if not job.trains:
            return int(self.usage(job).get("host", 0)) or None
        return self.trial(job).peak_megabytes["host"] * training_of(job).settings.gpus

    def _stats(self, output: Path) -> list[os.stat_result]:
        return [file.stat() for file in files_in(self.rehearsal.in_scratch(output))]

    def disk_bytes(self, job: Job) -> int:
        """Checkpoints count, though they go when their job ends. A linked base does not."""
        tried = self._tried[kind(job)] if job.trains else job
        start = training_of(tried).init if job.trains else getattr(job.request, "model", None)
        linked = {x.st_ino for x in self._stats(start)} if isinstance(start, Path) else set()
        result = sum(x.st_size for x in self._stats(tried.output) if x.st_ino not in linked)
        return result + (CHECKPOINTS_KEPT * self.trial(job).checkpoint_bytes if job.trains else 0)
