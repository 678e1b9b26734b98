"""Expands studies into each job's inputs and settings.

A job has two parameters. `step` is its command with all its settings; Snakemake does not track it,
because it depends on the job's threads. `identity` holds just the settings that shape the job's
output, less the defaults, and a change in it reruns the job.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from minrisk.config import paths
from minrisk.config.backtranslation import SEED
from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import TEST_PREFIX, Dataset, Monolingual
from minrisk.config.experiment import Experiment, load_experiment
from minrisk.config.files import monolingual_files, split_files
from minrisk.config.runs import Run
from minrisk.config.studies import FOREIGN
from minrisk.errors import UserError, describe
from minrisk.orchestration.home import LOCAL_CONFIG, read_config
from minrisk.orchestration.tabling import table_inputs, table_request

Wildcards = Any  # Snakemake's, with one attribute a wildcard


def stop(error: UserError) -> NoReturn:
    """Leave Snakemake with one line. An exception would be dressed in a traceback."""
    print(describe(error), file=sys.stderr, flush=True)
    raise SystemExit(1)


def check_config_files(given: Iterable[str]) -> None:
    """Snakemake's own reader names no line, and lets a repeated key pass."""
    try:
        for path in (*LOCAL_CONFIG.parent.glob(LOCAL_CONFIG.name), *map(Path, given)):
            read_config(path)
    except UserError as error:
        stop(error)


def load_plan(config: Mapping[str, object]) -> "Plan":
    try:
        return Plan(load_experiment(config))
    except UserError as error:
        stop(error)


