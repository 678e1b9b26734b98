"""Rewards that are what the corpus's BLEU or chrF pays for one sentence (Chiang et al. 2008).

A corpus score S is a function of its sentences' mean n-gram counts, s. To first order,

    reward(y) = S(s) + grad S(s) . (counts(y) - s)

So a sentence that earns one more raises the score of a corpus of N sentences by 1 / N, and the
mean reward of the corpus itself is its score.
"""

from abc import abstractmethod
from functools import cached_property
from statistics import NormalDist

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from minrisk.data.sequences import Floats
from minrisk.metrics.corpus import bleu_tokenizer
from minrisk.metrics.ngram_rewards import Chrf, NgramReward
from minrisk.metrics.overlap import Overlap

# How far the length ratio of another test set may lie from that of the corpus at hand. The brevity
# penalty's slope jumps at a ratio of 1, and is averaged over this spread.
RATIO_SPREAD = 0.02
LEAST_BLEU = 0.01  # the slope is proportional to BLEU, and a model at 0 should still learn
CHRF_BETA = 2.0


def _stacked(counts: Overlap) -> Floats:
    """[sentences, 3, order]: the matched, proposed and expected n-grams."""
    return np.stack(counts, 1).astype(float)


def _mean(counts: Floats) -> Floats:
    """An order without any n-gram gets half of one, as the slope at zero is infinite."""
    mean: Floats = np.maximum(counts.sum(0), 0.5) / len(counts)
    return mean


class CorpusReward(NgramReward):
    default_unit, reads_detokenized = "words", True
    # The corpus's mean counts. Until it follows one, the sentences of each call are the corpus.
    statistics: Floats | None = None
    stretch = 1.0  # how many times as long the corpus's output has become since they were taken

    @abstractmethod
    def score_and_slope(self, mean: Floats) -> tuple[float, Floats]:
        """S and its gradient, at these mean counts."""

    def counts(self, overlap: Overlap) -> Floats:
        return _stacked(overlap)

    def follow(self, translations: list[str], references: list[str]) -> None:
        """Take the slope at these translations from now on."""
        self.statistics = _mean(self.counts(self.overlap_of_text(translations, references)))

    def formula(self, counts: Overlap) -> Floats:
        own = self.counts(counts)
        mean = _mean(own) if self.statistics is None else self.statistics
        score, slope = self.score_and_slope(mean)
        rewards: Floats = score + ((own - mean) * slope).sum((1, 2))
        return rewards


class CorpusBleu(CorpusReward):
    @cached_property
    def _metric(self) -> BLEU:
        return BLEU(tokenize=bleu_tokenizer(self.language))

    def units(self, line: str) -> list[str]:
        words: list[str] = self._metric.tokenizer(line.rstrip()).split()
        return words

    def score_and_slope(self, mean: Floats) -> tuple[float, Floats]:
        """log BLEU = mean over n of log(matched / proposed) + min(0, 1 - 1 / length ratio)"""
        matched, proposed, expected = mean
        order, ratio = len(matched), proposed[0] / expected[0]
        score = float(np.exp(np.log(matched / proposed).mean() + min(0, 1 - 1 / ratio)))
        slope = np.array([1 / matched, -1 / proposed, np.zeros(order)]) / order
        too_short = NormalDist().cdf((1 - self.stretch * ratio) / RATIO_SPREAD)
        slope[1:, 0] += too_short / proposed[0] * np.array([1 / ratio, -1])
        return score, max(score, LEAST_BLEU) * slope


class CorpusChrf(CorpusReward, Chrf):
    default_order = Chrf.default_order

    def counts(self, overlap: Overlap) -> Floats:
        """As in sacreBLEU, an order for which the reference is too short costs no precision."""
        return _stacked(overlap._replace(proposed=overlap.proposed * (overlap.expected > 0)))

    def score_and_slope(self, mean: Floats) -> tuple[float, Floats]:
        """chrF = (1 + beta^2) P R / (beta^2 P + R), of the orders' mean precision and recall"""
        matched, proposed, expected = mean
        precision, recall = (matched / proposed).mean(), (matched / expected).mean()
        weight = CHRF_BETA**2
        below = weight * precision + recall
        by_precision = (1 + weight) * (recall / below) ** 2 / proposed
        by_recall = (1 + weight) * weight * (precision / below) ** 2 / expected
        slope = [
            by_precision + by_recall,
            -by_precision * matched / proposed,
            -by_recall * matched / expected,
        ]
        return float((1 + weight) * precision * recall / below), np.array(slope) / len(matched)
