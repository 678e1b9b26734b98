"""The job that writes a study's tables and report."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from pydantic import Field

from minrisk.config import evaluation_paths, paths
from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.metrics import metric_key
from minrisk.jobs import data, evaluation
from minrisk.jobs.ancestry import jobs_behind, texts_learned_from
from minrisk.jobs.own_files import own_files
from minrisk.jobs.plan import Job, Plan
from minrisk.jobs.preflight import check_study
from minrisk.jobs.request import Request
from minrisk.jobs.training import model
from minrisk.planning.controls import ControlKind
from minrisk.planning.experiment import Experiment
from minrisk.planning.studies import Design
from minrisk.report.request import ComparisonRequest, RowRequest, TableRequest
from minrisk.storage import read_json

UNDECIDED = "undecided.json"  # the runs that more seeds may give a verdict
_SHOWN = {"init", "reuse", "decode", "paper"}


def _styled(experiment: Experiment, design: Design) -> set[tuple[str | None, str]]:
    """The runs on `diversity`, each with a test set. Their starts give the plain samples."""
    runs = experiment.registry.runs
    return {
        (name, design.labels[run, test])
        for run, test, _ in design.rows
        if runs[run].objective.kind == "diversity" and not runs[run].reuse
        for name in (run, runs[run].init)
    }


def _rows(experiment: Experiment, design: Design) -> Iterator[Entry]:
    registry, styled = experiment.registry, _styled(experiment, design)
    controls = {x.baseline for x in design.pairings if x.role in get_args(ControlKind)}
    for run, test, seed in design.rows:
        row = {"run": run, "test": test, "seed": seed, "dataset": experiment.data_of(run)}
        row |= registry.runs[run].model_dump(mode="json", include=_SHOWN, exclude_none=True)
        extras = {
            "test_set": design.labels[run, test],
            "tuned": run in registry.decodings,
            "members": registry.ensembles.get(run),
            "no_beams": run in controls or not registry.has_references(run, "valid"),
            "styled": (run, design.labels[run, test]) in styled and "reuse" not in row,
        }
        yield row | {key: value for key, value in extras.items() if value}
    for (system, label), outside in design.outside.items():
        yield {
            **{"run": system, "test": outside.test, "seed": design.seeds[0], "test_set": label},
            **{"dataset": experiment.data_of(outside.run), "outside": True},
        }


def _splits(experiment: Experiment, design: Design) -> list[Entry]:
    sizes = {
        (experiment.data_of(run), split): experiment.datasets[str(experiment.runs[run].dataset)]
        for run, test, _ in design.rows
        for split in ("train", "valid", TEST_PREFIX + test)
    }
    return [
        {"dataset": folder, "split": split, "published": dataset.published_sizes.get(split)}
        for (folder, split), dataset in sizes.items()
    ]


def _verdicts(design: Design, pool: bool) -> Iterator[Entry]:
    """A run is judged on the test sets that all its rivals have."""
    paired = {(x.run, x.test, x.baseline) for x in design.pairings}
    for run, rivals in design.rivals.items():
        has = {test: [x for x in rivals if (run, test, x) in paired] for test in design.tests[run]}
        most = max(has.values(), key=len)
        groups = [[test] for test in has if has[test]]
        for tests in [[test for test in has if has[test] == most]] if pool else groups:
            verdict = {"run": run, "rivals": has[tests[0]], "tests": tests}
            yield verdict | {"may_add_seeds": run not in design.single}


def table_settings(experiment: Experiment, study: str, design: Design | None = None) -> Entry:
    """A `TableRequest`, as JSON, as far as the config says. By default, of the first look."""
    design, settings = design or experiment.designs[study], experiment.config.studies[study]
    comparisons = [
        pairing._asdict()
        | {"dataset": experiment.data_of(pairing.run)}
        | dict(zip(("seeds", "baseline_seeds"), design.paired_seeds(pairing), strict=True))
        for pairing in design.pairings
    ]
    as_written = {"note", "metrics", "names", "baseline", "margin"}
    return {
        "study": study,
        "rows": list(_rows(experiment, design)),
        "splits": _splits(experiment, design),
        "comparisons": comparisons,
        "verdicts": list(_verdicts(design, settings.pool)),
        "primary": metric_key(settings.primary_metric),
        "looks": design.looks,
        "beams": experiment.config.beams,
        **settings.model_dump(mode="json", include=as_written),
    }


class TableJobRequest(Request):
    step = "table"
    version = 3
    outputs = (
        *("table.tsv", "table.md", "table.tex", "paper.md", "paper.tex", "report.html"),
        *("comparisons.tsv", "sentences.tsv", "lengths.tsv", "provenance.json"),
        *("curves.png", "curves.pdf", "plots", "verdicts.tsv", "summary.txt"),
        evaluation_paths.EVIDENCE,
        UNDECIDED,  # last, as outputs are paired with their places in order, and it has none
    )
    fills_folder = True

    settings: TableRequest = Field(
        description="{study: NAME, rows: [{run: NAME, dataset: NAME, test: NAME}, ...]}"
    )
    results: list[Path] = []  # all that it reads, which the report finds by their names
    own_files: dict[str, str] = {}  # the hashes of the user's files, which `results` rest on

    def meaning(self) -> Entry:
        """The table shows settings as they were written. What those name is among `results`."""
        return {"settings": self.settings.chosen(), "results": self.results}


def _models(plan: Plan, run: str, seed: int) -> Iterator[Path]:
    """A run's model, and those that it was taken or chosen from."""
    trained = plan.registry.trained(run)
    own = [] if run in plan.registry.ensembles else [run]
    for name in dict.fromkeys([*plan.registry.points(trained), trained, *own]):
        yield model(plan, name, seed)


