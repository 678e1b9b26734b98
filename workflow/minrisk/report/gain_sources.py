"""Where a gain comes from: length, and a few lines that the start got badly wrong."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from minrisk.config.metrics import better_sign
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import shown
from minrisk.report.comparisons import Comparison

WORST_SHARE = 0.02


def _length_ratio(bleu: Measured) -> float:
    own, expected = bleu.statistics.sum(0)[:2]
    return float(own / expected) if expected else 1.0


def _brevity_penalty(bleu: Measured) -> float:
    ratio = _length_ratio(bleu)
    return math.exp(min(1 - 1 / ratio, 0)) if ratio else 0.0


def from_length(start: Measured, run: Measured) -> float:
    """BLEU is a brevity penalty times a precision. This is the penalty's change, at the mean of
    the two precisions; the rest of the gain is the precision's change, at the mean penalty."""
    penalties = _brevity_penalty(start), _brevity_penalty(run)
    precisions = (x.score / y if y else 0.0 for x, y in zip((start, run), penalties, strict=True))
    return (penalties[1] - penalties[0]) * fmean(precisions)


def worst_count(lines: int) -> int:
    return math.ceil(WORST_SHARE * lines)


def from_worst_lines(start: Measured, run: Measured) -> float:
    """What the run's score owes to the lines without which the start would score best."""
    without = start.scorer.scores(start.statistics.sum(0) - start.statistics)
    order = np.argsort(-better_sign(start.scorer.key) * without, kind="stable")
    worst, statistics = order[: worst_count(len(order))], run.statistics.copy()
    statistics[worst] = start.statistics[worst]
    return run.score - Measured(run.lines, statistics, run.scorer).score


@dataclass(frozen=True)
class GainSources:
    """Means over the seeds. The two parts may overlap."""

    against_start: Comparison
    worst_lines: float
    length: float | None  # for BLEU
    length_ratios: list[float]  # the start's and the run's

    @staticmethod
    def of(against_start: Comparison) -> "GainSources":
        seeds = max(map(len, against_start.sides))
        sides = [side * (seeds // len(side)) for side in against_start.sides]
        worst = fmean(map(from_worst_lines, *sides))
        if against_start.metric != "bleu":
            return GainSources(against_start, worst, None, [])
        ratios = [fmean(map(_length_ratio, side)) for side in sides]
        return GainSources(against_start, worst, fmean(map(from_length, *sides)), ratios)

    @property
    def sentence(self) -> str:
        found, parts = self.against_start.difference, []
        if self.length is not None:
            ratios = " to ".join(f"{ratio:.3f}" for ratio in self.length_ratios)
            parts.append(
                f"{self.length:+z.2f} is the brevity penalty (length ratio {ratios}) and "
                f"{found.mean - self.length:+z.2f} the precisions"
            )
        count = worst_count(found.uncertainty.sentences)
        parts.append(
            f"{shown(found.metric, self.worst_lines, '+')} comes from the "
            f"{f'{count:,} lines' if count > 1 else 'line'} that the start did worst on"
        )
        return f"Of its {found.amount} against {self.against_start.opponent}, {'; '.join(parts)}."
