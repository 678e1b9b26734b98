"""What a study holds once its controls are added: runs, test sets, rows and comparisons."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from minrisk.config.base import look_up
from minrisk.config.datasets import Dataset
from minrisk.config.metrics import as_metric, metric_key
from minrisk.config.studies import Study
from minrisk.errors import UserError
from minrisk.planning.controls import control_kinds, needs_controls
from minrisk.planning.registry import Registry
from minrisk.planning.searches import add_reranked, add_tuned_search
from minrisk.planning.testsets import FOREIGN, Assignment

Baselines = dict[str, dict[str, str]]  # what each run is compared with, by role
# A run is judged against its start and its controls. One without them gets the first of these
# that it has. A comparison in any other role is only shown.
STAND_INS = ("decoding", "members", "baseline", "outside")
RERANKED_START = "start-reranked"


class Pairing(NamedTuple):
    """One comparison. Each side has its own name for the test set."""

    run: str
    test: str
    role: str
    baseline: str
    baseline_test: str


class Outside(NamedTuple):
    """Another system's translations, and a run that has the same test set."""

    file: str
    run: str
    test: str


@dataclass(frozen=True)
class Design:
    runs: list[str]
    ensembles: list[str]
    seeds: list[int]  # all that it may take
    looks: list[int]  # the numbers of them at which it looks for verdicts
    single: dict[str, int]  # the systems that are one output, and the seed that each stands under
    tests: dict[str, list[str]]  # by run or ensemble
    labels: dict[tuple[str, str], str]  # the study's name for each of those
    outside: dict[tuple[str, str], Outside]  # by system and label
    baselines: Baselines
    pairings: list[Pairing]
    rivals: dict[str, list[str]]  # of each run that gets a verdict, its start first
    counts: dict[str, int] = field(default_factory=dict)  # seeds of those past their first look

    def _count(self, system: str) -> int:
        """A system has as many seeds as any run that is compared with it, or that it reranks."""
        runs = [system, self.baselines.get(system, {}).get("reranked", "")]
        runs += (x.run for x in self.pairings if x.baseline == system)
        return max(self.counts.get(run, self.looks[0]) for run in runs)

    def seeds_of(self, system: str) -> list[int]:
        return [self.single[system]] if system in self.single else self.seeds[: self._count(system)]

    def paired_seeds(self, pairing: Pairing) -> tuple[list[int], list[int]]:
        """The run's and the baseline's. A verdict stays with the seeds that gave it."""
        sides = self.seeds_of(pairing.run), self.seeds_of(pairing.baseline)
        count = min((len(side) for side in sides if len(side) > 1), default=1)
        if pairing.run in self.rivals:
            count = self.counts.get(pairing.run, self.looks[0])
        return sides[0][:count], sides[1][:count]

    def next_look(self, undecided: Collection[str]) -> "Design | None":
        """With more seeds for those of these runs that may have more, if any may."""
        counts = dict(self.counts)
        for run in set(undecided) - self.single.keys():
            if later := [x for x in self.looks if x > counts.get(run, self.looks[0])]:
                counts[run] = later[0]
        return replace(self, counts=counts) if counts != self.counts else None

    @property
    def last_look(self) -> "Design":
        """As it would be if no verdict ever came."""
        return replace(self, counts=dict.fromkeys(self.rivals.keys() - self.single, self.looks[-1]))

    @property
    def rows(self) -> list[tuple[str, str, int]]:
        runs = self.runs + self.ensembles
        return [
            (x, test, seed) for x in runs for test in self.tests[x] for seed in self.seeds_of(x)
        ]


def _with_controls(study: Study, registry: Registry) -> tuple[list[str], Baselines]:
    """A run that the study already has serves as a control only if it is the very same job."""
    runs, baselines = list(dict.fromkeys(study.runs)), {}
    for run in list(runs):
        settings = registry.runs[run]
        start = {"start": settings.init} if settings.init else {}
        baselines[run] = {"decoding": settings.reuse} if settings.reuse else dict(start)
        if not any(needs_controls(registry.runs[point]) for point in registry.points(run)):
            continue
        place = runs.index(run)
        for kind in control_kinds(settings, registry.has_references(run)):
            control = next((x for x in runs if registry.is_control(x, run, kind)), None)
            if control is None and study.adds_controls(run):
                place += 1
                runs.insert(place, control := registry.add_control(run, kind))
                baselines[control] = dict(start)
            if control:
                baselines[run][kind] = control
        if study.adds_controls(run):
            added = _add_searches(run, study, registry, baselines)
            runs[place + 1 : place + 1] = [x for x in added if x not in runs]
    return runs, baselines


