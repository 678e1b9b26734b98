"""Expands studies into each job's inputs and settings.

A job has two parameters. `step` is its command with all its settings; Snakemake does not track it,
because it depends on the job's threads. `identity` holds just the settings that shape the job's
output, less the defaults, and a change in it reruns the job.
"""

import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from minrisk.config import paths
from minrisk.config.base import Entry, Settings, look_up
from minrisk.config.datasets import TEST_PREFIX, Dataset
from minrisk.config.experiment import Experiment, load_experiment
from minrisk.config.runs import Run
from minrisk.errors import UserError, describe

Wildcards = Any  # Snakemake's, with one attribute a wildcard


def stop(error: UserError) -> NoReturn:
    """Leave Snakemake with one line. An exception would be dressed in a traceback."""
    print(describe(error), file=sys.stderr, flush=True)
    raise SystemExit(1)


def load_plan(config: Mapping[str, object]) -> "Plan":
    try:
        return Plan(load_experiment(config))
    except UserError as error:
        stop(error)


def _chosen(settings: Settings, exclude: set[str] | None = None) -> Entry:
    return settings.model_dump(mode="json", exclude_defaults=True, exclude=exclude)


def _identity(entry: object) -> str:
    return json.dumps(entry, sort_keys=True)


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.studies = experiment.config.studies

    def _dataset(self, wildcards: Wildcards) -> Dataset:
        return look_up(wildcards.dataset, self.experiment.datasets, "dataset", "target")

    def _run(self, wildcards: Wildcards) -> Run:
        return look_up(wildcards.run, self.experiment.runs, "run", "target")

    # Commands and resources

    def step(self, name: str) -> Callable[[Wildcards, int], list[str]]:
        def command(wildcards: Wildcards, threads: int) -> list[str]:
            words = [sys.executable, "-m", f"minrisk.steps.{name}", f"--threads={threads}"]
            if name == "download" and self.experiment.config.mirror:
                words.append(f"--mirror={self.experiment.config.mirror}")
            if settings := self._settings(name, wildcards):
                words.append(f"--settings={json.dumps(settings, ensure_ascii=False)}")
            return words

        return command

    def _settings(self, step: str, wildcards: Wildcards) -> Entry:
        match step:
            case "download":
                return _chosen(self.experiment.config.downloads[wildcards.name])
            case "tokenize" | "learn_subwords":
                return _chosen(self._dataset(wildcards))
            case "train":
                return self._run(wildcards).model_dump(mode="json")
            case "decode":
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
        dataset = self._dataset(wildcards)
        return 8 if wildcards.split == "train" or dataset.splits[wildcards.split].every else 1

    def run_pattern(self, finetuning: bool) -> str:
        runs = self.experiment.runs
        names = [name for name, run in runs.items() if (run.init is not None) == finetuning]
        return "|".join(map(re.escape, names)) or "(?!)"

    # Inputs

    def corpus_files(self, wildcards: Wildcards) -> list[str]:
        dataset = self._dataset(wildcards)
        try:
            corpora = dataset.corpora(wildcards.split)
            return [str(file) for corpus in corpora for file in paths.corpus_files(corpus, dataset)]
        except UserError as error:
            stop(UserError(f"datasets.{wildcards.dataset}: {error}"))

    def run_subwords(self, wildcards: Wildcards) -> str:
        return paths.subwords(str(self._run(wildcards).dataset))

    def training_inputs(self, wildcards: Wildcards) -> dict[str, str]:
        run = self._run(wildcards)
        splits = {split: paths.binary(str(run.dataset), split) for split in ("train", "valid")}
        if run.init is None:
            return {**splits, "start": self.run_subwords(wildcards)}
        return {**splits, "start": f"{paths.run_folder(run.init, wildcards.seed)}/model"}

    def test_split(self, wildcards: Wildcards) -> str:
        return paths.binary(str(self._run(wildcards).dataset), TEST_PREFIX + wildcards.test)

    def _rows(self, study: str) -> list[tuple[str, str, int]]:
        settings = self.studies[study]
        return [
            (run, test, seed)
            for run in dict.fromkeys(settings.runs)
            for test in self.experiment.dataset_of(run).tests
            for seed in dict.fromkeys(settings.seeds)
        ]

    def _splits(self, study: str) -> list[tuple[str, str]]:
        runs, datasets = self.experiment.runs, self.experiment.datasets
        names = dict.fromkeys(str(runs[run].dataset) for run in self.studies[study].runs)
        return [(name, split) for name in names for split in datasets[name].splits]

    def study_inputs(self, wildcards: Wildcards) -> list[str]:
        files = [paths.binary(name, split) for name, split in self._splits(wildcards.study)]
        for run, test, seed in self._rows(wildcards.study):
            folder = paths.run_folder(run, seed)
            files += [f"{folder}/model", f"{folder}/{test}.score.json"]
        return list(dict.fromkeys(files))

    @staticmethod
    def table(study: str) -> str:
        return f"{paths.study_folder(study)}/table.tsv"

    # Identities

    def download_identity(self, wildcards: Wildcards) -> str:
        """A file with a hash is the same file wherever it comes from."""
        download = self.experiment.config.downloads[wildcards.name]
        return download.sha256 or _identity(_chosen(download))

    def tokenize_identity(self, wildcards: Wildcards) -> str:
        dataset, split = self._dataset(wildcards), wildcards.split
        identity = {
            "text": _chosen(dataset.text),
            "corpora": [_chosen(corpus) for corpus in dataset.corpora(split)],
        }
        if dataset.is_from_training(split):
            taken = {name: _chosen(s) for name, s in dataset.splits.items() if not s.corpora}
            identity |= {"taken": taken, "clean": _chosen(dataset.clean)}
        return _identity(identity)

    def subwords_identity(self, wildcards: Wildcards) -> str:
        return _identity(_chosen(self._dataset(wildcards).subwords))

    def training_identity(self, wildcards: Wildcards) -> str:
        return _identity(self.experiment.identities[wildcards.run])

    def decode_identity(self, wildcards: Wildcards) -> str:
        return _identity(_chosen(self._run(wildcards).decode, exclude={"batch_tokens"}))

    def score_settings(self, wildcards: Wildcards) -> str:
        paper = self._run(wildcards).paper
        return _identity({"scale": paper.scale} if paper else {})

    def table_settings(self, wildcards: Wildcards) -> str:
        study, runs, datasets = wildcards.study, self.experiment.runs, self.experiment.datasets
        rows = [
            {"run": run, "test": test, "seed": seed}
            | runs[run].model_dump(include={"init", "decode", "paper"})
            for run, test, seed in self._rows(study)
        ]
        splits = [
            {
                "dataset": name,
                "split": split,
                "published": datasets[name].published_sizes.get(split),
            }
            for name, split in self._splits(study)
        ]
        note = self.studies[study].note
        return _identity({"study": study, "note": note, "rows": rows, "splits": splits})