def _row_results(plan: Plan, asked: TableRequest, row: RowRequest) -> Iterator[Path | None]:
    run, seed = row.run, row.seed
    yield data.subwords(plan, row.dataset)
    yield from evaluation.judged(
        plan, asked.study, run, seed, row.label if row.outside else row.test
    )
    if row.outside:
        return
    yield evaluation.score(plan, run, seed, row.test)
    yield evaluation.tuning(plan, run, seed)
    for member in row.members or [seed]:
        yield from _models(plan, run, member)
    if row.styled:
        yield evaluation.styles(plan, run, seed, row.test)
    if asked.beams and not (row.members or row.no_beams) and seed == asked.rows[0].seed:
        yield evaluation.beams(plan, run, seed)


def _results(plan: Plan, asked: TableRequest) -> Iterator[Path | None]:
    for split in asked.splits:
        yield data.tokenize(plan, split.dataset, split.split)
        yield data.binarize(plan, split.dataset, split.split)
    for row in asked.rows:
        yield from _row_results(plan, asked, row)
    for pair in asked.comparisons:
        for seed in pair.baseline_seeds or pair.seeds:
            test = pair.baseline_test or pair.test
            yield from evaluation.judged(plan, asked.study, pair.baseline, seed, test)
            if pair.role != "outside":
                yield from _models(plan, pair.baseline, seed)


def _decoded(plan: Plan, pair: ComparisonRequest) -> Iterator[Job]:
    """The jobs that translate for the two sides of a comparison, in their first seeds."""
    sides = [(pair.run, pair.seeds, pair.test)]
    if pair.role != "outside":
        sides.append((pair.baseline, pair.baseline_seeds or [], pair.baseline_test or pair.test))
    for system, seeds, test in sides:
        yield plan.makers[evaluation.translations(plan, system, seeds[0], test)]


def _in_results(path: Path) -> str:
    return str(path.relative_to(paths.RESULTS))


def _with_ancestry(plan: Plan, asked: TableRequest) -> TableRequest:
    """With what only the jobs show: the text that each run has seen, and the jobs of a seed."""
    pairs: dict[str, list[ComparisonRequest]] = {}
    for pair in asked.comparisons:
        pairs.setdefault(pair.run, []).append(pair)

    def behind(run: str) -> list[Job]:
        return jobs_behind(x for pair in pairs[run] for x in _decoded(plan, pair))

    def usage(run: str) -> list[str]:
        only_seed = plan.registry.only_seed
        seeded = (x for x in behind(run) if "seed" in x.names and only_seed(x.names["run"]) is None)
        return [_in_results(plan.usage[job.output]) for job in seeded]

    texts = {run: list(map(_in_results, texts_learned_from(behind(run)))) for run in pairs}
    verdicts = [x.model_copy(update={"usage": usage(x.run)}) for x in asked.verdicts]
    return asked.model_copy(update={"seen_texts": texts, "verdicts": verdicts})


def _request(plan: Plan, study: str, design: Design) -> TableJobRequest:
    asked = TableRequest(**table_settings(plan.experiment, study, design))
    results = list(dict.fromkeys(filter(None, _results(plan, asked))))
    asked = _with_ancestry(plan, asked)
    named = [x for verdict in asked.verdicts for x in verdict.usage]
    named += (x for texts in asked.seen_texts.values() for x in texts)
    reads = [*results, *(plan.usage[x] for x in results), *(Path(paths.RESULTS, x) for x in named)]
    return TableJobRequest(
        settings=asked, results=list(dict.fromkeys(reads)), own_files=own_files(plan, results)
    )


def plan_every_seed(plan: Plan, study: str) -> None:
    """Add the jobs that `seeds: auto` would need if no verdict ever came, but for its tables."""
    if len((design := plan.experiment.designs[study]).looks) > 1:
        _request(plan, study, design.last_look)


def table(plan: Plan, study: str) -> Path:
    """With `seeds: auto` there is a table for each look, and the latest one is published.

    Each says which runs need more seeds, so the plan goes only as far as the first unfinished one.
    """
    look_up(study, plan.experiment.config.studies, "study", "target")
    check_study(plan.experiment, study)
    design: Design | None = plan.experiment.designs[study]
    places = [Path(paths.study_folder(study), x) for x in TableJobRequest.outputs[:-1]]
    while design:
        plan.withdraw(places[0])
        plan.add(_request(plan, study, design), {"study": study}, *map(str, places))
        folder = plan.makers[places[0]].folder
        design = design.next_look(read_json(folder.folder / UNDECIDED) if folder.finished else [])
    return places[0]
