"""Each job's command, and what it asks of the machine.

Snakemake does not track a command, because it depends on the job's threads.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.orchestration.plan import Plan, Wildcards
from minrisk.orchestration.tabling import table_request
from minrisk.planning.studies import FOREIGN

GPU_STEPS = ("train", "decode", "try_beams", "try_styles", "backtranslate")


def step_command(
    name: str, threads: int, settings: Entry | None = None, options: Iterable[str] = ()
) -> list[str]:
    """The words that run the module `minrisk.steps.NAME`, without its inputs, output and log."""
    words = [sys.executable, "-m", f"minrisk.steps.{name}", f"--threads={threads}", *options]
    if settings:
        words.append(f"--settings={json.dumps(settings, ensure_ascii=False)}")
    return words


class Jobs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def step(self, name: str) -> Callable[[Wildcards, int], list[str]]:
        return lambda wildcards, threads: step_command(
            name, threads, self._settings(name, wildcards), self._options(name, wildcards)
        )

    def _options(self, step: str, wildcards: Wildcards) -> Iterator[str]:
        if step in GPU_STEPS and self.plan.experiment.config.allow_cpu:
            yield "--allow-cpu"
        if step in ("download", "fetch_model") and self.plan.experiment.config.mirror:
            yield f"--mirror={self.plan.experiment.config.mirror}"
        if step == "fetch_model" and wildcards.name in self.plan.experiment.scoring_models:
            yield "--for-reward"
        if step == "tokenize":
            yield f"--split={self.plan.origin(wildcards)[1]}"
            if self.plan.borrowing(wildcards):
                yield f"--for-subwords={paths.subwords(wildcards.dataset)}"
            elif FOREIGN in wildcards.split:
                yield f"--for-text={json.dumps(self.plan.dataset(wildcards).text.chosen())}"
        if step == "train":
            yield from self._training_options(wildcards)

    def _training_options(self, wildcards: Wildcards) -> Iterator[str]:
        plan = self.plan
        if text := plan.monolingual(wildcards):
            yield f"--synthetic-ratio={text.ratio}"
        if borrowing := plan.experiment.borrowing(wildcards.run):
            yield f"--subwords={paths.subwords(borrowing.name)}"
        if matched := plan.run(wildcards).match_compute:
            yield f"--match={plan.model(matched, wildcards.seed)}"
        if any(wildcards.run in points for points in plan.registry.sweeps.values()):
            yield "--in-sweep"

    def _settings(self, step: str, wildcards: Wildcards) -> Entry:
        match step:
            case "download":
                return self.plan.experiment.downloads[wildcards.name].chosen()
            case "fetch_model":
                return self.plan.start(wildcards).chosen(exclude={"prompt"})
            case "borrow_subwords":
                return self.plan.lending(wildcards)
            case "tokenize":
                return self.plan.origin(wildcards)[0].chosen()
            case "learn_subwords" | "backtranslate":
                return self.plan.dataset(wildcards).chosen()
            case "train":
                return self.plan.run(wildcards).model_dump(mode="json")
            case "choose":
                return self.plan.registry.sweeps[wildcards.run]
            case "decode" | "try_beams" | "try_styles":
                return self.plan.run(wildcards).decode.model_dump()
            case "score":
                return self.plan.scoring(wildcards)
            case "table":
                return table_request(self.plan.experiment, wildcards.study)
        return {}

    @staticmethod
    def memory(megabytes: int) -> Callable[[Wildcards, int], int]:
        """Memory that grows with each attempt."""
        return lambda wildcards, attempt: megabytes * attempt

    def gpus(self, wildcards: Wildcards) -> int:
        return self.plan.run(wildcards).gpus

    def split_threads(self, wildcards: Wildcards) -> int:
        dataset, split = self.plan.origin(wildcards)
        return 8 if split == "train" or dataset.splits[split].every else 1
