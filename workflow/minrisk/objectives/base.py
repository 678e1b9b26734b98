"""The objective interface. Pretraining and fine-tuning are one loop with different objectives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from minrisk.config.objectives import LikelihoodSettings
from minrisk.data.batching import Batch
from minrisk.models.base import Model


@dataclass(frozen=True)
class Compute:
    chunk_tokens: int  # the most target tokens whose activations are held at once
    bfloat16: bool = False

    def autocast(self, model: Model) -> torch.autocast:
        """Enter it anew for each phase: it caches weights, with or without their gradients."""
        return torch.autocast(model.device.type, torch.bfloat16, enabled=self.bfloat16)


class RunningMeans:
    """Running means to log. Sums stay on their device until they are read."""

    def __init__(self) -> None:
        self.sums: dict[str, tuple[Tensor | float, float]] = {}

    def add(self, name: str, total: Tensor | float, count: float) -> None:
        old_total, old_count = self.sums.get(name, (0.0, 0.0))
        self.sums[name] = (old_total + total, old_count + count)

    def means(self) -> dict[str, float]:
        return {name: float(total) / count for name, (total, count) in self.sums.items()}


class Objective(nn.Module, ABC):
    """It is a module, so that parameters of its own are trained and saved with the model's."""

    def __init__(self, settings: LikelihoodSettings, compute: Compute) -> None:
        super().__init__()
        self.common, self.compute = settings, compute

    def backward(self, model: Model, batch: Batch, figures: RunningMeans) -> None:
        """Add the batch's share of the update's gradient to the parameters' `grad`."""
        model.train(self.common.dropout)
        by_tokens = self.common.normalize == "tokens"
        scale = 1 / (batch.total_tokens if by_tokens else batch.total_sentences)
        for chunk in batch.chunks(self.compute.chunk_tokens):
            self.add_gradient(model, chunk, scale, figures)

    @abstractmethod
    def add_gradient(self, model: Model, batch: Batch, scale: float, figures: RunningMeans) -> None:
        """Backpropagate `scale` times the sum of the sentences' losses."""
