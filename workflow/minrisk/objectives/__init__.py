"""The objectives, behind the interface of `base.Objective`."""

import pkgutil

from minrisk.config.objectives import ObjectiveSettings
from minrisk.data.codec import Codec
from minrisk.models.base import Model
from minrisk.objectives.base import Compute, Objective


def build_objective(
    settings: ObjectiveSettings,
    compute: Compute,
    model: Model,
    codec: Codec,
    teacher: Model | None = None,
) -> Objective:
    """Only on-policy distillation takes a `teacher`."""
    kind, others = pkgutil.resolve_name(settings.class_name()), [teacher] if teacher else []
    objective: Objective = kind(settings, compute, model, codec, *others)
    return objective
