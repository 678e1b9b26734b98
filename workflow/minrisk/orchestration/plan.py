"""The config as the workflow sees it: what each job's wildcards stand for."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from minrisk.config import paths
from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import TEST_PREFIX, Dataset, Monolingual
from minrisk.config.rewards import RewardSettings
from minrisk.config.runs import Run
from minrisk.config.starts import Start
from minrisk.errors import UserError, describe
from minrisk.orchestration.home import workflow_config
from minrisk.planning.borrowing import Borrowing
from minrisk.planning.experiment import Experiment, load_experiment
from minrisk.planning.reward_models import leaves
from minrisk.planning.studies import FOREIGN

Wildcards = Any  # Snakemake's, with one attribute a wildcard


def stop(error: UserError) -> NoReturn:
    """Leave Snakemake with one line. An exception would be dressed in a traceback."""
    print(describe(error), file=sys.stderr, flush=True)
    raise SystemExit(1)


def plan_of(workflow: Any) -> "Plan":
    try:
        return load_plan(workflow_config(workflow))
    except UserError as error:
        stop(error)


def load_plan(config: Mapping[str, object]) -> "Plan":
    try:
        return Plan(load_experiment(config))
    except UserError as error:
        stop(error)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.studies, self.registry = experiment.config.studies, experiment.registry
        self.beams = experiment.config.beams

    def dataset(self, wildcards: Wildcards) -> Dataset:
        borrowing = self.borrowing(wildcards)
        name = borrowing.dataset if borrowing else wildcards.dataset
        return look_up(name, self.experiment.datasets, "dataset", "target")

    def borrowing(self, wildcards: Wildcards) -> Borrowing | None:
        return self.experiment.borrowings.get(wildcards.dataset)

    def start(self, wildcards: Wildcards) -> Start:
        """The pretrained model that is fetched under a name."""
        lenders = (borrowing.lender for borrowing in self.experiment.borrowings.values())
        starts = {lender.model_name: lender for lender in lenders if isinstance(lender, Start)}
        starts |= self.experiment.scoring_models
        return look_up(wildcards.name, starts, "pretrained model", "target")

    def lending(self, wildcards: Wildcards) -> Entry:
        """The settings of `borrow_subwords`."""
        lender = look_up(wildcards.dataset, self.experiment.borrowings, "dataset", "target").lender
        settings = {"text": self.dataset(wildcards).text.chosen()}
        if isinstance(lender, str):
            return settings | {"name": lender}
        return settings | {"name": lender.pretrained} | lender.model_dump(include={"prompt"})

    def origin(self, wildcards: Wildcards) -> tuple[Dataset, str]:
        """The dataset and the split that hold a split's text, which may be another's test set."""
        name, foreign, test = wildcards.split.removeprefix(TEST_PREFIX).rpartition(FOREIGN)
        if not foreign:
            return self.dataset(wildcards), wildcards.split
        return look_up(name, self.experiment.datasets, "dataset", "target"), TEST_PREFIX + test

    def run(self, wildcards: Wildcards) -> Run:
        return look_up(wildcards.run, self.experiment.runs, "run", "target")

    def monolingual(self, wildcards: Wildcards) -> Monolingual | None:
        """Only pretraining mixes in synthetic pairs."""
        run = self.run(wildcards)
        return None if run.is_finetuning else self.experiment.datasets[str(run.dataset)].monolingual

    def model(self, run: str, seed: int | str) -> str:
        return f"{paths.run_folder(self.registry.trained(run), seed)}/model"

    def reward_models(self, rewards: Iterable[RewardSettings]) -> list[str]:
        """What a job that computes these rewards waits for."""
        files = []
        for leaf in leaves(rewards):
            if leaf.run:
                files.append(leaf.reverse_model)
            elif (model := leaf.scoring_model) and not model.folder:
                files.append(paths.pretrained(model.model_name))
        return list(dict.fromkeys(files))

    def scoring(self, wildcards: Wildcards) -> Entry:
        paper = self.run(wildcards).paper
        return {"scale": paper.scale} if paper else {}

    def run_pattern(self, finetuning: bool) -> str:
        runs = self.experiment.runs
        return _any_of(x for x in self.registry.identities if runs[x].is_finetuning == finetuning)

    def sweep_pattern(self) -> str:
        return _any_of(self.registry.sweeps)

    @staticmethod
    def table(study: str) -> str:
        return f"{paths.study_folder(study)}/table.tsv"
