"""How many steps of MLE cost as much as another run did. Counting, unlike timing, is repeatable."""

from pathlib import Path

from minrisk.config.objectives import MleSettings
from minrisk.data.batching import Batches
from minrisk.objectives.base import WITH_GRADIENTS, Objective
from minrisk.storage import read_json

MEASURED_STEPS = 200


def matching_steps(other_model: Path, objective: Objective, batches: Batches) -> int:
    settings, other = objective.settings, read_json(other_model / "provenance.json")
    assert isinstance(settings, MleSettings)
    parts = [part for step in range(1, MEASURED_STEPS + 1) for part in batches.update(step)]
    sources = sum(objective.cost(sources=part.sources) for part in parts) / MEASURED_STEPS
    targets = sum(objective.cost(targets=part.targets) for part in parts) / MEASURED_STEPS
    if (operations := other.get("operations")) is None:
        # Version 1 did not count. Its samples are taken to be as long as these references.
        samples = other["settings"]["objective"].get("samples", 0)
        target_passes = samples * (1 + WITH_GRADIENTS) or WITH_GRADIENTS
        operations = other["steps"] * (WITH_GRADIENTS * sources + target_passes * targets)
    passes = WITH_GRADIENTS * (2 if settings.has_two_passes else 1)
    return max(1, round(operations / (passes * (sources + targets))))
