"""A whole config: every entry checked, and every name that one entry gives of another."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from minrisk.config.base import Entry, Name, Settings, look_up, parse
from minrisk.config.corpora import Download
from minrisk.config.datasets import Dataset, as_used
from minrisk.config.decoding import Beam
from minrisk.config.metrics import metric_key, rewards_among
from minrisk.config.presets import Presets
from minrisk.config.runs import Run
from minrisk.config.starts import Start
from minrisk.config.studies import Study
from minrisk.config.yaml_text import HOME
from minrisk.errors import UserError
from minrisk.planning.inheritance import whole_dataset
from minrisk.planning.registry import Registry
from minrisk.planning.reverse_runs import (
    check_backtranslation,
    check_reverse,
    check_round_trips,
    leaves,
    rewards_of,
)
from minrisk.planning.studies import Design, design, with_all_metrics
from minrisk.planning.vocabularies import SharedVocabulary, shared_vocabulary_of

# A study is a target by its name, so it cannot share one with a rule.
RULES = tuple(
    name
    for file in [HOME / "Snakefile", *sorted(HOME.glob("workflow/rules/*.smk"))]
    for name in re.findall(r"(?m)^(?:rule|checkpoint) (\w+):", file.read_text(encoding="utf-8"))
)


class Config(Settings):
    mirror: str | None = None
    allow_cpu: bool = False
    beams: list[Beam] = [1, 2, 5, 10]
    downloads: dict[Name, Download] = {}
    datasets: dict[Name, Entry] = {}
    models: dict[Name, Entry] = {}
    objectives: dict[Name, Entry] = {}
    runs: dict[Name, Entry] = {}
    studies: dict[Name, Study] = {}


@dataclass(frozen=True)
class Experiment:
    config: Config
    datasets: dict[str, Dataset]
    downloads: dict[str, Download]
    registry: Registry
    designs: dict[str, Design]

    @property
    def runs(self) -> dict[str, Run]:
        return self.registry.runs

    def data_of(self, run: str) -> str:
        """The folder under results/data that holds the run's text, in the run's subwords."""
        shared = self._shared_vocabulary(run)
        return shared.name if shared else str(self.runs[run].dataset)

    def _shared_vocabulary(self, run: str) -> SharedVocabulary | None:
        return shared_vocabulary_of(self.runs[run], self.registry.root(run))

    @cached_property
    def shared_vocabularies(self) -> dict[str, SharedVocabulary]:
        """By the names of their folders."""
        return {each.name: each for each in map(self._shared_vocabulary, self.runs) if each}

    @cached_property
    def scoring_models(self) -> dict[str, Start]:
        """Those that rewards and metrics run, by the names that they are fetched under."""
        rewards = [x for run in self.runs for x in rewards_of(run, self.registry)]
        rewards += (
            x for study in self.config.studies.values() for x in rewards_among(study.metrics)
        )
        return {x.model_name: x for leaf in leaves(rewards) if (x := leaf.scoring_model)}

    @property
    def fetched_models(self) -> dict[str, Start]:
        """Those, and the runs' pretrained starts."""
        owners = (each.owner for each in self.shared_vocabularies.values())
        return {x.model_name: x for x in owners if isinstance(x, Start)} | self.scoring_models


def _primaries(studies: dict[str, Study]) -> dict[str, str]:
    """For a run in several studies, the first to name a `primary` decides, or else the first."""
    primaries: dict[str, str] = {}
    for study in sorted(studies.values(), key=lambda study: study.primary is None):
        primaries = dict.fromkeys(study.runs, metric_key(study.primary_metric)) | primaries
    return primaries


def load_experiment(written: Mapping[str, object]) -> Experiment:
    config = parse(Config, written, "")
    datasets, downloads = {}, dict(config.downloads)
    for name in config.datasets:
        path = f"datasets.{name}"
        datasets[name] = dataset = parse(Dataset, whole_dataset(config.datasets, name), path)
        corpora = [corpus for split in dataset.splits.values() for corpus in split.corpora]
        for text in filter(None, [*corpora, dataset.monolingual]):
            for download in text.downloads:
                look_up(download, config.downloads, "download", path)
        downloads |= dataset.addresses
    downloads = as_used(downloads, datasets.values())
    presets = Presets({"model": config.models, "objective": config.objectives})
    for what, own in presets.own.items():
        for name in own:
            presets.check(what, presets.expand(what, name, ""), f"{what}s.{name}")
    registry = Registry(config.runs, presets, datasets, _primaries(config.studies))
    for name in datasets:
        check_backtranslation(name, datasets, registry)
    for name in registry.runs:
        check_reverse(f"runs.{name}", rewards_of(name, registry), name, registry, datasets)
    for name in registry.runs:
        check_round_trips(name, registry)
    studies, designs = {}, {}
    for name, written_study in config.studies.items():
        if name in RULES:
            raise UserError(f"studies.{name}: '{name}' is the name of a rule. Choose another.")
        for run in written_study.runs:
            look_up(run, registry.entries, "run", f"studies.{name}.runs")
        studies[name] = study = with_all_metrics(written_study, registry)
        designs[name] = design(name, study, registry, datasets)
        metrics = rewards_among(study.metrics)
        check_reverse(f"studies.{name}.metrics", metrics, study.runs[0], registry, datasets)
    config = config.model_copy(update={"studies": studies})
    return Experiment(config, datasets, downloads, registry, designs)
