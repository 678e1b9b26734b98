"""Finds the runs whose seeds were not made alike, and so must not be averaged."""

from collections.abc import Iterator
from pathlib import Path

from minrisk.config import paths
from minrisk.config.flat import flattened
from minrisk.config.runs import Training
from minrisk.report.results import Model, Results


def _differences(models: list[Model]) -> Iterator[str]:
    """A setting that an older release did not record had its default."""
    stored = (model.provenance["settings"] for model in models)
    known = ({k: x for k, x in each.items() if k in Training.model_fields} for each in stored)
    settings = [flattened(Training.model_validate(each).trained_settings()) for each in known]
    for key in dict.fromkeys(key for each in settings for key in each):
        values = [each.get(key) for each in settings]
        if any(value != values[0] for value in values):
            listed = (
                f"{x} with seed {model.seed}" for x, model in zip(values, models, strict=True)
            )
            yield f"{key} is {', '.join(listed)}"
    if len({model.provenance.get("reward_code") for model in models} - {None}) > 1:
        yield "the reward's code differs"


def _stored(results: Results, point: str, models: list[Model]) -> list[Model]:
    """A user may have deleted the points that lost."""
    seeds = (x.seed for x in models if Path(paths.run_folder(point, x.seed), "model").exists())
    return [results.model(point, seed) for seed in seeds]


def mismatch(results: Results, system: str) -> str:
    """How a system's seeds differ, or nothing. A sweep's seeds may choose different points, so
    there each point is held to itself."""
    models = results.models_of(system)
    if len(models) < 2:
        return ""
    points = [_stored(results, point["run"], models) for point in models[0].sweep]
    return "; ".join(dict.fromkeys(x for group in points or [models] for x in _differences(group)))