def _add_searches(run: str, study: Study, registry: Registry, baselines: Baselines) -> list[str]:
    """The rows that show what search alone gives."""
    added = []
    if tuned := add_tuned_search(run, study.primary_metric, registry):
        baselines[run]["tuned-search"] = tuned
        added.append(tuned)
    if reranked := add_reranked(run, registry):
        baselines[run][RERANKED_START], own = reranked
        baselines[own] = {"reranked": run}
        added += reranked
    return added


def is_of_training(role: str) -> bool:
    """Whether a baseline in this role shows what the run's training did."""
    return role not in (*STAND_INS, RERANKED_START, "reranked")


def _rivals(written: list[str], pairings: list[Pairing]) -> dict[str, list[str]]:
    """A run that is only there as another's control gets no verdict."""
    controlled = [x for x in pairings if is_of_training(x.role) and x.role != "start"]
    controls, rivals = {x.baseline for x in controlled} - {x.run for x in controlled}, {}
    for run in (x for x in written if x not in controls):
        own = [x for x in pairings if x.run == run]
        own.sort(key=lambda x: (x.role != "start", x.role != "tuned-search"))
        groups = [[x for x in own if is_of_training(x.role)]]
        groups += ([x for x in own if x.role == role] for role in STAND_INS)
        if against := next(filter(None, groups), None):
            rivals[run] = list(dict.fromkeys(x.baseline for x in against))
    return rivals


def _single(systems: list[str], first_seed: int, registry: Registry) -> dict[str, int]:
    """An ensemble is one output, and so is a model that no seed changes."""
    single = {}
    for system in systems:
        own = None if system in registry.ensembles else registry.runs[system].seed
        if system in registry.ensembles or registry.only_seed(system) is not None:
            single[system] = first_seed if own is None else own
    return single


def _named_controls(path: str, study: Study, baselines: Baselines) -> list[tuple[str, str]]:
    """Each run with each control that the study names for it, but for those that it has anyway."""
    named = study.named_controls
    for run, controls in named.items():
        look_up(run, dict.fromkeys(study.runs), "run of this study", path)
        for control in controls:
            others = dict.fromkeys(x for x in study.runs if x != run)
            look_up(control, others, "other run of this study", f"{path}.{run}")
    pairs = ((run, x) for run, controls in named.items() for x in dict.fromkeys(controls))
    return [(run, x) for run, x in pairs if x not in baselines[run].values()]


def _ensembles(path: str, study: Study, seeds: list[int], registry: Registry) -> dict[str, str]:
    """The run of each, by its name."""
    for run in study.ensembles:
        look_up(run, dict.fromkeys(study.runs), "run of this study", path)
        if len(seeds) < 2 or registry.only_seed(run) is not None:
            raise UserError(f"{path}: an ensemble needs two `seeds` or more.")
    return {registry.add_ensemble(run, sorted(seeds)): run for run in study.ensembles}


def _outside(
    path: str, study: Study, labels: dict[tuple[str, str], str], registry: Registry
) -> dict[tuple[str, str], Outside]:
    """A test set is named as in the study's tables, or as DATASET/TEST."""
    places: dict[str, tuple[str, str]] = {}
    for (run, test), label in sorted(labels.items(), key=lambda item: FOREIGN in item[0][1]):
        whole = test if FOREIGN in test else f"{registry.runs[run].dataset}{FOREIGN}{test}"
        for name in (label, whole):
            places.setdefault(name, (run, test))
    found = {}
    for system, files in study.outside.items():
        if system in registry.runs:
            raise UserError(f"{path}.{system}: a run has this name. Choose another.")
        for name, file in files.items():
            place = look_up(name.replace("/", FOREIGN), places, "test set", f"{path}.{system}")
            found[system, labels[place]] = Outside(file, *place)
    return found


