"""Refuses what needs references on text that has none, and picks a `select` that needs none."""

from minrisk.config.base import Entry
from minrisk.config.datasets import Dataset
from minrisk.config.metrics import metric_key, needs_references
from minrisk.config.runs import Run
from minrisk.errors import UserError


def default_selection(run: Run, dataset: Dataset) -> Entry:
    """For a run that gives no `select`."""
    if dataset.has_references("valid"):
        return {}
    return {"select": "reward" if run.objective.rewarded_by else "last"}


def check_references(path: str, run: Run, dataset: Dataset, tunes_decoding: bool) -> None:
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
