"""A whole config: every entry checked, and every name that one entry gives of another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from minrisk.config.base import Entry, Name, Settings, look_up, overlay, parse
from minrisk.config.datasets import Dataset, Download
from minrisk.config.objectives import spell_out
from minrisk.config.presets import Presets, overlay_run
from minrisk.config.runs import Run, Study
from minrisk.errors import UserError

# A study is a target by its name, so it cannot share one with a rule.
RULES = (
    *("all", "download", "tokenize", "learn_subwords", "binarize"),
    *("pretrain", "finetune", "decode", "score", "table"),
)


class Config(Settings):
    mirror: str | None = None
    allow_cpu: bool = False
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
    runs: dict[str, Run]
    identities: dict[str, Entry]  # by run: see Presets.identity

    def dataset_of(self, run: str) -> Dataset:
        return self.datasets[str(self.runs[run].dataset)]

    def lineage(self, run: str) -> list[str]:
        """The run's starting points, the first of them first, and then the run."""
        start = self.runs[run].init
        return [*self.lineage(start), run] if start else [run]

    def trainings(self, study: str) -> list[tuple[str, int]]:
        """Each run and seed that a study trains."""
        settings = self.config.studies[study]
        runs = dict.fromkeys(link for run in settings.runs for link in self.lineage(run))
        return [(run, seed) for run in runs for seed in dict.fromkeys(settings.seeds)]


def load_experiment(written: Mapping[str, object]) -> Experiment:
    config = parse(Config, written, "")
    datasets = {name: _dataset(config, name) for name in config.datasets}
    presets = Presets({"model": config.models, "objective": config.objectives})
    for what, own in presets.own.items():
        for name in own:
            presets.check(what, presets.expand(what, name, ""), f"{what}s.{name}")
    experiment = Experiment(config, datasets, {}, {})
    for name in config.runs:
        _add_run(experiment, presets, name, ())
    for name, study in config.studies.items():
        if name in RULES:
            raise UserError(f"studies.{name}: '{name}' is the name of a rule. Choose another.")
        for run in study.runs:
            look_up(run, config.runs, "run", f"studies.{name}.runs")
    return experiment


def _inherited(
    section: str, entries: dict[str, Entry], name: str, merge: Callable[[Entry, Entry], Entry]
) -> Entry:
    """An entry laid over the one that its `like` names."""
    chain = [name]
    while (parent := entries[chain[-1]].get("like")) is not None:
        look_up(parent, entries, "name", f"{section}.{chain[-1]}.like")
        if str(parent) in chain:
            raise UserError(f"{section}.{name}.like: these go round in a circle: {chain}.")
        chain.append(str(parent))
    merged: Entry = {}
    for link in reversed(chain):
        merged = merge(merged, entries[link])
    merged.pop("like", None)
    return merged


def _merge_datasets(base: Entry, changes: Entry) -> Entry:
    replaced: Entry = {key: changes[key] for key in ("train", "valid", "tests") if key in changes}
    return {**overlay(base, changes), **replaced}


def _merge_runs(base: Entry, changes: Entry) -> Entry:
    """A `model` or `objective` with a name replaces the base's; one without changes it."""
    merged = overlay_run(base, changes)
    for key in {"model", "objective"} & base.keys() & changes.keys():
        old, new = spell_out(base[key]), spell_out(changes[key])
        keep = isinstance(old, dict) and isinstance(new, dict) and not new.keys() & {"name", "kind"}
        merged[key] = overlay(old, new) if keep else new
    return merged


def _dataset(config: Config, name: str) -> Dataset:
    entry = _inherited("datasets", config.datasets, name, _merge_datasets)
    dataset = parse(Dataset, entry, f"datasets.{name}")
    for split in dataset.splits.values():
        for corpus in split.corpora:
            for download in corpus.downloads:
                look_up(download, config.downloads, "download", f"datasets.{name}")
    return dataset


def _add_run(experiment: Experiment, presets: Presets, name: str, after: tuple[str, ...]) -> Run:
    if name in experiment.runs:
        return experiment.runs[name]
    path, entries = f"runs.{name}", experiment.config.runs
    if name in after:
        raise UserError(f"{path}.init: these go round in a circle: {list(after)}.")
    entry = _inherited("runs", entries, name, _merge_runs)
    finetuning = entry.get("init") is not None
    if finetuning:
        look_up(entry["init"], entries, "run", f"{path}.init")
        start = _add_run(experiment, presets, str(entry["init"]), (*after, name))
        if "model" in entry or entry.get("dataset", start.dataset) != start.dataset:
            raise UserError(
                f"{path}: a run with `init` takes its dataset and model from that run. "
                "Remove `dataset` and `model`."
            )
        entry = overlay({"dataset": start.dataset, "decode": start.decode.model_dump()}, entry)
    run = presets.resolve(entry, path, finetuning=finetuning)
    if run.dataset is None:
        raise UserError(f"{path}: give a `dataset`, or `init` to fine-tune another run.")
    look_up(run.dataset, experiment.datasets, "dataset", f"{path}.dataset")
    experiment.runs[name] = run
    experiment.identities[name] = presets.identity(entry, finetuning=finetuning)
    return run
