"""What a study's table step is asked for, and the files that it reads."""

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.config.datasets import TEST_PREFIX
from minrisk.planning.experiment import Experiment

_SHOWN = {"dataset", "init", "reuse", "decode", "paper"}


def table_request(experiment: Experiment, study: str) -> Entry:
    """An `report.results.TableRequest`."""
    design, runs, datasets = experiment.designs[study], experiment.runs, experiment.datasets
    rows: list[Entry] = [
        {"run": run, "test": test, "seed": seed}
        | runs[run].model_dump(include=_SHOWN, exclude_none=True)
        for run, test, seed in design.rows
    ]
    splits = dict.fromkeys(
        (row["dataset"], split)
        for row in rows
        for split in ("train", "valid", TEST_PREFIX + row["test"])
    )
    comparisons = [
        {"run": run, "baseline": baseline, "role": role}
        | {"dataset": runs[run].dataset, "test": test, "seeds": design.seeds}
        for run in design.runs
        for test in design.tests[run]
        for role, baseline in design.baselines.get(run, {}).items()
    ]
    return {
        "study": study,
        "note": experiment.config.studies[study].note,
        "rows": rows,
        "splits": [
            {"dataset": x, "split": split, "published": datasets[x].published_sizes.get(split)}
            for x, split in splits
        ],
        "comparisons": comparisons,
        "beams": experiment.config.beams,
    }


def table_inputs(request: Entry) -> list[str]:
    files = [
        stage(split["dataset"], split["split"])
        for split in request["splits"]
        for stage in (paths.tokenized, paths.binary)
    ]
    for row in request["rows"]:
        folder = paths.run_folder(row["run"], row["seed"])
        trained = paths.run_folder(row.get("reuse", row["run"]), row["seed"])
        files += [paths.subwords(row["dataset"]), f"{trained}/model"]
        files += [f"{folder}/{row['test']}.txt", f"{folder}/{row['test']}.score.json"]
        if request["beams"] and row["seed"] == request["rows"][0]["seed"]:
            files.append(f"{folder}/beams.json")
    for asked in request["comparisons"]:
        folders = (paths.run_folder(asked["baseline"], seed) for seed in asked["seeds"])
        files += [f"{folder}/{asked['test']}.txt" for folder in folders]
    return list(dict.fromkeys(files))
