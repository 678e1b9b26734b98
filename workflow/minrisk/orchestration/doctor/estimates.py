"""Each job's time, memory and disk space, from what a rehearsal measured."""

import math
from itertools import chain, islice
from pathlib import Path

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.config.decoding import Decoding
from minrisk.config.files import monolingual_files
from minrisk.data.binary import MANIFEST
from minrisk.data.lines import read_lines
from minrisk.orchestration.doctor.kinds import (
    TIMED_BEAMS,
    decodings_of,
    is_timed_itself,
    kind,
    network,
    representatives,
)
from minrisk.orchestration.doctor.rehearsal import Rehearsal
from minrisk.orchestration.tasks import Task
from minrisk.planning.experiment import Experiment
from minrisk.storage import read_json
from minrisk.trial_results import Trial, decoding_key

BEAM_SENTENCES = 300  # of `try_beams`
CHECKPOINTS_KEPT = 2
# A validation's pass for the loss, as a share of greedy search over the same sentences.
LOSS_PASS = 0.5
# A step without torch starts in about this share of the time of one with it.
LIGHT_STARTUP = 0.3


def folder_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


class Estimates:
    def __init__(self, experiment: Experiment, tasks: list[Task], rehearsal: Rehearsal) -> None:
        self.experiment, self.rehearsal = experiment, rehearsal
        self._tried = representatives(experiment, tasks)
        self.trials = {key: rehearsal.trial(task) for key, task in self._tried.items()}
        self._search = {
            network(experiment, task.wildcards["run"]): self.trials[key].search_seconds
            for key, task in self._tried.items()
            if self.trials[key].search_seconds
        }
        self._startup = min((trial.startup_seconds for trial in self.trials.values()), default=5)

    def trial(self, run: str) -> Trial:
        return self.trials[kind(self.experiment, run)]

    def seconds(self, task: Task) -> float:
        if task.trains:
            return self._training(task.wildcards["run"])
        match task.rule:
            case "decode" | "try_beams" | "try_styles" | "tune_decoding":
                models = sum(Path(file).name == "model" for file in task.inputs)
                return self._startup + models * self._search_seconds(task)
            case "backtranslate":
                return self._startup + self._backtranslation(task.wildcards["dataset"])
        if usage := self.usage(task):
            return usage["seconds"] + LIGHT_STARTUP * self._startup
        return self._startup

    def _search_seconds(self, task: Task) -> float:
        name = task.wildcards["run"]
        if task.rule in ("decode", "try_styles"):
            (split,) = (file for file in task.inputs if self._manifest_file(file).exists())
            tokens = self._manifest(split)["source"]["tokens"]
        else:
            sentences = self.experiment.runs[name].valid_sentences
            tokens = self._valid_tokens(
                name, BEAM_SENTENCES if task.rule == "try_beams" else sentences
            )
        return tokens * sum(self._rate(name, x) for x in decodings_of(self.experiment, task))

    def usage(self, task: Task) -> dict[str, float]:
        """Of a job that has run, in the rehearsal or for real."""
        logs = [self.rehearsal.in_scratch(task.log)] + [Path(task.log)] * (task.state == "kept")
        return next((read_json(x) for x in map(paths.usage, logs) if x.exists()), {})

    def steps(self, name: str) -> int:
        run = self.experiment.runs[name]
        if run.match_compute:
            return self.trial(name).steps
        if not run.epochs:
            return run.steps or 0
        return math.ceil(run.epochs * self._steps_per_epoch(name))

    def _steps_per_epoch(self, name: str) -> float:
        """The rehearsal leaves out synthetic pairs."""
        run = self.experiment.runs[name]
        text = None if run.init else self.experiment.datasets[str(run.dataset)].monolingual
        return self.trial(name).steps_per_epoch * (1 + text.ratio if text else 1)

    def _training(self, name: str) -> float:
        run, trial, steps = self.experiment.runs[name], self.trial(name), self.steps(name)
        every = run.validation_interval(steps, self._steps_per_epoch(name))
        validations = math.ceil(steps / every) + (run.model is None) + bool(run.average)
        rate = LOSS_PASS * self._rate(name, Decoding(beam=1))
        if run.select != "loss":
            rate += self._rate(name, Decoding(beam=run.valid_beam))
        return (
            trial.startup_seconds
            + steps * trial.step_seconds
            + validations * rate * self._valid_tokens(name, run.valid_sentences)
            + math.ceil(steps / run.save_every) * trial.checkpoint_seconds
        )

    def _backtranslation(self, name: str) -> float:
        """Of one shard, taking its lines to be as long as the training text's."""
        dataset = self.experiment.datasets[name]
        text = dataset.monolingual
        assert text is not None
        files = (
            x if x.exists() else self.rehearsal.in_scratch(x) for x in monolingual_files(dataset)
        )
        lines = sum(1 for _ in islice(chain.from_iterable(map(read_lines, files)), text.max_lines))
        train = self._manifest(paths.binary(self.experiment.data_of(text.run), "train"))
        tokens = lines / text.shards * train["source"]["tokens"] / train["pairs"]
        return tokens * self._rate(text.run, Decoding(beam=text.beam))

    def _rate(self, run: str, decoding: Decoding) -> float:
        """Seconds to translate one source token."""
        timed = self._search[network(self.experiment, run)]
        if is_timed_itself(decoding):
            return timed[decoding_key(decoding)]
        narrow, wide = TIMED_BEAMS
        low, high = (timed[decoding_key(Decoding(beam=beam))] for beam in TIMED_BEAMS)
        return low + max(high - low, 0) * (decoding.beam - narrow) / (wide - narrow)

    def _manifest_file(self, split: str) -> Path:
        return self.rehearsal.in_scratch(split) / MANIFEST

    def _manifest(self, split: str) -> Entry:
        return read_json(self._manifest_file(split))

    def _valid_tokens(self, run: str, most_sentences: int | None) -> float:
        valid = self._manifest(paths.binary(self.experiment.data_of(run), "valid"))
        return valid["source"]["tokens"] * min((most_sentences or math.inf) / valid["pairs"], 1)

    def megabytes(self, task: Task) -> int | None:
        """The job's peak of the host's memory, if it was measured."""
        if not task.trains:
            return int(self.usage(task).get("host", 0)) or None
        name = task.wildcards["run"]
        return self.trial(name).peak_megabytes["host"] * self.experiment.runs[name].gpus

    def disk_bytes(self, task: Task) -> int:
        """Checkpoints count, since they stay until the study ends."""
        if not task.trains:
            return sum(folder_bytes(self.rehearsal.in_scratch(file)) for file in task.outputs)
        key = kind(self.experiment, task.wildcards["run"])
        model = folder_bytes(self.rehearsal.in_scratch(self._tried[key].output))
        return model + CHECKPOINTS_KEPT * self.trials[key].checkpoint_bytes
