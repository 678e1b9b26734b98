"""MIXER (Ranzato et al. 2016), with Kim's linear curriculum.

As progress rises from 0 to 1, the model generates that share of each target, as a suffix after
the reference's first tokens, and

    loss = (1 - progress) MLE + progress REINFORCE
"""

import numpy as np

from minrisk.config.objectives import MixerSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import Sequences
from minrisk.objectives.reinforce import Reinforce


class Mixer(Reinforce):
    settings: MixerSettings

    def progress(self, step: int) -> float:
        start, end = self.settings.start, self.settings.end
        return min(max((step - start) / (end - start), 0.0), 1.0)

    def mle_weight(self, step: int) -> float:
        return 1 - self.progress(step) * (1 - self.settings.mle_weight)

    def prefixes(self, batch: Batch) -> Sequences:
        lengths = batch.targets.lengths
        given = lengths - np.ceil(self.progress(batch.step) * lengths).astype(np.int64)
        return batch.targets.select(slice(None), np.minimum(given, self.limits(batch) - 1))