def _identity(entry: object) -> str:
    return json.dumps(entry, sort_keys=True)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.studies, self.registry = experiment.config.studies, experiment.registry
        self.beams = experiment.config.beams

    def _dataset(self, wildcards: Wildcards) -> Dataset:
        return look_up(wildcards.dataset, self.experiment.datasets, "dataset", "target")

    def _origin(self, wildcards: Wildcards) -> tuple[Dataset, str]:
        """The dataset and the split that hold a split's text, which may be another's test set."""
        name, foreign, test = wildcards.split.removeprefix(TEST_PREFIX).rpartition(FOREIGN)
        if not foreign:
            return self._dataset(wildcards), wildcards.split
        return look_up(name, self.experiment.datasets, "dataset", "target"), TEST_PREFIX + test

    def _run(self, wildcards: Wildcards) -> Run:
        return look_up(wildcards.run, self.experiment.runs, "run", "target")

    def _monolingual(self, wildcards: Wildcards) -> Monolingual | None:
        """Only pretraining mixes in synthetic pairs."""
        run = self._run(wildcards)
        return None if run.init else self.experiment.datasets[str(run.dataset)].monolingual

    def _model(self, run: str, seed: int | str) -> str:
        return f"{paths.run_folder(self.registry.trained(run), seed)}/model"

    # Commands and resources

    def step(self, name: str) -> Callable[[Wildcards, int], list[str]]:
        def command(wildcards: Wildcards, threads: int) -> list[str]:
            words = [sys.executable, "-m", f"minrisk.steps.{name}", f"--threads={threads}"]
            if name == "download" and self.experiment.config.mirror:
                words.append(f"--mirror={self.experiment.config.mirror}")
            if name == "tokenize":
                words.append(f"--split={self._origin(wildcards)[1]}")
                if FOREIGN in wildcards.split:
                    words.append(f"--for-text={_identity(self._dataset(wildcards).text.chosen())}")
            if name == "train" and (text := self._monolingual(wildcards)):
                words.append(f"--synthetic-ratio={text.ratio}")
            if settings := self._settings(name, wildcards):
                words.append(f"--settings={json.dumps(settings, ensure_ascii=False)}")
            return words

        return command

    def _settings(self, step: str, wildcards: Wildcards) -> Entry:
        match step:
            case "download":
                return self.experiment.downloads[wildcards.name].chosen()
            case "tokenize":
                return self._origin(wildcards)[0].chosen()
            case "learn_subwords" | "backtranslate":
                return self._dataset(wildcards).chosen()
            case "train":
                return self._run(wildcards).model_dump(mode="json")
            case "choose":
                return self.registry.sweeps[wildcards.run]
            case "decode" | "try_beams":
                return self._run(wildcards).decode.model_dump()
            case "score":
                return json.loads(self.score_settings(wildcards))
            case "table":
                return json.loads(self.table_settings(wildcards))
        return {}

    @staticmethod
    def memory(megabytes: int) -> Callable[[Wildcards, int], int]:
        """Memory that grows with each attempt."""
        return lambda wildcards, attempt: megabytes * attempt

    def gpus(self, wildcards: Wildcards) -> int:
        return self._run(wildcards).gpus

    def split_threads(self, wildcards: Wildcards) -> int:
        dataset, split = self._origin(wildcards)
        return 8 if split == "train" or dataset.splits[split].every else 1

    def run_pattern(self, finetuning: bool) -> str:
        runs = self.experiment.runs
        return _any_of(x for x in self.registry.identities if bool(runs[x].init) == finetuning)

    def sweep_pattern(self) -> str:
        return _any_of(self.registry.sweeps)

    # Inputs

    def corpus_files(self, wildcards: Wildcards) -> list[str]:
        try:
            return list(map(str, split_files(*self._origin(wildcards))))
        except UserError as error:
            stop(UserError(f"datasets.{wildcards.dataset}: {error}"))

    def run_subwords(self, wildcards: Wildcards) -> str:
        return paths.subwords(str(self._run(wildcards).dataset))

    def backtranslation_inputs(self, wildcards: Wildcards) -> dict[str, str | list[str]]:
        dataset, name = self._dataset(wildcards), wildcards.dataset
        assert dataset.monolingual is not None
        try:
            text = list(map(str, monolingual_files(dataset)))
        except UserError as error:
            stop(UserError(f"datasets.{name}.monolingual: {error}"))
        return {
            "text": text,
            "model": self._model(dataset.monolingual.run, SEED),
            "subwords": paths.subwords(name),
            "tokenized": [paths.tokenized(name, split) for split in dataset.splits],
        }

    def training_inputs(self, wildcards: Wildcards) -> dict[str, str | list[str]]:
        run, text = self._run(wildcards), self._monolingual(wildcards)
        dataset, shards = str(run.dataset), range(text.shards if text else 0)
        return {
            "train": paths.binary(dataset, "train"),
            "valid": paths.binary(dataset, "valid"),
            "start": self._model(run.init, wildcards.seed) if run.init else paths.subwords(dataset),
            "synthetic": [paths.synthetic(dataset, shard) for shard in shards],
        }

    def run_model(self, wildcards: Wildcards) -> str:
        self._run(wildcards)
        return self._model(wildcards.run, wildcards.seed)

    def test_split(self, wildcards: Wildcards) -> str:
        return paths.binary(str(self._run(wildcards).dataset), TEST_PREFIX + wildcards.test)

    def valid_split(self, wildcards: Wildcards) -> str:
        return paths.binary(str(self._run(wildcards).dataset), "valid")

    def sweep_models(self, wildcards: Wildcards) -> list[str]:
        points = self.registry.points(wildcards.run)
        return [f"{paths.run_folder(point, wildcards.seed)}/model" for point in points]

    def study_inputs(self, wildcards: Wildcards) -> list[str]:
        return table_inputs(table_request(self.experiment, wildcards.study))

    @staticmethod
    def table(study: str) -> str:
        return f"{paths.study_folder(study)}/table.tsv"

    # Identities

    def download_identity(self, wildcards: Wildcards) -> str:
        """A file with a hash is the same file wherever it comes from."""
        download = self.experiment.downloads[wildcards.name]
        return download.sha256 or _identity(download.chosen())

    def tokenize_identity(self, wildcards: Wildcards) -> str:
        dataset, split = self._origin(wildcards)
        identity = dataset.split_identity(split)
        if FOREIGN in wildcards.split:
            identity["for"] = self._dataset(wildcards).text.chosen()
        return _identity(identity)

    def subwords_identity(self, wildcards: Wildcards) -> str:
        return _identity(self._dataset(wildcards).subwords.chosen())

    def training_identity(self, wildcards: Wildcards) -> str:
        identity, text = self.registry.identities[wildcards.run], self._monolingual(wildcards)
        return _identity(identity | ({"synthetic_ratio": text.ratio} if text else {}))

    def backtranslation_identity(self, wildcards: Wildcards) -> str:
        text = self._dataset(wildcards).monolingual
        return _identity(text and text.chosen(exclude={"ratio"}))

    def beams_identity(self, wildcards: Wildcards) -> str:
        decoding = self._run(wildcards).decode.chosen(exclude={"batch_tokens", "beam", "mbr"})
        return _identity([sorted(set(self.beams)), decoding])

    def decode_identity(self, wildcards: Wildcards) -> str:
        return _identity(self._run(wildcards).decode.chosen(exclude={"batch_tokens"}))

    def score_settings(self, wildcards: Wildcards) -> str:
        paper = self._run(wildcards).paper
        return _identity({"scale": paper.scale} if paper else {})

    def table_settings(self, wildcards: Wildcards) -> str:
        return _identity(table_request(self.experiment, wildcards.study))
