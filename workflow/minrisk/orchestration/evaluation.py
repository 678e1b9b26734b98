"""The inputs, commands and rerun keys of the jobs between a model and its study's table."""

import json
import re

from minrisk.config import evaluation_paths, paths
from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.files import find
from minrisk.config.metrics import QUICK, Metric, rewards_among
from minrisk.errors import UserError
from minrisk.orchestration.jobs import step_command
from minrisk.orchestration.plan import Plan, Wildcards, stop
from minrisk.planning.controls import selection_without_reward
from minrisk.planning.reward_models import decoding_rewards
from minrisk.planning.studies import Outside


def _written(metric: Metric) -> str | Entry:
    return metric if isinstance(metric, str) else {"name": metric.name} | metric.chosen()


def code_hashes(metrics: list[Metric], path: str) -> list[str | None]:
    """Those of the user's functions and glossaries that the metrics rest on."""
    hashes = []
    for reward in (x for x in rewards_among(metrics) if x.reads_files):
        from minrisk.metrics.rewards import text_reward  # most plans need no numpy

        try:
            hashes.append(text_reward(reward, "und").code_hash)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
    return hashes


def _identity(settings: object, metrics: list[Metric], path: str) -> str:
    """Editing a user's function scores again."""
    try:
        return json.dumps([settings, code_hashes(metrics, path)], sort_keys=True)
    except UserError as error:
        stop(error)


class Evaluation:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.experiment, self.registry = plan, plan.experiment, plan.registry

    def _command(self, name: str, threads: int, settings: Entry, *options: str) -> list[str]:
        """Of a step that may take a GPU."""
        allowed = ["--allow-cpu"] * self.experiment.config.allow_cpu
        return step_command(name, threads, settings, [*options, *allowed])

    def _language(self, run: str) -> str:
        return self.experiment.datasets[str(self.experiment.runs[run].dataset)].target

    # Decoding

    def models(self, wildcards: Wildcards) -> list[str]:
        self.plan.run(wildcards)  # an unknown name gets a suggestion
        seeds = self.registry.ensembles.get(wildcards.run, [wildcards.seed])
        return [self.plan.model(wildcards.run, seed) for seed in seeds]

    def tuning(self, wildcards: Wildcards) -> list[str]:
        """The file that holds the row's choice, if its `decode` has lists."""
        tuned = wildcards.run in self.registry.decodings
        return [evaluation_paths.tuning(wildcards.run, wildcards.seed)] * tuned

    def decoding_rewards(self, wildcards: Wildcards) -> list[str]:
        self.plan.run(wildcards)  # an unknown name gets a suggestion
        return self.plan.reward_models(decoding_rewards(wildcards.run, self.registry))

    def tuning_rewards(self, wildcards: Wildcards) -> list[str]:
        judging = self.plan.reward_models(rewards_among([self._tuning_metric(wildcards)]))
        return list(dict.fromkeys(judging + self.decoding_rewards(wildcards)))

    def _decoding(self, wildcards: Wildcards) -> tuple[Entry, list[str]]:
        options = [f"--tuned={path}" for path in self.tuning(wildcards)]
        return self.plan.run(wildcards).decode.model_dump(mode="json"), options

    def decode(self, wildcards: Wildcards, threads: int) -> list[str]:
        settings, options = self._decoding(wildcards)
        return self._command("decode", threads, settings, *options)

    def copy_model(self, wildcards: Wildcards, threads: int) -> list[str]:
        return step_command("copy_model", threads, *self._decoding(wildcards))

    @property
    def reuse_pattern(self) -> str:
        """An ensemble has no one model to copy."""
        reusing = (name for name in self.registry.entries if self.registry.runs[name].reuse)
        return "|".join(map(re.escape, reusing)) or "(?!)"

    def _tuning_metric(self, wildcards: Wildcards) -> Metric:
        """The loss and the step do not depend on the search, so BLEU stands in for them."""
        metric = selection_without_reward(self.plan.run(wildcards))
        return "bleu" if metric in ("loss", "last") else metric

    def _trials(self, wildcards: Wildcards) -> Entry:
        return {
            "language": self._language(wildcards.run),
            "metric": _written(self._tuning_metric(wildcards)),
            "sentences": self.plan.run(wildcards).valid_sentences,
            "decodings": [x.chosen() for x in self.registry.decodings.get(wildcards.run, [])],
        }

    def tune_decoding(self, wildcards: Wildcards, threads: int) -> list[str]:
        return self._command("tune_decoding", threads, self._trials(wildcards))

    def tuning_identity(self, wildcards: Wildcards) -> str:
        trials = self._trials(wildcards)
        for decoding in trials["decodings"]:
            decoding.pop("batch_tokens", None)
        metrics = [self._tuning_metric(wildcards)]
        return _identity(trials, metrics, f"runs.{wildcards.run}.select")

    # Other systems' translations

    def _outside(self, wildcards: Wildcards) -> Outside | None:
        design = look_up(wildcards.study, self.experiment.designs, "study", "target")
        return design.outside.get((wildcards.run, wildcards.test))

    def outside_inputs(self, wildcards: Wildcards) -> dict[str, str]:
        outside = self._outside(wildcards)
        assert outside is not None
        try:
            file = find(outside.file)
        except UserError as error:
            stop(UserError(f"studies.{wildcards.study}.outside.{wildcards.run}: {error}"))
        data = self.experiment.data_of(outside.run)
        test = paths.binary(data, TEST_PREFIX + outside.test)
        return {"text": str(file), "test": test, "subwords": paths.subwords(data)}

    def import_outside(self, wildcards: Wildcards, threads: int) -> list[str]:
        return step_command("import_outside", threads)

    # The slower metrics

    def metric_inputs(self, wildcards: Wildcards) -> dict[str, str]:
        run, test = wildcards.run, wildcards.test
        text = evaluation_paths.translations(run, wildcards.seed, test)
        if outside := self._outside(wildcards):
            text = evaluation_paths.outside(wildcards.study, run, test)
            run, test = outside.run, outside.test
        data = self.experiment.data_of(run)
        split = paths.binary(data, TEST_PREFIX + test)
        return {"text": text, "test": split, "subwords": paths.subwords(data)}

    def _metrics(self, wildcards: Wildcards) -> list[Metric]:
        return [x for x in self.plan.studies[wildcards.study].metrics if x not in QUICK]

    def metric_rewards(self, wildcards: Wildcards) -> list[str]:
        return self.plan.reward_models(rewards_among(self._metrics(wildcards)))

    def score_metrics(self, wildcards: Wildcards, threads: int) -> list[str]:
        metrics = list(map(_written, self._metrics(wildcards)))
        return step_command("score_metrics", threads, {"metrics": metrics})

    def metrics_identity(self, wildcards: Wildcards) -> str:
        metrics = self._metrics(wildcards)
        return _identity(
            list(map(_written, metrics)), metrics, f"studies.{wildcards.study}.metrics"
        )
