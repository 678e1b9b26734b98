"""A whole config: every entry checked, and every name that one entry gives of another."""

from collections.abc import Mapping
from dataclasses import dataclass

from minrisk.config.base import Entry, Name, Settings, look_up, parse
from minrisk.config.corpora import Download
from minrisk.config.datasets import Dataset
from minrisk.config.inheritance import whole_dataset
from minrisk.config.presets import Presets
from minrisk.config.registry import Registry
from minrisk.config.runs import Beam, Run, Study
from minrisk.config.studies import Design, design
from minrisk.errors import UserError

# A study is a target by its name, so it cannot share one with a rule.
RULES = (
    *("all", "download", "tokenize", "learn_subwords", "binarize", "pretrain", "finetune"),
    *("choose", "decode", "try_beams", "score", "table"),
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

    def trainings(self, study: str) -> list[tuple[str, int]]:
        """Each run and seed that a study trains."""
        planned = self.designs[study]
        runs = dict.fromkeys(link for run in planned.runs for link in self.registry.lineage(run))
        return [(run, seed) for run in runs for seed in planned.seeds]


def load_experiment(written: Mapping[str, object]) -> Experiment:
    config = parse(Config, written, "")
    datasets, downloads = {}, dict(config.downloads)
    for name in config.datasets:
        path = f"datasets.{name}"
        datasets[name] = dataset = parse(Dataset, whole_dataset(config.datasets, name), path)
        for corpus in (c for split in dataset.splits.values() for c in split.corpora):
            for download in corpus.downloads:
                look_up(download, config.downloads, "download", path)
        downloads |= dataset.addresses
    presets = Presets({"model": config.models, "objective": config.objectives})
    for what, own in presets.own.items():
        for name in own:
            presets.check(what, presets.expand(what, name, ""), f"{what}s.{name}")
    registry, designs = Registry(config.runs, presets, datasets), {}
    for name, study in config.studies.items():
        if name in RULES:
            raise UserError(f"studies.{name}: '{name}' is the name of a rule. Choose another.")
        designs[name] = design(name, study, registry, datasets)
    return Experiment(config, datasets, downloads, registry, designs)
