"""What reruns a job: the settings that shape its output, less the defaults."""

import json
from pathlib import Path

from minrisk.config import paths
from minrisk.orchestration.plan import Plan, Wildcards
from minrisk.orchestration.tabling import table_request
from minrisk.planning.studies import FOREIGN
from minrisk.storage import read_json, write_json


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
        if code := self._edited_reward(wildcards):
            identity = identity | {"reward_code": code}
        return _identity(identity | ({"synthetic_ratio": text.ratio} if text else {}))

    def _edited_reward(self, wildcards: Wildcards) -> str | None:
        """The hash of a reward's own files, once they differ from the first that the run saw.

        Version 1's keys hold no hash, so a key that always had one would retrain those runs.
        """
        reward = self.plan.run(wildcards).objective.rewarded_by
        if reward is None or not reward.reads_files:
            return None
        from minrisk.metrics.rewards import text_reward  # most plans need no numpy

        code = text_reward(reward, language="und").code_hash
        first = Path(paths.run_folder(wildcards.run, wildcards.seed), "first-reward.json")
        if not first.exists():
            write_json(first, code)
        return None if read_json(first) == code else code

    def backtranslation(self, wildcards: Wildcards) -> str:
        text = self.plan.dataset(wildcards).monolingual
        return _identity(text and text.chosen(exclude={"ratio"}))

    def beams(self, wildcards: Wildcards) -> str:
        unused = {"batch_tokens", "beam", "mbr", "rerank"}
        decoding = self.plan.run(wildcards).decode.chosen(exclude=unused)
        return _identity([sorted(set(self.plan.beams)), decoding])

    def decode(self, wildcards: Wildcards) -> str:
        return _identity(self.plan.run(wildcards).decode.chosen(exclude={"batch_tokens"}))

    def score(self, wildcards: Wildcards) -> str:
        return _identity(self.plan.scoring(wildcards))

    def table(self, wildcards: Wildcards) -> str:
        return _identity(table_request(self.plan.experiment, wildcards.study))
