"""What a study holds once its controls are added: runs, test sets, rows and comparisons."""

from dataclasses import dataclass

from minrisk.config.base import look_up
from minrisk.config.datasets import TEST_PREFIX, Dataset
from minrisk.config.studies import Study
from minrisk.errors import UserError
from minrisk.planning.controls import CONTROL_KINDS, ControlKind, control_kind
from minrisk.planning.registry import Registry

FOREIGN = "@"  # another dataset's test set is DATASET@TEST. No name holds this character.


@dataclass(frozen=True)
class Design:
    runs: list[str]
    seeds: list[int]
    tests: dict[str, list[str]]  # by run
    baselines: dict[str, dict[str, str]]  # what each run is compared with, by role

    @property
    def rows(self) -> list[tuple[str, str, int]]:
        return [(run, test, s) for run in self.runs for test in self.tests[run] for s in self.seeds]


def _find_control(run: str, kind: ControlKind, among: list[str], registry: Registry) -> str | None:
    among = [x for x in among if not registry.runs[x].reuse]
    fitting = (x for x in among if registry.budgets(x) == registry.budgets(run))
    return next((x for x in fitting if control_kind(registry.runs[x]) == kind), None)


def _foreign_tests(path: str, study: Study, datasets: dict[str, Dataset]) -> list[tuple[str, str]]:
    tests = []
    for written in dict.fromkeys(study.tests):
        name, _, test = written.partition("/")
        dataset = look_up(name, datasets, "dataset", f"{path}.tests")
        if test:
            look_up(test, dataset.tests, f"test set of {name}", f"{path}.tests")
        tests += [(name, each) for each in ([test] if test else dataset.tests)]
    return tests


def _tests(
    path: str, study: Study, own: dict[str, str], datasets: dict[str, Dataset]
) -> dict[str, list[str]]:
    """Each run's test sets. `own` gives its dataset."""
    tests = {run: list(datasets[name].tests) for run, name in own.items()}
    for name, test in dict.fromkeys(_foreign_tests(path, study, datasets)):
        languages = datasets[name].languages
        fitting = [run for run in own if datasets[own[run]].languages == languages]
        if not fitting:
            raise UserError(f"{path}.tests: {name} is {'-'.join(languages)}, and no run here is.")
        for run in fitting:
            if own[run] != name:
                tests[run].append(f"{name}{FOREIGN}{test}")
    return tests


def _against_baseline(
    path: str, study: Study, registry: Registry, datasets: dict[str, Dataset]
) -> list[str]:
    """The study's other written runs. A paired test needs them to share its test sets."""

    def tests(run: str) -> list[object]:
        dataset = datasets[str(registry.runs[run].dataset)]
        return [(x, dataset.split_identity(TEST_PREFIX + x)) for x in sorted(dataset.tests)]

    if study.baseline is None:
        return []
    look_up(study.baseline, dict.fromkeys(study.runs), "run of this study", f"{path}.baseline")
    others = [run for run in study.runs if run != study.baseline]
    for run in others:
        if tests(run) != tests(study.baseline):
            raise UserError(
                f"{path}.baseline: {run} and {study.baseline} differ in their test sets, or in how "
                "those are prepared. Compare their translations with `minrisk compare`."
            )
    return others


def design(name: str, study: Study, registry: Registry, datasets: dict[str, Dataset]) -> Design:
    """A control that the study already has, written or added for another run, is used again."""
    path, runs, baselines = f"studies.{name}", list(dict.fromkeys(study.runs)), {}
    for run in runs:
        look_up(run, registry.entries, "run", f"{path}.runs")
    for run in list(runs):
        settings = registry.runs[run]
        if settings.reuse:
            baselines[run] = {"decoding": settings.reuse}
        if settings.init is None or settings.reuse:
            continue
        baselines[run] = {"start": settings.init}
        place = runs.index(run)
        for kind in () if control_kind(settings) else CONTROL_KINDS:
            control = _find_control(run, kind, runs, registry)
            if control is None and study.controls:
                place += 1
                runs.insert(place, control := registry.add_control(run, kind))
                baselines[control] = {"start": settings.init}
            if control:
                baselines[run][kind] = control
    for run in _against_baseline(path, study, registry, datasets):
        if study.baseline not in baselines.setdefault(run, {}).values():
            baselines[run]["baseline"] = str(study.baseline)
    own = {run: str(registry.runs[run].dataset) for run in runs}
    seeds = list(dict.fromkeys(study.seeds))
    return Design(runs, seeds, _tests(path, study, own, datasets), baselines)
