"""REINFORCE (Williams 1992).

    loss = mean over samples y of sum over t of -(return(t) - baseline(t)) log P(y[t] | y[:t], x)

The return of every token is the reward R(y). With shaping, a token gains R(y[:t + 1]) - R(y[:t]),
and its return is the sum of the gains from there on: R(y) - R(y[:t]).
"""

import numpy as np
from torch import Tensor, nn

from minrisk.config.objectives import PolicyGradientSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Floats
from minrisk.models.base import Memory, Model
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts, ScoredChunk
from minrisk.objectives.sequence import SequenceObjective
from minrisk.search.hypotheses import Hypotheses


class Reinforce(SequenceObjective):
    settings: PolicyGradientSettings
    linear_in_log_probs = True

    def __init__(
        self, settings: PolicyGradientSettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        super().__init__(settings, compute, model, codec)
        self.regressor = None
        if settings.baseline == "learned":
            self.regressor = nn.Linear(model.state_width, 1)
            nn.init.zeros_(self.regressor.weight)
            nn.init.zeros_(self.regressor.bias)

    def returns(self, found: Hypotheses, rewards: Floats, batch: Batch) -> Floats:
        """[hypotheses, positions]. A baseline reads it past a hypothesis's end, too."""
        positions, sequences = int(self.limits(batch).max()), found.sequences
        if not self.settings.shaping:
            return np.broadcast_to(rewards[:, None], (len(found), positions))
        earned, returns = self.earned_before(found, batch), np.zeros((len(found), positions))
        returns[sequences.rows, sequences.positions] = rewards[sequences.rows] - earned
        return returns

    def _baseline(
        self, model: Model, memory: Memory, batch: Batch, found: Hypotheses, returns: Floats
    ) -> Floats | float:
        """None of these depends on the sample that it is subtracted from, so none adds bias."""
        kind, source_index = self.settings.baseline, found.source_index
        if kind == "leave-one-out":
            totals = np.add.reduceat(returns, np.unique(source_index, return_index=True)[1])
            others = np.maximum(np.bincount(source_index) - 1, 1)
            return (totals[source_index] - returns) / others[source_index, None]
        if kind in ("samples", "greedy"):
            count, stream = (self.settings.baseline_samples, 1) if kind == "samples" else (1, None)
            rivals = self.draw(model, memory, batch, count, stream)
            rewards = self.reward(rivals.sequences, batch, rivals.source_index)
            return (
                self.returns(rivals, rewards, batch)
                .reshape(len(batch), count, -1)
                .mean(1)[source_index]
            )
        return 0.0

    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        found = self.candidates(model, memory, batch, means)
        returns = self.returns(found, self.rewarded(found, batch, means), batch)
        advantages = returns - self._baseline(model, memory, batch, found, returns)
        tokens = found.sequences.rows, found.sequences.positions
        return Rollouts(found, {"advantages": advantages[tokens]})

    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        """The learned baseline is a linear regression from the decoder's state to the return."""
        advantages, samples = chunk.signals["advantages"], self.settings.samples
        if self.regressor is None:
            return -(advantages * chunk.log_probs).sum() / samples
        unit = self.settings.reward.scale  # it predicts on the reward's own scale of 0 to 1
        # States of unit length keep the regression stable at the model's learning rate.
        features = nn.functional.normalize(chunk.states.to(self.regressor.weight.dtype), dim=1)
        errors = advantages / unit - self.regressor(features)[:, 0]
        return (errors.square() - errors.detach() * unit * chunk.log_probs).sum() / samples
