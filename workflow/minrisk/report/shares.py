"""Splits a difference in a corpus score among groups of sentences, so that the shares add up.

A group's own BLEU has its own brevity penalty, and says little about the whole. So the system's
translations replace the baseline's one group at a time, and a group's share is what that does to
the score of the whole test set. It is the mean of two orders: first to last, and last to first.
"""

import numpy as np

from minrisk.data.sequences import Floats, Ints
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import Scorer
from minrisk.metrics.significance import Difference, compare


class _MeanOfOrders(Scorer):
    """Its statistics are another scorer's, for each of the two orders side by side."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer.key, scorer.text)
        self._scorer = scorer

    def statistics(self, hypotheses: list[str]) -> Floats:
        return np.tile(self._scorer.statistics(hypotheses), 2)

    def scores(self, totals: Floats) -> Floats:
        forwards, backwards = map(self._scorer.scores, np.hsplit(totals, 2))
        return (forwards + backwards) / 2


def _replaced(old: Measured, new: Measured, groups: list[Ints]) -> Floats:
    statistics = old.statistics.copy()
    for lines in groups:
        statistics[lines] = new.statistics[lines]
    return statistics


def _before_and_after(
    old: Measured, new: Measured, groups: list[Ints], place: int
) -> tuple[Measured, Measured]:
    """The test set on either side of one group's replacement."""
    scorer, orders = _MeanOfOrders(new.scorer), (groups[:place], groups[place + 1 :])
    before = np.hstack([_replaced(old, new, done) for done in orders])
    after = np.hstack([_replaced(old, new, [*done, groups[place]]) for done in orders])
    return Measured(old.lines, before, scorer), Measured(new.lines, after, scorer)


def shares_of_gain(
    baselines: list[Measured], systems: list[Measured], groups: list[Ints]
) -> list[Difference]:
    """`groups` holds each line once. A side with one output is paired with each of the other's."""
    seeds = max(len(baselines), len(systems))
    sides = (side * seeds if len(side) == 1 else side for side in (baselines, systems))
    pairs, shares = list(zip(*sides, strict=True)), []
    for place in range(len(groups)):
        steps = [_before_and_after(old, new, groups, place) for old, new in pairs]
        shares.append(compare([before for before, _ in steps], [after for _, after in steps]))
    return shares
