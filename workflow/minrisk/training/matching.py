"""What another run cost, and how many steps that buys. Counting, unlike timing, is repeatable."""

from pathlib import Path

from minrisk.config.objectives import MleSettings
from minrisk.data.batching import Batches
from minrisk.objectives.base import WITH_GRADIENTS, Objective
from minrisk.storage import read_json

MEASURED_STEPS = 200


def _forward_costs(objective: Objective, batches: Batches) -> tuple[float, float]:
    """Of a mean step's sources, and of its targets."""
    parts = [part for step in range(1, MEASURED_STEPS + 1) for part in batches.update(step)]
    sources = sum(objective.cost(sources=part.sources) for part in parts) / MEASURED_STEPS
    return sources, sum(objective.cost(targets=part.targets) for part in parts) / MEASURED_STEPS


def operations_of(other_model: Path, objective: Objective, batches: Batches) -> float:
    other = read_json(other_model / "provenance.json")
    if (operations := other.get("operations")) is not None:
        return float(operations)
    # Version 1 did not count. Its samples are taken to be as long as these references.
    sources, targets = _forward_costs(objective, batches)
    samples = other["settings"]["objective"].get("samples", 0)
    target_passes = samples * (1 + WITH_GRADIENTS) or WITH_GRADIENTS
    return float(other["steps"] * (WITH_GRADIENTS * sources + target_passes * targets))


def matching_steps(other_model: Path, objective: Objective, batches: Batches) -> int:
    """For MLE, whose cost is known ahead."""
    assert isinstance(objective.settings, MleSettings)
    passes = WITH_GRADIENTS * (2 if objective.settings.has_two_passes else 1)
    each = passes * sum(_forward_costs(objective, batches))
    return max(1, round(operations_of(other_model, objective, batches) / each))
