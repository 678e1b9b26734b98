"""Group relative policy optimisation (Shao et al. 2024).

    A(y) = (R(y) - mean) / (deviation + epsilon), within the group of a source's samples
    loss = -mean over y, and over its tokens, of min(rho A, clip(rho, 1 - e, 1 + e) A)

rho is a token's probability over its probability when drawn, so 1 in a draw's first update.
"""

import numpy as np
import torch
from torch import Tensor

from minrisk.config.objectives import GrpoSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import Floats, Ints
from minrisk.models.base import Memory, Model
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts, ScoredChunk
from minrisk.objectives.sequence import SequenceObjective

EPSILON = 1e-4
TIE = 1e-9  # all that rounding leaves of the advantages of equal rewards


def group_advantages(rewards: Floats, source_index: Ints) -> Floats:
    sizes = np.bincount(source_index)
    centred = rewards - (np.bincount(source_index, rewards) / sizes)[source_index]
    deviations = np.sqrt(np.bincount(source_index, centred**2) / np.maximum(sizes - 1, 1))
    advantages: Floats = centred / (deviations[source_index] + EPSILON)
    return advantages


class Grpo(SequenceObjective):
    settings: GrpoSettings

    @property
    def updates_per_step(self) -> int:
        return self.settings.updates

    @property
    def linear_in_log_probs(self) -> bool:
        return self.settings.updates == 1

    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        found = self.candidates(model, memory, batch, means)
        advantages = group_advantages(self.rewarded(found, batch, means), found.source_index)
        # Equal samples are scored once. A group that ties has nothing to teach but its KL term.
        rows, repeats = found.repeats()
        spreads = np.bincount(found.source_index, abs(advantages))[found.source_index[rows]]
        useful = (spreads > TIE) | bool(self.settings.kl)
        kept = found.select(rows := rows[useful])
        signals = {"advantages": advantages[rows][kept.sequences.rows]}
        return Rollouts(kept, signals, repeats[useful])

    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        advantages, reach = chunk.signals["advantages"], self.settings.clip_ratio
        rho = (chunk.log_probs - chunk.drawn_log_probs).exp()
        clipped = rho.clamp(1 - reach, 1 + reach)
        if self.updates_per_step > 1:
            means.add("clipped", (clipped != rho).sum(), len(rho))
        return -chunk.mean_by_source(torch.minimum(rho * advantages, clipped * advantages))
