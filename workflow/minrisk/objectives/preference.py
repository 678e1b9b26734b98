"""Objectives that learn from the best of a source's samples, or from its best against its worst.

    best of N                     -log P(best)
    DPO (Rafailov et al. 2023)    -log sigmoid(beta (log P/P0 (best) - log P/P0 (worst)))
    CPO (Xu et al. 2024)          -log sigmoid(beta (log P(best) - log P(worst))) - log P(best)

P0 is the frozen start. A source whose samples all tie gives no pair. With `given`, the best
is the reference and the worst is the corpus's rejected translation.
"""

import numpy as np
from torch import Tensor
from torch.nn.functional import logsigmoid

from minrisk.config.objectives import PairSettings, RankingSettings
from minrisk.data.batching import Batch
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts, ScoredChunk
from minrisk.objectives.sequence import SequenceObjective
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.mbr import as_references, mean_rewards


class Ranking(SequenceObjective):
    settings: RankingSettings

    def ranked(
        self, model: Model, memory: Memory, batch: Batch, means: RunningMeans
    ) -> tuple[Hypotheses, Floats, Ints]:
        """The candidates, their merits, and each source's [best, worst] row."""
        found = self.candidates(model, memory, batch, means)
        groups = np.split(np.arange(len(found)), np.cumsum(np.bincount(found.source_index))[:-1])
        if self.settings.rank == "reward":
            merits = self.rewarded(found, batch, means)
        else:
            merits = np.concatenate([self._consensus(found.select(x), batch) for x in groups])
            self.sample_log.add(batch, found, merits)
            means.add("consensus", float(merits.sum()), len(merits))
        extremes = [rows[[merits[rows].argmax(), merits[rows].argmin()]] for rows in groups]
        return found, merits, np.array(extremes)

    def _consensus(self, group: Hypotheses, batch: Batch) -> Floats:
        """As in MBR decoding, the samples stand in for references."""
        sources = batch.sources.select(group.source_index)
        text = batch.texts.get(int(batch.lines[group.source_index[0]]))
        samples = as_references(group.sequences, sources, text)
        return mean_rewards(group.sequences, samples, self.reward)


class BestOfN(Ranking):
    linear_in_log_probs = True

    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        found, _, extremes = self.ranked(model, memory, batch, means)
        return Rollouts(found.select(extremes[:, 0]))

    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        return -chunk.log_probs.sum()


class Pairwise(Ranking):
    settings: PairSettings
    compares_hypotheses = True

    def _given(self, batch: Batch) -> Hypotheses:
        """A rejected translation that runs on is judged by as much as a sample may have."""
        sequences, rows = [], []
        limits = self.limits(batch)
        for row, chosen in enumerate(batch.targets.tolist()):
            text = batch.texts.get(int(batch.lines[row]))
            if text and text.rejected_ids and text.rejected_ids != chosen:
                sequences += [chosen, text.rejected_ids[: limits[row]]]
                rows += [row, row]
        return Hypotheses(Sequences.of(sequences), np.array(rows, np.int64), np.zeros(len(rows)))

    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        if self.settings.given:
            return Rollouts(self._given(batch))
        found, merits, extremes = self.ranked(model, memory, batch, means)
        differ = merits[extremes[:, 0]] > merits[extremes[:, 1]]
        return Rollouts(found.select(extremes[differ].ravel()))

    def preference_loss(self, best: Tensor, worst: Tensor, means: RunningMeans) -> Tensor:
        means.add("preferred", (best > worst).sum(), len(best))
        return -logsigmoid(self.settings.beta * (best - worst)).sum()


class Dpo(Pairwise):
    reads_start = True

    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        assert chunk.start_log_probs is not None
        log_ratios = chunk.sum_by_hypothesis(chunk.log_probs - chunk.start_log_probs)
        return self.preference_loss(log_ratios[::2], log_ratios[1::2], means)


class Cpo(Pairwise):
    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        log_probs = chunk.sum_by_hypothesis(chunk.log_probs)
        best, worst = log_probs[::2], log_probs[1::2]
        return self.preference_loss(best, worst, means) - best.sum()
