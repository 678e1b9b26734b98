"""Copy the model that validated best among a sweep's points to the folder OUTPUT."""

import shutil
from argparse import Namespace
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import read_json, staged_folder, write_json


def _model(run: str, seed: int) -> Path:
    return Path(paths.run_folder(run, seed), "model")


def _point(run: str, values: object, seed: int) -> dict[str, Any]:
    """Rewards of different kinds cannot be compared, so it goes by BLEU wherever that is known."""
    record = read_json(_model(run, seed) / "provenance.json")
    metric = "bleu" if "bleu" in record["best"] else "loss"
    kept = {key: record[key] for key in ("training_seconds", "peak_megabytes")}
    return {"run": run, "values": values, "metric": metric, "score": record["best"][metric], **kept}


def choose(arguments: Namespace) -> None:
    points = [_point(run, values, arguments.seed) for run, values in arguments.settings.items()]
    points.sort(key=lambda point: point["score"] * (-1 if point["metric"] == "bleu" else 1))
    winner = points[0]
    with staged_folder(arguments.output, "model.json") as folder:
        hidden = shutil.ignore_patterns(".*")
        model = _model(winner["run"], arguments.seed)
        shutil.copytree(model, folder, ignore=hidden, dirs_exist_ok=True)
        write_json(folder / paths.SWEEP, points)
    log.info("chose %s: validation %s %.2f", winner["run"], winner["metric"], winner["score"])


if __name__ == "__main__":
    parser = step_parser(__doc__, "each point's values, by its run's name")
    parser.add_argument("--seed", type=int, default=1)
    run_step(choose, parser)