def _paired(path: str, run: str, against: dict[str, str], tests: Assignment) -> Iterator[Pairing]:
    """A paired test needs both runs to have translated the same text."""
    shared = [
        Pairing(run, test, role, other, counterpart)
        for test in tests.of(run)
        for role, other in against.items()
        if (counterpart := tests.counterpart(run, test, other))
    ]
    for role, key in (("baseline", "baseline"), ("control", "controls")):
        if role in against and not any(pairing.role == role for pairing in shared):
            raise UserError(
                f"{path}.{key}: {run} and {against[role]} differ in their test sets, or in "
                "`lowercase`. Name a test set for both under `tests`, or compare their "
                "translations with `minrisk compare`."
            )
    yield from shared


def with_all_metrics(study: Study, registry: Registry) -> Study:
    """Its metrics gain its `primary`, and each function of the user's that a run trains on."""
    metrics = {metric_key(metric): metric for metric in study.metrics}
    points = (registry.runs[point] for run in study.runs for point in registry.points(run))
    for reward in filter(None, (run.objective.rewarded_by for run in points)):
        for leaf in (x for x in reward.leaves() if x.is_users and x.unit != "ids"):
            metrics.setdefault(leaf.name, as_metric(leaf.model_copy(update={"weight": 1.0})))
    primary = study.primary_metric
    if primary != "bleu":
        primary = metrics.setdefault(metric_key(primary), primary)
    return study.model_copy(update={"metrics": list(metrics.values()), "primary": primary})


def design(name: str, study: Study, registry: Registry, datasets: dict[str, Dataset]) -> Design:
    path, seeds = f"studies.{name}", list(dict.fromkeys(study.seeds))
    runs, baselines = _with_controls(study, registry)
    ensembles = _ensembles(f"{path}.ensembles", study, seeds[: study.looks[0]], registry)
    baselines |= {ensemble: {"members": run} for ensemble, run in ensembles.items()}
    written, systems = [*dict.fromkeys(study.runs), *ensembles], [*runs, *ensembles]

    tests = Assignment(registry, datasets)
    named = _named_controls(f"{path}.controls", study, baselines)
    for test_set in study.tests:
        tests.give_named(test_set, systems, f"{path}.tests")
    for run, control in named:
        tests.share(run, control)
    # What a run is compared with translates whatever the run does, so descendants go first.
    depths = {run: (len(registry.lineage(run)), bool(registry.runs[run].reuse)) for run in systems}
    for run in sorted(systems, key=depths.__getitem__, reverse=True):
        for other in baselines.setdefault(run, {}).values():
            tests.share(run, other)
    for run in (x for x in systems if "reranked" in baselines[x]):
        tests.share(baselines[run]["reranked"], run)
    labels = tests.labels(systems)
    outside = _outside(f"{path}.outside", study, labels, registry)

    if study.baseline is not None:
        known = dict.fromkeys([*study.runs, *study.outside])
        look_up(study.baseline, known, "run of this study", f"{path}.baseline")
        for run in written if study.baseline in study.runs else ():
            if study.baseline not in (run, *baselines[run].values()):
                baselines[run]["baseline"] = study.baseline
    pairings = [x for run in systems for x in _paired(path, run, baselines[run], tests)]
    pairings += [x for run, other in named for x in _paired(path, run, {"control": other}, tests)]
    pairings += [
        Pairing(run, test, "outside", system, label)
        for (run, test), own_label in labels.items()
        for system, label in outside
        if run in written and label == own_label
    ]
    for system in study.names:
        look_up(system, dict.fromkeys([*systems, *study.outside]), "row", f"{path}.names")
    names = {run: list(tests.of(run)) for run in systems}
    baselines = {run: against for run, against in baselines.items() if against}
    starts = [x.baseline for x in pairings if x.role != "outside"]
    single = _single([*systems, *starts], seeds[0], registry)
    single |= dict.fromkeys(study.outside, seeds[0])
    return Design(
        *(runs, list(ensembles), seeds, study.looks, single, names, labels, outside),
        *(baselines, pairings, _rivals(written, pairings)),
    )
