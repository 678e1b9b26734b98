"""What reruns a job: the settings that shape its output, less the defaults."""

import json

from minrisk.orchestration.plan import Plan, Wildcards
from minrisk.orchestration.tabling import table_request
from minrisk.planning.studies import FOREIGN


def _identity(entry: object) -> str:
    return json.dumps(entry, sort_keys=True)


class Identities:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def download(self, wildcards: Wildcards) -> str:
        """A file with a hash is the same file wherever it comes from."""
        download = self.plan.experiment.downloads[wildcards.name]
        return download.sha256 or _identity(download.identity)

    def tokenize(self, wildcards: Wildcards) -> str:
        dataset, split = self.plan.origin(wildcards)
        identity = dataset.split_identity(split)
        if FOREIGN in wildcards.split:
            identity["for"] = self.plan.dataset(wildcards).text.chosen()
        return _identity(identity)

    def subwords(self, wildcards: Wildcards) -> str:
        return _identity(self.plan.dataset(wildcards).subwords.chosen())

    def borrowed_subwords(self, wildcards: Wildcards) -> str:
        return _identity(self.plan.lending(wildcards))

    def training(self, wildcards: Wildcards) -> str:
        identity = self.plan.registry.identities[wildcards.run]
        text = self.plan.monolingual(wildcards)
        return _identity(identity | ({"synthetic_ratio": text.ratio} if text else {}))

    def backtranslation(self, wildcards: Wildcards) -> str:
        text = self.plan.dataset(wildcards).monolingual
        return _identity(text and text.chosen(exclude={"ratio"}))

    def beams(self, wildcards: Wildcards) -> str:
        decoding = self.plan.run(wildcards).decode.chosen(exclude={"batch_tokens", "beam", "mbr"})
        return _identity([sorted(set(self.plan.beams)), decoding])

    def decode(self, wildcards: Wildcards) -> str:
        return _identity(self.plan.run(wildcards).decode.chosen(exclude={"batch_tokens"}))

    def score(self, wildcards: Wildcards) -> str:
        return _identity(self.plan.scoring(wildcards))

    def table(self, wildcards: Wildcards) -> str:
        return _identity(table_request(self.plan.experiment, wildcards.study))
