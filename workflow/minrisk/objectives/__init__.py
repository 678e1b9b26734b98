"""The objectives, behind the interface of `base.Objective`, and their rewards."""

from minrisk.config.objectives import ObjectiveSettings
from minrisk.data.codec import Side
from minrisk.metrics.rewards import build_reward
from minrisk.models.base import Model
from minrisk.objectives.base import Compute, Objective
from minrisk.objectives.consistency import Consistency
from minrisk.objectives.mixer import Mixer
from minrisk.objectives.mle import Mle
from minrisk.objectives.mrt import Mrt
from minrisk.objectives.reinforce import Reinforce


def build_objective(
    settings: ObjectiveSettings, compute: Compute, model: Model, target: Side
) -> Objective:
    if settings.kind == "mle":
        return (Consistency if settings.rdrop or settings.simcut else Mle)(settings, compute)
    reward = build_reward(settings.reward, target)
    if settings.kind == "mrt":
        return Mrt(settings, compute, reward)
    width = model.output_weight.shape[1]
    if settings.kind == "mixer":
        return Mixer(settings, compute, reward, width)
    return Reinforce(settings, compute, reward, width)
