"""The job that writes a study's tables and report."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from minrisk.config import paths
from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.metrics import metric_key
from minrisk.jobs import data, evaluation
from minrisk.jobs.own_files import own_files
from minrisk.jobs.plan import Plan
from minrisk.jobs.preflight import check_study
from minrisk.jobs.request import Request
from minrisk.jobs.training import model
from minrisk.planning.experiment import Experiment
from minrisk.report.request import RowRequest, TableRequest

_SHOWN = {"init", "reuse", "decode", "paper"}


def _styled(experiment: Experiment, study: str) -> set[tuple[str | None, str]]:
    """The runs on `diversity`, each with a test set. Their starts give the plain samples."""
    design, runs = experiment.designs[study], experiment.registry.runs
    return {
        (name, design.labels[run, test])
        for run, test, _ in design.rows
        if runs[run].objective.kind == "diversity" and not runs[run].reuse
        for name in (run, runs[run].init)
    }


def _rows(experiment: Experiment, study: str) -> Iterator[Entry]:
    design, registry = experiment.designs[study], experiment.registry
    styled = _styled(experiment, study)
    for run, test, seed in design.rows:
        row = {"run": run, "test": test, "seed": seed, "dataset": experiment.data_of(run)}
        row |= registry.runs[run].model_dump(mode="json", include=_SHOWN, exclude_none=True)
        extras = {
            "test_set": design.labels[run, test],
            "select": metric_key(registry.runs[run].select),
            "tuned": run in registry.decodings,
            "members": registry.ensembles.get(run),
            "no_beams": not registry.has_references(run, "valid"),
            "styled": (run, design.labels[run, test]) in styled and "reuse" not in row,
        }
        yield row | {key: value for key, value in extras.items() if value}
    for (system, label), outside in design.outside.items():
        yield {
            **{"run": system, "test": outside.test, "seed": design.seeds[0], "test_set": label},
            **{"dataset": experiment.data_of(outside.run), "outside": True},
        }


def _splits(experiment: Experiment, study: str) -> list[Entry]:
    sizes = {
        (experiment.data_of(run), split): experiment.datasets[str(experiment.runs[run].dataset)]
        for run, test, _ in experiment.designs[study].rows
        for split in ("train", "valid", TEST_PREFIX + test)
    }
    return [
        {"dataset": folder, "split": split, "published": dataset.published_sizes.get(split)}
        for (folder, split), dataset in sizes.items()
    ]


def table_settings(experiment: Experiment, study: str) -> Entry:
    """A `TableRequest`, as JSON."""
    design, settings = experiment.designs[study], experiment.config.studies[study]
    comparisons = [
        pairing._asdict()
        | {"dataset": experiment.data_of(pairing.run), "seeds": design.seeds_of(pairing.run)}
        | {"baseline_seeds": design.seeds_of(pairing.baseline)}
        for pairing in design.pairings
    ]
    return {
        "study": study,
        "rows": list(_rows(experiment, study)),
        "splits": _splits(experiment, study),
        "comparisons": comparisons,
        "beams": experiment.config.beams,
        **settings.model_dump(mode="json", include={"note", "metrics", "names", "baseline"}),
    }


class TableJobRequest(Request):
    step = "table"
    version = 2
    outputs = (
        *("table.tsv", "table.md", "table.tex", "paper.md", "paper.tex", "report.html"),
        *("comparisons.tsv", "sentences.tsv", "lengths.tsv", "provenance.json"),
        *("curves.png", "curves.pdf", "plots"),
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


def table(plan: Plan, study: str) -> Path:
    look_up(study, plan.experiment.config.studies, "study", "target")
    check_study(plan.experiment, study)
    asked = TableRequest(**table_settings(plan.experiment, study))
    results = list(dict.fromkeys(filter(None, _results(plan, asked))))
    costs = [plan.usage[result] for result in results]
    request = TableJobRequest(
        settings=asked, results=results + costs, own_files=own_files(plan, results)
    )
    places = (f"{paths.study_folder(study)}/{name}" for name in request.outputs)
    return plan.add(request, {"study": study}, *places)
