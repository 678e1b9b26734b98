"""How far a difference could be off, through luck in training and in the choice of sentences."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

POWER = 0.8
SMALLEST_P = 1e-12
MOST_SEEDS, MOST_SENTENCES = 100, 1_000_000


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

    def margin(self, level: float, extra: float = 0.0) -> float:
        """Half the interval's width: each standard error at its own t, added in quadrature.

        This is Banerjee's (1961) interval, which holds its level from two seeds up. Pooling the
        degrees of freedom, as Welch does, is too sure whenever two seeds agree by chance.
        `extra` is added to each t.
        """
        for_sentences = _t(level, self.changed) + extra
        for_seeds = (_t(level, self.seeds) + extra) * self.seed_deviation / math.sqrt(self.seeds)
        both = math.hypot(for_seeds, for_sentences * self.shared_error)
        return max(both, for_sentences * self.sentence_error)

    def p_value(self, difference: float) -> float:
        """The level at which the interval just reaches 0. No test of k paired sentences can do
        better than the chance that k coins fall alike."""
        if not difference:
            return 1.0
        least = min(max(2.0 ** (1 - self.changed), SMALLEST_P), 1.0)

        def excess(log_level: float) -> float:
            return self.margin(math.exp(log_level)) - abs(difference)

        if excess(math.log(least)) <= 0 or excess(0.0) >= 0:
            return least if excess(0.0) < 0 else 1.0
        return math.exp(brentq(excess, math.log(least), 0.0))

    def _at(self, size: Size) -> "Uncertainty":
        growth = size.sentences / self.sentences
        own = (self.sentence_error**2 - self.shared_error**2) * self.seeds / size.seeds
        return replace(
            self,
            seeds=size.seeds,
            sentences=size.sentences,
            changed=self.changed * growth,
            sentence_error=math.sqrt((self.shared_error**2 + max(own, 0)) / growth),
            shared_error=self.shared_error / math.sqrt(growth),
        )

    def size_to_tell(self, difference: float, level: float) -> Size | None:
        """A study that would find a true difference of this size four times in five.

        One seed says nothing of the spread between seeds, so then only the sentences grow. With
        more, the sentences grow only until they leave half of the margin's square to the seeds.
        """
        extra = float(ndtri(POWER))

        def tells(size: Size, share: float = 1.0, of: Uncertainty = self) -> bool:
            larger = of._at(size)
            enough = 2.0 ** (1 - larger.changed) < level
            return enough and larger.margin(level, extra) < share * abs(difference)

        seeds = range(self.seeds, MOST_SEEDS + 1) if self.seeds > 1 else [1]
        rounded = (round(x * 10**power) for power in range(1, 7) for x in (1, 1.5, 2, 3, 5, 7))
        counts = [self.sentences, *(x for x in rounded if self.sentences < x <= MOST_SENTENCES)]
        steady, share = replace(self, seed_deviation=0.0), math.sqrt(0.5) if self.seeds > 1 else 1
        for sentences in counts:
            if tells(Size(seeds[-1], sentences), share, steady):
                sizes = (Size(count, sentences) for count in seeds)
                if size := next(filter(tells, sizes), None):
                    return size
        return None
