"""How far a difference could be off, through luck in training and in the choice of sentences."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

POWER = 0.8
SMALLEST_P = 1e-12


def _t(level: float, observations: float) -> float:
    """Student's two-sided critical value."""
    return -float(stdtrit(max(observations - 1, 1), level / 2))


class Size(NamedTuple):
    seeds: int
    sentences: int


@dataclass(frozen=True)
class Uncertainty:
    seeds: int
    seed_deviation: float  # of the seeds' differences
    sentences: int
    changed: float  # how many of them score differently. The others are no evidence.
    sentence_error: float  # the standard error of the mean difference, over resampled sentences
    shared_error: float  # the part of that which all seeds share, and so do not average out
    slack: float = 0.0  # added to each t, for a study that is only planned

    @property
    def size(self) -> Size:
        return Size(self.seeds, self.sentences)

    @property
    def least_p(self) -> float:
        """No test of k paired sentences can do better than the chance that k coins fall alike."""
        return float(min(max(2.0 ** (1 - self.changed), SMALLEST_P), 1.0))

    def half_width(self, level: float) -> float:
        """Half the interval's width: each standard error at its own t, added in quadrature.

        This is Banerjee's (1961) interval, which holds its level from two seeds up. Pooling the
        degrees of freedom, as Welch does, is too sure whenever two seeds agree by chance.
        """
        for_sentences = _t(level, self.changed) + self.slack
        seed_error = self.seed_deviation / math.sqrt(self.seeds)
        for_seeds = (_t(level, self.seeds) + self.slack) * seed_error
        both = math.hypot(for_seeds, for_sentences * self.shared_error)
        return max(both, for_sentences * self.sentence_error)

    def p_value(self, difference: float) -> float:
        """The level at which the interval just reaches 0."""
        if not difference:
            return 1.0
        least = self.least_p

        def excess(log_level: float) -> float:
            return self.half_width(math.exp(log_level)) - abs(difference)

        if excess(math.log(least)) <= 0 or excess(0.0) >= 0:
            return least if excess(0.0) < 0 else 1.0
        return math.exp(brentq(excess, math.log(least), 0.0))

    def planned(self, size: Size) -> "Uncertainty":
        """Of a larger study. What clears its interval would clear the real one 4 times in 5."""
        growth = size.sentences / self.sentences
        own = (self.sentence_error**2 - self.shared_error**2) * self.seeds / size.seeds
        return replace(
            self,
            seeds=size.seeds,
            sentences=size.sentences,
            changed=self.changed * growth,
            sentence_error=math.sqrt((self.shared_error**2 + max(own, 0)) / growth),
            shared_error=self.shared_error / math.sqrt(growth),
            slack=float(ndtri(POWER)),
        )
