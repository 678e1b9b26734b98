"""Minimum risk training (Shen et al. 2016).

    risk = sum over y in S of Q(y) cost(y),    Q(y) = P(y|x)^alpha / sum over S of P(y'|x)^alpha

S is a source's set of distinct candidates, and cost is minus the reward. Then

    d risk / d log P(y|x) = alpha Q(y) (cost(y) - risk)

which needs only the log-probabilities that sampling gave.
"""

import numpy as np
from torch import Tensor

from minrisk.config.objectives import MrtSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import Floats, Ints
from minrisk.models.base import Memory, Model
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts, ScoredChunk
from minrisk.objectives.sequence import SequenceObjective
from minrisk.search.hypotheses import Hypotheses


def risk_gradient(log_probs: Floats, costs: Floats, source_index: Ints, alpha: float) -> Floats:
    """d risk / d log P(y|x) for each candidate y."""
    peaks = np.maximum.reduceat(log_probs, np.unique(source_index, return_index=True)[1])
    q = np.exp(alpha * (log_probs - peaks[source_index]))
    q /= np.bincount(source_index, q)[source_index]
    risk = np.bincount(source_index, q * costs)
    gradient: Floats = alpha * q * (costs - risk[source_index])
    return gradient


class Mrt(SequenceObjective):
    settings: MrtSettings
    linear_in_log_probs = True

    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        found = self.candidates(model, memory, batch, means)
        if self.settings.add_reference:
            log_probs = sequence_log_probs(model, memory, batch.targets)
            self.count(1, targets=batch.targets)
            references = Hypotheses(batch.targets, np.arange(len(batch)), log_probs)
            found = Hypotheses.join([found, references])
        found = found.distinct()
        costs = -self.rewarded(found, batch, means)
        gradient = risk_gradient(found.log_probs, costs, found.source_index, self.settings.alpha)
        return Rollouts(found, {"risk_gradient": gradient[found.sequences.rows]})

    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        """It has the risk's gradient, and can be summed over chunks, as the risk cannot."""
        return (chunk.signals["risk_gradient"] * chunk.log_probs).sum()
