"""What a study's table step is asked for, and the files that it reads."""

from collections.abc import Iterator

from minrisk.config import evaluation_paths, paths
from minrisk.config.base import Entry
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.metrics import QUICK, metric_key
from minrisk.planning.experiment import Experiment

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


def table_request(experiment: Experiment, study: str) -> Entry:
    """A `report.request.TableRequest`."""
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


def _judged(request: Entry, system: str, seed: int, test: str, outside: bool) -> Iterator[str]:
    """One system's translations, and their statistics if a metric is too slow for the table."""
    if outside:
        yield evaluation_paths.outside(request["study"], system, test)
    else:
        yield evaluation_paths.translations(system, seed, test)
    if any(metric not in QUICK for metric in request["metrics"]):
        yield evaluation_paths.statistics(request["study"], system, seed, test)


def _row_inputs(request: Entry, row: Entry) -> Iterator[str]:
    run, seed, outside = row["run"], row["seed"], "outside" in row
    yield paths.subwords(row["dataset"])
    yield from _judged(request, run, seed, row["test_set" if outside else "test"], outside)
    if outside:
        return
    folder = paths.run_folder(run, seed)
    yield f"{folder}/{row['test']}.score.json"
    for member in row.get("members", [seed]):
        yield f"{paths.run_folder(row.get('reuse') or run, member)}/model"
    if "styled" in row:
        yield evaluation_paths.styles(run, seed, row["test"])
    if "tuned" in row:
        yield evaluation_paths.tuning(run, seed)
    if "members" not in row:
        yield f"{folder}/model"
        if request["beams"] and "no_beams" not in row and seed == request["rows"][0]["seed"]:
            yield f"{folder}/beams.json"


def table_inputs(request: Entry) -> list[str]:
    files = [
        stage(split["dataset"], split["split"])
        for split in request["splits"]
        for stage in (paths.tokenized, paths.binary)
    ]
    files += (file for row in request["rows"] for file in _row_inputs(request, row))
    for asked in request["comparisons"]:
        baseline, outside = asked["baseline"], asked["role"] == "outside"
        for seed in asked["baseline_seeds"]:
            files += _judged(request, baseline, seed, asked["baseline_test"], outside)
            files += [] if outside else [f"{paths.run_folder(baseline, seed)}/model"]
    return list(dict.fromkeys(files))
