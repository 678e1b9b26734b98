"""MIXER (Ranzato et al. 2016), with Kim's linear curriculum or another `shape`.

As progress rises from 0 to 1, the model generates that share of each target, as a suffix after
the reference's first tokens, and

    loss = (1 - progress) MLE + progress REINFORCE
"""

import math
from collections.abc import Callable

import numpy as np

from minrisk.config.objectives import MixerSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import Sequences
from minrisk.objectives.reinforce import Reinforce

STAIRS = 4
# The progress, by the share of the time from `start` to `end` that has passed.
SHAPES: dict[str, Callable[[float], float]] = {
    "linear": lambda time: time,
    "early": math.sqrt,
    "late": lambda time: time**2,
    "cosine": lambda time: (1 - math.cos(math.pi * time)) / 2,
    "stairs": lambda time: math.ceil(STAIRS * time) / STAIRS,
}


class Mixer(Reinforce):
    settings: MixerSettings

    def progress(self, step: int) -> float:
        start, end = self.settings.start, self.settings.end
        return SHAPES[self.settings.shape](min(max((step - start) / (end - start), 0.0), 1.0))

    def mle_weight(self, step: int) -> float:
        return 1 - self.progress(step) * (1 - self.settings.mle_weight)

    def prefixes(self, batch: Batch) -> Sequences:
        lengths = batch.targets.lengths
        given = lengths - np.ceil(self.progress(batch.step) * lengths).astype(np.int64)
        return batch.targets.select(slice(None), np.minimum(given, self.limits(batch) - 1))
