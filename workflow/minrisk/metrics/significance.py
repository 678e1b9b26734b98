"""Whether one system's score differs from another's by more than luck."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from minrisk.config.metrics import better_sign, metric_title
from minrisk.data.sequences import Floats
from minrisk.metrics.looks import LEVEL
from minrisk.metrics.resampling import RESAMPLES, Measured
from minrisk.metrics.scorers import in_percent, shown
from minrisk.metrics.uncertainty import Size, Uncertainty

# Fewer sentences may come out alike by chance, so they cannot show a difference to be small.
LEAST_FOR_A_MARGIN = 20
Outcome = Literal["better", "worse", "equivalent", "cannot tell"]


@dataclass(frozen=True)
class Difference:
    """A system less its baseline, as the mean over the seeds. Its outcome is read off its interval.

    A gain is a difference with the sign that makes more of it better.
    """

    metric: str
    baseline_score: float
    score: float
    by_seed: list[float]
    uncertainty: Uncertainty
    bootstrap_p_values: list[float] = field(default_factory=list)  # sacreBLEU's, for each seed
    identical: bool = False  # the translations are
    level: float = LEVEL  # lower, where there are several verdicts or looks
    margin: float | None = None  # a smaller difference does not matter
    rivals: int = 1  # how many baselines the system is judged against

    @property
    def mean(self) -> float:
        return self.score - self.baseline_score

    @property
    def gain(self) -> float:
        return better_sign(self.metric) * self.mean

    @property
    def _upper_level(self) -> float:
        """Any one rival can show that there is no gain, so they share a one-sided test's level."""
        return self.level * min(1, 2 / self.rivals)

    @cached_property
    def _gains(self) -> tuple[float, float]:
        luck = self.uncertainty
        least = self.gain - luck.half_width(self.level)
        most = self.gain + luck.half_width(self._upper_level)
        if luck.least_p >= self.level:
            least, most = min(least, 0.0), max(most, 0.0)
        if self.margin and luck.sentences < LEAST_FOR_A_MARGIN and least <= 0 <= most:
            return min(least, -self.margin), max(most, self.margin)
        return least, most

    @property
    def least_gain(self) -> float:
        return self._gains[0]

    @property
    def most_gain(self) -> float:
        return self._gains[1]

    @property
    def low(self) -> float:
        return min(better_sign(self.metric) * x for x in self._gains)

    @property
    def high(self) -> float:
        return max(better_sign(self.metric) * x for x in self._gains)

    @property
    def is_under_margin(self) -> bool:
        if self.margin == 0 and self.uncertainty.sentences >= LEAST_FOR_A_MARGIN:
            return self.most_gain <= 0
        return self.margin is not None and self.most_gain < self.margin

    @property
    def outcome(self) -> Outcome:
        if self.least_gain > 0 or self.most_gain < 0:
            return "better" if self.gain > 0 else "worse"
        is_small = self.margin and max(self.most_gain, -self.least_gain) < self.margin
        return "equivalent" if is_small else "cannot tell"

    @cached_property
    def p_value(self) -> float:
        return self.uncertainty.p_value(self.mean)

    @property
    def corrected_p(self) -> float:
        """Under 0.05 just where the interval leaves out 0."""
        return min(self.p_value * LEVEL / (self.level if self.gain > 0 else self._upper_level), 1)

    def expected_with(self, size: Size, level: float) -> "Difference":
        """As a larger study would find it, if it is real."""
        return replace(self, uncertainty=self.uncertainty.planned(size), level=level)

    def shown_bound(self, bound: float, sign: str = "") -> str:
        """With more digits, where rounding would carry it onto 0 or across the margin."""

        def side(value: float) -> tuple[float, bool]:
            return np.sign(value), abs(value) < (self.margin or 0)

        form = "f" if in_percent(self.metric) else "g"
        finer = (f"{bound:{sign}z.{digits}{form}}" for digits in range(4, 8))
        texts = [shown(self.metric, bound, sign), *finer]
        return next((x for x in texts if side(float(x)) == side(bound)), texts[0])

    @property
    def interval(self) -> str:
        return f"{self.shown_bound(self.low, '+')} to {self.shown_bound(self.high, '+')}"

    @property
    def amount(self) -> str:
        """As in "+0.59 BLEU"."""
        return f"{shown(self.metric, self.mean, '+')} {metric_title(self.metric)}"


def _bootstrap_p(difference: float, resampled: Floats) -> float:
    """sacreBLEU's paired bootstrap. Given no difference at all, that would give its lowest p."""
    distances = abs(resampled)
    beyond = np.sum(distances - distances.mean() > abs(difference))
    return float(beyond + 1) / (RESAMPLES + 1) if difference else 1.0


def _uncertainty(pairs: list[tuple[Measured, Measured]], resampled: Floats) -> Uncertainty:
    """`resampled` holds the differences as [seeds, resamples]."""
    seeds, variance = len(pairs), resampled.mean(0).var(ddof=1)
    shared, deviation = variance, 0.0
    if seeds > 1:  # the mean covariance of two different seeds
        shared = max((seeds * variance - resampled.var(1, ddof=1).mean()) / (seeds - 1), 0)
        deviation = float(np.std([new.score - old.score for old, new in pairs], ddof=1))
    changed = np.any([(old.statistics != new.statistics).any(1) for old, new in pairs], 0)
    errors = np.sqrt([variance, shared]).tolist()
    return Uncertainty(seeds, deviation, len(changed), int(changed.sum()), *errors)


def compare(baselines: list[Measured], systems: list[Measured]) -> Difference:
    """Pairs them seed by seed. A side with one output is paired with each of the other's."""
    seeds = max(len(baselines), len(systems))
    sides = (side * seeds if len(side) == 1 else side for side in (baselines, systems))
    pairs = list(zip(*sides, strict=True))
    by_seed = [new.score - old.score for old, new in pairs]
    resampled = np.array([new.resampled - old.resampled for old, new in pairs])
    before, after = np.mean([[side.score for side in pair] for pair in pairs], 0).tolist()
    return Difference(
        *(systems[0].scorer.key, before, after, by_seed, _uncertainty(pairs, resampled)),
        bootstrap_p_values=list(map(_bootstrap_p, by_seed, resampled)),
        identical=all(old.lines == new.lines for old, new in pairs),
    )


def scope(seeds: int, verdicts: int, looks: int = 1) -> str:
    """What the verdicts and their intervals do and do not allow for."""
    covers = "The verdicts cover the choice of test sentences and luck in training."
    if seeds == 1:
        covers = (
            "With one seed, the verdicts cover the choice of test sentences alone, and not luck in "
            "training: another seed may give another result."
        )
    counts = {"verdicts": verdicts, "looks": looks}
    allowed = " and ".join(f"{count} {what}" for what, count in counts.items() if count > 1)
    return f"{covers} Intervals are at 95%{f', widened to allow for {allowed}' * bool(allowed)}."
