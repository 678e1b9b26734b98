"""The files that each job reads."""

from minrisk.config import paths
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.files import monolingual_files, split_files
from minrisk.config.starts import Start
from minrisk.data.monolingual import check_monolingual
from minrisk.data.pretrained.hub import model_files
from minrisk.errors import UserError
from minrisk.orchestration.plan import Plan, Wildcards, stop
from minrisk.orchestration.preflight import check_run, check_study
from minrisk.orchestration.tabling import table_inputs, table_request
from minrisk.planning.backtranslation import SEED


class Inputs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._checked_monolingual: set[str] = set()

    def corpora(self, wildcards: Wildcards) -> list[str]:
        borrowed = [paths.subwords(wildcards.dataset)] if self.plan.borrowing(wildcards) else []
        try:
            return list(map(str, split_files(*self.plan.origin(wildcards)))) + borrowed
        except UserError as error:
            stop(UserError(f"datasets.{wildcards.dataset}: {error}"))

    def local_model(self, wildcards: Wildcards) -> list[str]:
        folder = self.plan.start(wildcards).folder
        return list(map(str, model_files(folder))) if folder else []

    def lender(self, wildcards: Wildcards) -> str:
        self.plan.lending(wildcards)  # an unknown name gets a suggestion
        lender = self.plan.experiment.borrowings[wildcards.dataset].lender
        return (
            paths.subwords(lender)
            if isinstance(lender, str)
            else paths.pretrained(lender.model_name)
        )

    def _data(self, wildcards: Wildcards) -> str:
        self.plan.run(wildcards)  # an unknown name gets a suggestion
        return self.plan.experiment.data_of(wildcards.run)

    def subwords(self, wildcards: Wildcards) -> str:
        return paths.subwords(self._data(wildcards))

    def backtranslation(self, wildcards: Wildcards) -> dict[str, str | list[str]]:
        dataset, name = self.plan.dataset(wildcards), wildcards.dataset
        assert dataset.monolingual is not None
        try:
            text = list(map(str, monolingual_files(dataset)))
            if name not in self._checked_monolingual:  # now, not after the reverse run's training
                check_monolingual(dataset)
                self._checked_monolingual.add(name)
        except UserError as error:
            stop(UserError(f"datasets.{name}.monolingual: {error}"))
        return {
            "text": text,
            "model": self.plan.model(dataset.monolingual.run, SEED),
            "subwords": paths.subwords(name),
            "tokenized": [paths.tokenized(name, split) for split in dataset.splits],
        }

    def training(self, wildcards: Wildcards) -> dict[str, str | list[str]]:
        run, text = self.plan.run(wildcards), self.plan.monolingual(wildcards)
        try:
            check_run(self.plan.experiment, wildcards.run)
        except UserError as error:
            stop(error)
        data, seed, shards = (
            self._data(wildcards),
            wildcards.seed,
            range(text.shards if text else 0),
        )
        start = self.plan.model(run.init, seed) if run.init else paths.subwords(data)
        if run.pretrained:
            start = paths.pretrained(
                Start(pretrained=run.pretrained, revision=run.revision).model_name
            )
        return {
            "train": paths.binary(data, "train"),
            "valid": paths.binary(data, "valid"),
            "start": start,
            "synthetic": [paths.synthetic(data, shard) for shard in shards],
            "matched": [self.plan.model(run.match_compute, seed)] if run.match_compute else [],
            "rewards": self.plan.reward_models(run.rewards),
        }

    def model(self, wildcards: Wildcards) -> str:
        self.plan.run(wildcards)  # an unknown name gets a suggestion
        return self.plan.model(wildcards.run, wildcards.seed)

    def test_split(self, wildcards: Wildcards) -> str:
        return paths.binary(self._data(wildcards), TEST_PREFIX + wildcards.test)

    def valid_split(self, wildcards: Wildcards) -> str:
        return paths.binary(self._data(wildcards), "valid")

    def sweep(self, wildcards: Wildcards) -> list[str]:
        points = self.plan.registry.points(wildcards.run)
        return [f"{paths.run_folder(point, wildcards.seed)}/model" for point in points]

    def study(self, wildcards: Wildcards) -> list[str]:
        try:
            check_study(self.plan.experiment, wildcards.study)
        except UserError as error:
            stop(error)
        return table_inputs(table_request(self.plan.experiment, wildcards.study))
