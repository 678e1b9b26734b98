"""Which test sets each run of a study translates, and which of them are the same text."""

import json
from typing import NamedTuple

from minrisk.config.base import look_up
from minrisk.config.datasets import TEST_PREFIX, Dataset
from minrisk.errors import UserError
from minrisk.planning.registry import Registry

FOREIGN = "@"  # another dataset's test set is DATASET@TEST. No name holds this character.


class Origin(NamedTuple):
    """The dataset that a test set is written under, and its name there."""

    dataset: str
    test: str

    def name_for(self, dataset: str) -> str:
        """What the runs of a dataset call it."""
        return self.test if dataset == self.dataset else f"{self.dataset}{FOREIGN}{self.test}"


def _text_key(dataset: Dataset, test: str) -> str:
    """Equal for two test sets of the same sentences, however those are then split into pieces."""
    split = dataset.tests[test]
    key: list[object] = [dataset.codes, split.references]
    key += [corpus.chosen() for corpus in dataset.corpora(TEST_PREFIX + test)]
    if split.hold_out:
        held_out = {name: x.hold_out for name, x in dataset.splits.items() if x.hold_out}
        key += [test, held_out, dataset.split_seed]
    key += [
        (x, dataset.escape) for x in dataset.codes if dataset.tokenizer.get(x) == "pretokenized"
    ]
    return json.dumps(key, sort_keys=True)


class Assignment:
    """Each run's test sets, by the names that it has for them. It starts with its dataset's."""

    def __init__(self, registry: Registry, datasets: dict[str, Dataset]) -> None:
        self._registry, self._datasets = registry, datasets
        self._given: dict[str, dict[str, Origin]] = {}

    def _dataset(self, run: str) -> str:
        return str(self._registry.runs[run].dataset)

    def of(self, run: str) -> dict[str, Origin]:
        own = self._dataset(run)
        return self._given.setdefault(run, {x: Origin(own, x) for x in self._datasets[own].tests})

    def give(self, run: str, origin: Origin) -> bool:
        """Returns whether the run translates the test set's languages, and so has it now."""
        own = self._dataset(run)
        if fits := self._datasets[own].languages == self._datasets[origin.dataset].languages:
            self.of(run)[origin.name_for(own)] = origin
        return fits

    def give_named(self, written: str, runs: list[str], path: str) -> None:
        """`written` is DATASET/TEST, or DATASET for all its test sets."""
        name, _, test = written.partition("/")
        dataset = look_up(name, self._datasets, "dataset", path)
        if test:
            look_up(test, dataset.tests, f"test set of {name}", path)
        origins = [Origin(name, each) for each in ([test] if test else dataset.tests)]
        if not sum(self.give(run, origin) for run in runs for origin in origins):
            raise UserError(f"{path}: {name} is {'-'.join(dataset.languages)}, and no run here is.")

    def share(self, run: str, other: str) -> None:
        """Give `other` those of the run's test sets whose text it does not have yet."""
        for test, origin in list(self.of(run).items()):
            if self.counterpart(run, test, other) is None:
                self.give(other, origin)

    def key(self, run: str, test: str) -> tuple[str, bool]:
        """Equal where translations are scored against the same references."""
        origin, root = self.of(run)[test], self._registry.root(run)
        case = self._datasets[self._dataset(run) if root.pretrained else str(root.dataset)]
        return _text_key(self._datasets[origin.dataset], origin.test), bool(case.lowercase)

    def counterpart(self, run: str, test: str, other: str) -> str | None:
        """What `other` calls one of the run's test sets, if it has it."""
        same = [x for x in self.of(other) if self.key(other, x) == self.key(run, test)]
        exact = [x for x in same if self.of(other)[x] == self.of(run)[test] or x == test]
        return next(iter(exact + same), None)

    def labels(self, runs: list[str]) -> dict[tuple[str, str], str]:
        """One name for each test set throughout a study, by run and the run's own name for it."""
        first: dict[object, Origin] = {}
        keys = {}
        for run in runs:
            for test, origin in self.of(run).items():
                keys[run, test] = key = (self.key(run, test), origin.test)
                first.setdefault(key, origin)
        labels: dict[object, str] = {}
        names = [origin.test for origin in first.values()]
        for each, origin in first.items():
            label = origin.test if names.count(origin.test) == 1 else FOREIGN.join(origin)
            labels[each] = f"{label}.{len(labels) + 1}" if label in labels.values() else label
        return {place: labels[each] for place, each in keys.items()}
