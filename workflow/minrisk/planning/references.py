"""Fits a run to what its text has: references or none, and rejected translations or none."""

from minrisk.config.base import Entry
from minrisk.config.datasets import Dataset
from minrisk.config.metrics import metric_key, needs_references
from minrisk.config.objectives import PairSettings
from minrisk.config.presets import built_in
from minrisk.config.rewards import spell_out
from minrisk.config.runs import Run
from minrisk.errors import UserError

_OF_DRAWING = ("reward", "rank", "samples", "candidates")


def default_selection(run: Run, dataset: Dataset) -> Entry:
    """For a run that gives no `select`."""
    if dataset.has_references("valid"):
        return {}
    return {"select": "reward" if run.objective.rewarded_by else "last"}


def with_given_pairs(run: Run, entry: Entry, dataset: Dataset) -> Entry:
    """DPO and CPO take the corpus's own pairs, unless the run says how to draw or rank others."""
    objective = run.objective
    if not (isinstance(objective, PairSettings) and dataset.has_rejected):
        return entry
    written = spell_out(entry["objective"])
    preset = type(objective)(**built_in()["objectives"][objective.kind])
    draws = any(x in written or getattr(objective, x) != getattr(preset, x) for x in _OF_DRAWING)
    if draws or "given" in objective.model_fields_set:
        return entry
    return entry | {"objective": {**written, "given": True}}


def check_references(path: str, run: Run, dataset: Dataset, tunes_decoding: bool) -> None:
    if run.objective.reads_rejected and not dataset.has_rejected:
        raise UserError(
            f"{path}.objective: `given` pairs need a training corpus with `rejected`, and "
            f"{run.dataset} has none."
        )
    if not dataset.has_references("train") and run.steps != 0:
        use = "`both_directions`" if run.both_directions else run.objective.use_of_references
        if use:
            raise UserError(
                f"{path}: {use} needs references, and {run.dataset} trains on `source_only` text. "
                "Start from a trained model, with `self-training` or a reward such as `similarity`."
            )
    if dataset.has_references("valid"):
        return
    lack = f"needs references, and the validation set of {run.dataset} is `source_only`"
    if needs_references(run.select):
        raise UserError(f"{path}.select: {metric_key(run.select)} {lack}.")
    if (reward := run.objective.rewarded_by) and reward.needs_references:
        raise UserError(f"{path}: validating the reward {reward.name} {lack}.")
    if tunes_decoding and run.select == "last":
        raise UserError(f"{path}.decode: choosing by BLEU {lack}. Give `select` another metric.")


def check_choice(path: str, points: list[Run], has_references: bool) -> None:
    """That a sweep's points can be ranked. Unlike rewards are ranked by BLEU."""
    by = {repr(x.rewards if x.select == "reward" else x.select) for x in points}
    if any(x.select == "last" for x in points) or (len(by) > 1 and not has_references):
        raise UserError(
            f"{path}: a sweep needs one metric to choose among its points by. Give it as `select`."
        )
