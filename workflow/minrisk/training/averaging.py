"""The mean of the weights at a run's last validations, kept as a running sum."""

from minrisk.tensors import Tensors


class Average:
    def __init__(self, count: int | None, steps: int, validate_every: int) -> None:
        validations = [*range(validate_every, steps, validate_every), steps]
        self.steps = validations[-count:] if count else []
        self.total: Tensors = {}

    def add(self, step: int, weights: Tensors) -> None:
        if step in self.steps:
            for name, weight in weights.items():
                share = weight.detach().cpu() / len(self.steps)
                self.total[name] = self.total[name].add_(share) if name in self.total else share
