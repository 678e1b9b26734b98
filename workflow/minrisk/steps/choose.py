"""Copy the model that validated best among a sweep's points to the folder OUTPUT."""

from pathlib import Path

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.config.metrics import better_sign, metric_key
from minrisk.config.runs import Training
from minrisk.errors import UserError
from minrisk.jobs.training import ChooseRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import link_tree, read_json, staged_folder, write_json


def _model(run: str, seed: int) -> Path:
    return Path(paths.model(run, seed))


def _common_metric(records: list[Entry]) -> str:
    """The points' own `select`. BLEU stands in where those differ, as unlike rewards do."""
    runs = [Training.model_validate(record["settings"]) for record in records]
    selections = {
        repr(getattr(run.objective, "reward", None) if run.select == "reward" else run.select)
        for run in runs
    }
    return metric_key(runs[0].select) if len(selections) == 1 else "bleu"


def _point(run: str, values: object, record: Entry, metric: str) -> Entry:
    kept = {key: record[key] for key in ("training_seconds", "peak_megabytes")}
    score = {"metric": metric, "score": record["best"].get(metric)}
    return {"run": run, "values": values, **score, **kept, "diverged": record.get("diverged")}


def choose(request: ChooseRequest) -> None:
    sweep, seed = request.settings, request.seed
    records = {run: read_json(_model(run, seed) / "provenance.json") for run in sweep}
    metric = _common_metric(list(records.values()))
    points = [_point(run, values, records[run], metric) for run, values in sweep.items()]
    points.sort(key=lambda x: (bool(x["diverged"]), -better_sign(metric) * (x["score"] or 0)))
    winner = points[0]
    if winner["diverged"]:
        raise UserError(
            f"every point of the sweep diverged ({', '.join(sweep)}). Lower `lr` or set `clip`."
        )
    with staged_folder(request.output, "model.json") as folder:
        link_tree(_model(winner["run"], seed), folder)
        write_json(folder / paths.SWEEP, points)
    for point in (x for x in points if x["diverged"]):
        log.warning("%s diverged, and was left out", point["run"])
    log.info("chose %s: validation %s %.2f", winner["run"], metric, winner["score"])


if __name__ == "__main__":
    run_step(choose, ChooseRequest, __doc__)
