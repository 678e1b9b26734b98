"""Maximum likelihood: cross-entropy with label smoothing."""

import numpy as np

from minrisk.data.batching import Batch
from minrisk.models.base import Memory, Model
from minrisk.objectives.base import Objective, RunningMeans
from minrisk.objectives.likelihood import backpropagate


class Mle(Objective):
    def add_gradient(self, model: Model, batch: Batch, scale: float, figures: RunningMeans) -> None:
        with self.compute.autocast(model):
            memory = model.encode(batch.sources)
        self.add_likelihood(model, memory, batch, scale, figures)

    def add_likelihood(
        self, model: Model, memory: Memory, batch: Batch, scale: float, figures: RunningMeans
    ) -> None:
        with self.compute.autocast(model):
            states = model.decode(memory, batch.targets, np.arange(len(batch)))
        tokens = batch.targets.tokens
        weights = model.output_weight.new_full((len(tokens),), scale)
        smoothing, bfloat16 = self.common.label_smoothing, self.compute.bfloat16
        loss = backpropagate(model, states, tokens, weights, smoothing, bfloat16)
        figures.add("loss", loss, len(tokens))
