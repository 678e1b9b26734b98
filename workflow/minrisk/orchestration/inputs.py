"""The files that each job reads."""

from minrisk.config import paths
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.files import monolingual_files, split_files
from minrisk.errors import UserError
from minrisk.orchestration.plan import Plan, Wildcards, stop
from minrisk.orchestration.tabling import table_inputs, table_request
from minrisk.planning.backtranslation import SEED


class Inputs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def corpora(self, wildcards: Wildcards) -> list[str]:
        try:
            return list(map(str, split_files(*self.plan.origin(wildcards))))
        except UserError as error:
            stop(UserError(f"datasets.{wildcards.dataset}: {error}"))

    def subwords(self, wildcards: Wildcards) -> str:
        return paths.subwords(str(self.plan.run(wildcards).dataset))

    def backtranslation(self, wildcards: Wildcards) -> dict[str, str | list[str]]:
        dataset, name = self.plan.dataset(wildcards), wildcards.dataset
        assert dataset.monolingual is not None
        try:
            text = list(map(str, monolingual_files(dataset)))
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
        dataset, shards = str(run.dataset), range(text.shards if text else 0)
        start = self.plan.model(run.init, wildcards.seed) if run.init else paths.subwords(dataset)
        return {
            "train": paths.binary(dataset, "train"),
            "valid": paths.binary(dataset, "valid"),
            "start": start,
            "synthetic": [paths.synthetic(dataset, shard) for shard in shards],
        }

    def model(self, wildcards: Wildcards) -> str:
        self.plan.run(wildcards)  # an unknown name gets a suggestion
        return self.plan.model(wildcards.run, wildcards.seed)

    def test_split(self, wildcards: Wildcards) -> str:
        return paths.binary(str(self.plan.run(wildcards).dataset), TEST_PREFIX + wildcards.test)

    def valid_split(self, wildcards: Wildcards) -> str:
        return paths.binary(str(self.plan.run(wildcards).dataset), "valid")

    def sweep(self, wildcards: Wildcards) -> list[str]:
        points = self.plan.registry.points(wildcards.run)
        return [f"{paths.run_folder(point, wildcards.seed)}/model" for point in points]

    def study(self, wildcards: Wildcards) -> list[str]:
        return table_inputs(table_request(self.plan.experiment, wildcards.study))
