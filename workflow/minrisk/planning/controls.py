"""The runs that show whether a reward did anything: more MLE, and a constant reward.

Where there are no references, MLE is self-training on the start's own translations. A student
has no reward to take away: its controls learn from itself, or from the teacher in the simpler way.
"""

from typing import Literal

from minrisk.config.base import Entry
from minrisk.config.metrics import Metric, as_metric
from minrisk.config.objectives import MleSettings, ObjectiveSettings, ReinforceSettings
from minrisk.config.presets import built_in
from minrisk.config.rewards import RewardSettings
from minrisk.config.runs import OPERATIONAL, Run, Training

ControlKind = Literal[
    "more-mle", "self-training", "constant", "entropy", "equal-compute", "sequence-level"
]
_OF_EQUAL_COMPUTE = ("equal-compute", "sequence-level")

_KEPT_BY_CONSTANT = {
    *("samples", "dropout", "normalize", "mle_weight", "label_smoothing"),
    *("length_ratio", "length_margin", "temperature", "top_k", "epsilon", "kl"),
}


def control_kinds(run: Run, has_references: bool) -> tuple[ControlKind, ...]:
    if run.objective.kind == "distil":
        kinds: list[ControlKind] = ["more-mle"] if has_references else []
        kinds += ["self-training", "equal-compute"]
        return (*kinds, "sequence-level") if run.objective.on_policy else tuple(kinds)
    if run.objective.reads_rejected:
        return "more-mle", "equal-compute"
    unrewarded: ControlKind = "entropy" if run.objective.kind == "diversity" else "constant"
    return "more-mle" if has_references else "self-training", unrewarded, "equal-compute"


def needs_controls(run: Run) -> bool:
    """Whether the run fine-tunes a model on a reward, a teacher, given pairs or a user's loss."""
    if run.model is not None or run.reuse or run.steps == 0:
        return False
    if run.objective.kind == "diversity":
        return run.objective.styles > 1
    if run.objective.kind in ("distil", "own") or run.objective.reads_rejected:
        return True
    return (reward := run.objective.rewarded_by) is not None and reward.name != "constant"


def unused_by_training(run: Run) -> set[str]:
    """The settings of a run that do not shape its weights, or that only name its inputs."""
    reward = run.objective.rewarded_by
    guard = set() if reward else {"guard", "guard_points"}
    if reward and reward.name == "constant":  # the points apply only once a reward has risen
        guard = {"guard_points"}
    return OPERATIONAL | guard | (Run.model_fields.keys() - Training.model_fields.keys())


def row_of(run: Run) -> str:
    """Equal for two runs only if their jobs are, so that one row of a table serves for both."""
    named = {"dataset", "init", "pretrained", "revision", "prompt", "reuse", "match_compute"}
    return run.model_dump_json(exclude=unused_by_training(run) - named - {"decode", "seed"})


def selection_without_reward(run: Run) -> Metric:
    """The run's `select`, in a form that holds for another objective too."""
    if run.select == "reward" and (reward := run.objective.rewarded_by):
        return as_metric(reward.unnormalized())
    return run.select


def control_of(
    name: str, run: Run, start: Run | None, kind: ControlKind, has_references: bool = True
) -> Run:
    """A control differs from its run in the objective alone, or also in when it stops."""
    objective: ObjectiveSettings
    if kind == "entropy":  # one label cannot be guessed wrongly, so nothing is rewarded
        objective = run.objective.model_copy(update={"styles": 1})
    elif kind == "constant":  # any baseline would cancel a constant
        kept = run.objective.model_dump(include=_KEPT_BY_CONSTANT)
        objective = ReinforceSettings(
            **kept, reward=RewardSettings(name="constant"), baseline="none"
        )
    elif kind == "sequence-level" and run.objective.kind == "distil":
        objective = run.objective.sequence_level()
    elif kind == "self-training" or not has_references:
        objective = MleSettings(**built_in()["objectives"]["self-training"])
    elif start and start.objective.kind == "mle":
        objective = start.objective
    else:
        objective = MleSettings(label_smoothing=(start or run).objective.label_smoothing)
    changes = {"objective": objective, "select": selection_without_reward(run), "paper": None}
    if kind in _OF_EQUAL_COMPUTE:
        changes["match_compute"] = name
    return run.model_copy(update=changes)


def _keeps(kind: ControlKind, key: str) -> bool:
    """Whether a control has its run's value of this objective setting."""
    return key != "styles" if kind == "entropy" else kind == "constant" and key in _KEPT_BY_CONSTANT


def control_values(values: Entry, kind: ControlKind) -> Entry:
    """Those of a sweep point's values, by dotted key, that reach its control."""
    if kind in _OF_EQUAL_COMPUTE:  # any of them may change the point's cost
        return values
    return {
        key: x
        for key, x in values.items()
        if not key.startswith("objective") or _keeps(kind, key.removeprefix("objective."))
    }
