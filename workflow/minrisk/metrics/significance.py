"""Whether one system's score differs from another's by more than luck."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.stats import false_discovery_control

from minrisk.config.metrics import better_sign, metric_title
from minrisk.data.sequences import Floats
from minrisk.metrics.resampling import RESAMPLES, Measured
from minrisk.metrics.scorers import shown
from minrisk.metrics.uncertainty import MOST_SEEDS, Uncertainty

LEVEL = 0.05
Outcome = Literal["better", "worse", "cannot tell"]


@dataclass(frozen=True)
class Difference:
    """A system less its baseline, as the mean over the seeds."""

    metric: str
    baseline_score: float
    score: float
    by_seed: list[float]
    uncertainty: Uncertainty
    p_value: float
    corrected_p: float  # for the number of comparisons
    bootstrap_p_values: list[float]  # sacreBLEU's, for each seed by itself
    identical: bool = False  # the translations are

    @property
    def mean(self) -> float:
        return self.score - self.baseline_score

    @property
    def low(self) -> float:
        return self.mean - self.uncertainty.margin(LEVEL)

    @property
    def high(self) -> float:
        return self.mean + self.uncertainty.margin(LEVEL)

    @property
    def dissenters(self) -> int:
        """The seeds whose difference lacks the sign of the mean."""
        return sum(difference * self.mean <= 0 for difference in self.by_seed)

    @property
    def negligible(self) -> bool:
        return not float(shown(self.metric, self.mean))

    @property
    def outcome(self) -> Outcome:
        if self.corrected_p >= LEVEL or self.dissenters or self.negligible:
            return "cannot tell"
        return "better" if better_sign(self.metric) * self.mean > 0 else "worse"

    @property
    def figures(self) -> str:
        """As in "+0.59 BLEU (95% interval -0.21 to +1.38; p = 0.087)"."""
        mean, low, high = (shown(self.metric, x, "+") for x in (self.mean, self.low, self.high))
        raw, corrected = (
            "p < 0.001" if p < 0.001 else f"p = {p:.3f}" for p in (self.p_value, self.corrected_p)
        )
        p_values = raw if raw == corrected else f"{raw}, corrected {corrected}"
        return f"{mean} {metric_title(self.metric)} (95% interval {low} to {high}; {p_values})"

    @property
    def advice(self) -> str:
        """What it would take to tell. Empty where there is nothing to tell."""
        if self.outcome != "cannot tell" or self.identical:
            return ""
        if self.negligible:
            return "No number of seeds or sentences would make so small a difference count."
        have, parts = self.uncertainty, []
        if self.corrected_p >= LEVEL:
            size = have.size_to_tell(self.mean, LEVEL * self.p_value / self.corrected_p)
            if size is None:
                parts.append(f"Not even {MOST_SEEDS} seeds or a million sentences would tell.")
            else:
                wanted = [f"{size.seeds} seeds"] * (size.seeds > have.seeds)
                wanted += [f"{size.sentences:,} test sentences"] * (size.sentences > have.sentences)
                parts.append(f"If it is real, about {' and '.join(wanted)} would tell.")
        if self.dissenters:
            parts.append(f"Every seed must agree, and {self.dissenters} of {have.seeds} did not.")
        return " ".join(parts)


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
    uncertainty = _uncertainty(pairs, resampled)
    p_value = uncertainty.p_value(after - before)
    return Difference(
        *(systems[0].scorer.key, before, after, by_seed, uncertainty, p_value, p_value),
        bootstrap_p_values=list(map(_bootstrap_p, by_seed, resampled)),
        identical=all(old.lines == new.lines for old, new in pairs),
    )


def _family(differences: list[Difference]) -> dict[tuple[object, ...], float]:
    """The p-value of each distinct comparison. That of a system with itself is no test, and one
    that recurs under another name, as when a control kept its start, is no further test."""
    return {(x.metric, *x.by_seed, x.p_value): x.p_value for x in differences if not x.identical}


def family_size(differences: list[Difference]) -> int:
    return len(_family(differences))


def corrected(differences: list[Difference]) -> list[Difference]:
    """With Benjamini and Hochberg's correction for the number of comparisons."""
    raw = list(_family(differences).values())
    adjusted = dict(zip(raw, false_discovery_control(raw).tolist(), strict=True)) if raw else {}
    return [replace(x, corrected_p=adjusted.get(x.p_value, 1.0)) for x in differences]


def scope(seeds: int, comparisons: int) -> str:
    """What the verdicts do and do not allow for."""
    covers = (
        f"The verdicts cover the choice of test sentences and luck in training ({seeds} seeds)."
    )
    if seeds == 1:
        covers = (
            "With one seed, the verdicts cover the choice of test sentences alone, and not luck in "
            "training: another seed may give another result."
        )
    if comparisons < 2:
        return covers
    return (
        f"{covers} They are corrected for {comparisons} comparisons (Benjamini-Hochberg); the "
        "intervals are not."
    )
