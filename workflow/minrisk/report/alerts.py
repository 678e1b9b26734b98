"""What a reader must know before trusting a study's table."""

from collections.abc import Iterator

from minrisk.report.markup import Row
from minrisk.report.results import Model, Result, Results, values_text
from minrisk.report.splits import dataset_name


def _why_rejected(model: Model) -> str:
    if model.gamed_steps:
        return "gamed its reward"
    start, last = map(model.reward_at, (0, model.provenance["rejected"][-1]["step"]))
    change = f"stayed at {start:.3g}" if last == start else f"fell from {start:.3g} to {last:.3g}"
    return f"got worse while its reward {change},"


def _of_model(result: Result, name: str) -> Iterator[str]:
    (model,) = result.models
    record, seed = model.provenance, f"with seed {model.seed}"
    kept = f"Its model is that of step {record['best']['step']}."
    if collapse := record.get("collapse"):
        signs = "; ".join(collapse["signs"])
        yield f"{name} collapsed by step {collapse['step']} {seed}: {signs}. {kept}"
    if diverged := record.get("diverged"):
        cause = diverged["cause"].rstrip(".")
        yield f"{name} diverged by step {diverged['step']} {seed}: {cause}. {kept}"
    if rejected := record.get("rejected"):
        steps = ", ".join(dict.fromkeys(str(each["step"]) for each in rejected))
        yield (
            f"{name} {_why_rejected(model)} {seed}, so the guard rejected "
            f"step{'s' * (',' in steps)} {steps}. At step {rejected[-1]['step']}, "
            f"{'; '.join(rejected[-1]['signs'])}. {kept}"
        )
    for point in model.sweep[1:]:
        if point.get("diverged"):
            yield f"In the sweep of {name}, the point ({values_text(point)}) diverged {seed}."
    if result.reward_never_varied:
        yield f"The reward of {name} never varied {seed}, so it could teach nothing."


def _of_seeds(models: list[Model], name: str) -> Iterator[str]:
    chosen = {model.seed: values_text(model.sweep[0]) for model in models if model.sweep}
    precisions = {model.seed: model.provenance["precision"] for model in models}
    for what, values in (("chose different points", chosen), ("differ in precision", precisions)):
        if len(set(values.values())) > 1:
            listed = "; ".join(f"seed {seed}, {value}" for seed, value in values.items())
            yield f"The seeds of {name} {what}: {listed}."


def alerts(results: Results, splits: list[Row]) -> list[str]:
    found = [
        f"The runs on {dataset_name(row['dataset'])} trained without an optional corpus, "
        f"as {name} is missing."
        for row in splits
        for name in row["missing"]
    ]
    baselines = [asked.baseline for asked in results.request.comparisons]
    for system in dict.fromkeys([*(row.run for row in results.request.rows), *baselines]):
        name, models = results.name(system), results.models_of(system)
        found += _of_seeds(models, name)
    for result in results.trained:
        if not result.models[0].is_unrewarded:  # it may well fall apart: see its flags
            found += _of_model(result, results.name(result.request.run))
    return list(dict.fromkeys(found))
