"""Minimum risk training (Shen et al. 2016).

    risk = sum over y in S of Q(y) cost(y),    Q(y) = P(y|x)^alpha / sum over S of P(y'|x)^alpha

S is a source's set of distinct candidates, and cost is minus the reward. Then

    d risk / d log P(y|x) = alpha Q(y) (cost(y) - risk)

which needs only the log-probabilities that sampling gave.
"""

import numpy as np

from minrisk.config.objectives import MrtSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import Floats, Ints
from minrisk.metrics.rewards import Reward
from minrisk.models.base import Memory, Model
from minrisk.objectives.base import Compute, RunningMeans
from minrisk.objectives.likelihood import sequence_log_probs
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
    def __init__(self, settings: MrtSettings, compute: Compute, reward: Reward) -> None:
        super().__init__(settings, compute, reward)
        self.settings = settings

    def weigh(
        self, model: Model, memory: Memory, batch: Batch, figures: RunningMeans
    ) -> tuple[Hypotheses, Floats]:
        found = self.candidates(model, memory, batch, figures)
        if self.settings.add_reference:
            log_probs = sequence_log_probs(model, memory, batch.targets)
            references = Hypotheses(batch.targets, np.arange(len(batch)), log_probs)
            found = Hypotheses.join([found, references])
        found = found.distinct()
        costs = -self.rewarded(found, batch, figures)
        gradient = risk_gradient(found.log_probs, costs, found.source_index, self.settings.alpha)
        return found, -gradient[found.sequences.rows]
