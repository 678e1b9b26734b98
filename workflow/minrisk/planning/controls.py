"""The runs that show whether a reward did anything: more MLE, and a constant reward."""

from typing import Literal

from minrisk.config.base import Entry
from minrisk.config.objectives import MleSettings, ReinforceSettings, RewardSettings
from minrisk.config.runs import Run

ControlKind = Literal["more-mle", "constant"]
CONTROL_KINDS: tuple[ControlKind, ...] = ("more-mle", "constant")

_BUDGET = {
    *("init", "steps", "epochs", "batch_tokens", "batch_sentences", "accumulate"),
    *("optimizer", "lr", "schedule", "decode"),
}
_KEPT_BY_CONSTANT = {
    *("samples", "dropout", "normalize", "mle_weight", "label_smoothing"),
    *("length_ratio", "length_margin"),
}


def control_kind(run: Run) -> ControlKind | None:
    if run.objective.kind == "mle":
        return "more-mle"
    return "constant" if run.objective.reward.name == "constant" else None


def budget(run: Run) -> str:
    """Equal for a run and its controls."""
    return run.model_dump_json(include=_BUDGET)


def control_of(run: Run, start: Run, kind: ControlKind) -> Run:
    objective: MleSettings | ReinforceSettings
    if kind == "more-mle" and start.objective.kind == "mle":
        objective = start.objective
    elif kind == "more-mle":
        objective = MleSettings(label_smoothing=start.objective.label_smoothing)
    else:  # any baseline would cancel a constant
        kept = run.objective.model_dump(include=_KEPT_BY_CONSTANT)
        objective = ReinforceSettings(
            **kept, reward=RewardSettings(name="constant"), baseline="none"
        )
    select = "bleu" if run.select == "reward" else run.select
    return run.model_copy(update={"objective": objective, "select": select, "paper": None})


def control_identity(identity: Entry, kind: ControlKind) -> Entry:
    """The run's, less what the control does not take from its objective."""
    keys = _KEPT_BY_CONSTANT if kind == "constant" else ()
    kept = {key: value for key, value in identity.get("objective", {}).items() if key in keys}
    return {**identity, "objective": kept, "control": kind}
