"""Maximum likelihood: cross-entropy with label smoothing."""

import numpy as np
import torch

from minrisk.data.batching import Batch
from minrisk.models.base import Memory, Model
from minrisk.objectives.base import WITH_GRADIENTS, Objective
from minrisk.objectives.likelihood import backpropagate
from minrisk.objectives.means import RunningMeans


class Mle(Objective):
    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        self.add_likelihood(model, self.encode(model, batch), batch, scale, means)

    def encode(self, model: Model, batch: Batch) -> Memory:
        self.count(WITH_GRADIENTS, sources=batch.sources)
        with self.compute.autocast(model):
            return model.encode(batch.sources)

    def add_likelihood(
        self, model: Model, memory: Memory, batch: Batch, scale: float, means: RunningMeans
    ) -> None:
        with self.compute.autocast(model):
            states = model.decode(memory, batch.targets, np.arange(len(batch)))
        tokens = batch.targets.tokens
        weights = torch.full((len(tokens),), scale, dtype=model.dtype, device=model.device)
        smoothing, bfloat16 = self.settings.label_smoothing, self.compute.bfloat16
        loss = backpropagate(model, states, tokens, weights, smoothing, bfloat16)
        self.count(WITH_GRADIENTS, targets=batch.targets)
        means.add("loss", loss, len(tokens))
