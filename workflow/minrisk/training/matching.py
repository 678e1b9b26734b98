"""What another run cost, and how many steps that buys. Counting, unlike timing, is repeatable."""

from pathlib import Path

from minrisk.config.objectives import MleSettings
from minrisk.data.batching import Batches
from minrisk.errors import UserError
from minrisk.objectives.base import WITH_GRADIENTS, Objective
from minrisk.storage import read_json

MEASURED_STEPS = 200


def _forward_costs(objective: Objective, batches: Batches) -> tuple[float, float]:
    """Of a mean step's sources, and of its targets."""
    parts = [part for step in range(1, MEASURED_STEPS + 1) for part in batches.update(step)]
    sources = sum(objective.cost(sources=part.sources) for part in parts) / MEASURED_STEPS
    return sources, sum(objective.cost(targets=part.targets) for part in parts) / MEASURED_STEPS


def operations_of(other_model: Path) -> float:
    if (operations := read_json(other_model / "provenance.json").get("operations")) is None:
        raise UserError(
            f"{other_model} holds no count of its operations, so no run can match it. Train it "
            f"again with `--forcerun {other_model}`."
        )
    return float(operations)


def matching_steps(other_model: Path, objective: Objective, batches: Batches) -> int:
    """For MLE, whose cost is known ahead."""
    settings = objective.settings
    twice = isinstance(settings, MleSettings) and settings.has_two_passes
    passes = WITH_GRADIENTS * (2 if twice else 1)
    each = passes * sum(_forward_costs(objective, batches))
    return max(1, round(operations_of(other_model) / each))
