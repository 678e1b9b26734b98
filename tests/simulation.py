"""Studies whose true gain is known. `python tests/simulation.py` prints how often each is found.

A translation is its reference with some words wrong. A system redraws the luck of some words,
which all its seeds share, and each seed redraws some more and has a quality of its own.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import Scorer
from minrisk.metrics.significance import compare

WORDS = 16
BLEU = 38


class QuickBleu(Scorer):
    """BLEU of translations as long as their references, from which of their words are right."""

    def __init__(self):
        super().__init__("bleu", None)

    def statistics(self, right):
        matches = [sliding_window_view(right, n, 1).all(2).sum(1) for n in range(1, 5)]
        totals = [np.full(len(right), WORDS - n) for n in range(4)]
        return np.stack(matches + totals, 1).astype(float)

    def scores(self, totals):
        return 100 * (totals[:, :4] / totals[:, 4:]).prod(1) ** 0.25


def _redrawn(random, luck, share):
    return np.where(random.random(luck.shape) < share, random.random(luck.shape), luck)


def _system(random, luck, seeds, bleu, spread):
    shared, scorer, outputs = _redrawn(random, luck, 0.05), QuickBleu(), []
    for target in random.normal(bleu, spread, seeds):
        right = _redrawn(random, shared, 0.05) < (target / 100) ** 0.4
        outputs.append(Measured([right.tobytes()], scorer.statistics(right), scorer))
    return outputs


def study(random, seeds, spread, gain, sentences):
    """`spread` is the standard deviation of a system's true BLEU between its seeds."""
    luck = random.random((sentences, WORDS))
    return compare(*(_system(random, luck, seeds, BLEU + x, spread) for x in (0, gain)))


def share_with_a_verdict(trials, seeds, spread, gain, sentences):
    random = np.random.default_rng(0)
    found = (study(random, seeds, spread, gain, sentences).outcome for _ in range(trials))
    return sum(x == "better" if gain else x != "cannot tell" for x in found) / trials


if __name__ == "__main__":
    print("seeds spread | true gain: 0 1 3 10")
    for seeds, spread in [(1, 0), *((n, x) for n in (2, 3, 5) for x in (0, 0.5, 1))]:
        trials = {0: 1000, 1: 200, 3: 200, 10: 200}
        shares = (share_with_a_verdict(n, seeds, spread, x, 1000) for x, n in trials.items())
        print(seeds, spread, "|", *(f"{share:.1%}" for share in shares), flush=True)
