"""Studies whose true gain is known, judged as `seeds: auto` judges them.

`python tests/simulation.py [STUDIES]` prints how often each verdict comes, and fails if a target is
missed. A translation is its reference with some words wrong. Each seed has its own start. A system
redraws the luck of some of that start's words, some in all its seeds alike, and each of its seeds
has a quality of its own.
"""

import sys
from collections import Counter
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from minrisk.config.studies import AUTO_SEEDS, looks_up_to
from minrisk.metrics import resampling
from minrisk.metrics.scorers import Scorer
from minrisk.metrics.significance import compare
from minrisk.metrics.verdicts import decide, default_margin, level_for

WORDS, BLEU, LINES = 16, 38, 4000
MARGIN, GAIN = default_margin("bleu"), 0.6
# On the 1,000 lines of `multi30k-seeds`, the seeds' gains had a deviation of 0.32 BLEU, and each
# had a standard error of 0.27. These two give both figures.
MEASURED_SPREAD, REDRAWN = 0.22, 0.085
SHARED = 0.5  # of the redrawn words, those that all seeds share, and so do not average out
CONTROLS, CONTROL_SCALE = 4, 0.25  # its controls moved under a quarter as much as its run


class QuickBleu(Scorer):
    """BLEU of translations as long as their references, from which of their words are right."""

    def __init__(self):
        super().__init__("bleu", None)

    def statistics(self, right):
        """`right` is [words, lines]."""
        grams, matches = right, []
        for n in range(1, 5):
            matches.append(grams.sum(0, dtype=np.float32) / (WORDS + 1 - n))
            grams = grams[:-1] & right[n:]
        return np.stack([*matches, np.ones(right.shape[1], np.float32)], 1)

    def scores(self, totals):
        return 100 * (totals[:, :4] / totals[:, 4:]).astype(float).prod(1) ** 0.25


@cache
def _draws(lines):
    return resampling._draws(lines).astype(np.float32)


class Output(resampling.Measured):
    @cached_property
    def resampled(self):
        return self.scorer.scores(_draws(len(self.statistics)) @ self.statistics)


class World:
    """One test set, with a start, a run and controls for each seed."""

    def __init__(self, number, lines=LINES):
        self.number, self.shape = number, (WORDS, lines)
        self.luck, self.output = cache(self._luck), cache(self._output)

    def _redrawn(self, luck, share, *stream):
        random, luck = np.random.default_rng([self.number, *stream]), luck.copy()
        places = random.integers(luck.size, size=round(share * luck.size))
        luck.flat[places] = random.random(len(places))
        return luck

    def _luck(self, system, seed):
        """System 0 is the start, 1 the run, and the others are controls."""
        if seed is None:
            return np.random.default_rng([self.number]).random(self.shape, np.float32)
        if system == 0:
            return self._redrawn(self.luck(0, None), 0.3, 1, seed)
        share = REDRAWN * (1 if system == 1 else CONTROL_SCALE)
        shared = self._redrawn(self.luck(0, seed), SHARED * share, 2, system)
        return self._redrawn(shared, (1 - SHARED) * share, 3, system, seed)

    def _output(self, system, seed, spread, gain=0.0):
        """`spread` is the standard deviation of the run's true gain between its seeds."""
        scale = (0, 1, CONTROL_SCALE)[min(system, 2)]
        quality = np.random.default_rng([self.number, 4, system, seed]).normal(gain, scale * spread)
        right = self.luck(system, seed) < ((BLEU + quality) / 100) ** 0.4
        return Output([right.tobytes()], QuickBleu().statistics(right), QuickBleu())

    def difference(self, rival, seeds, spread, gain):
        own = [self.output(1, seed, spread, gain) for seed in range(seeds)]
        return compare([self.output(rival, seed, spread) for seed in range(seeds)], own)

    def verdict(self, spread, gain, controls, looks=None):
        """And the seeds that it took."""
        looks = looks or looks_up_to(AUTO_SEEDS)
        rules = {"level": level_for(looks, 1), "margin": MARGIN, "rivals": 1 + controls}
        for seeds in looks:
            rivals = (self.difference(x, seeds, spread, gain) for x in (0, *range(2, 2 + controls)))
            verdict, _ = decide([replace(rival, **rules) for rival in rivals])
            if verdict != "cannot tell":
                break
        return verdict, seeds


def shares(studies, cases, lines=LINES, looks=None):
    """For each (spread, gain, controls), the share of each verdict, and the mean of `seeds`."""
    counts = {case: Counter() for case in cases}
    for world in (World(number, lines) for number in range(studies)):
        for case in cases:
            verdict, seeds = world.verdict(*case, looks)
            counts[case].update({verdict: 1 / studies, "seeds": seeds / studies})
        world.luck.cache_clear(), world.output.cache_clear()
    return counts


def main(studies=400):
    rows = [(x, controls) for x in (0, MEASURED_SPREAD, 0.5, 1) for controls in (0, CONTROLS)]
    found = shares(studies, [(x, gain, y) for x, y in rows for gain in (0, GAIN, MARGIN)])
    print(f"spread rivals | 0: false, no gain | {GAIN}: helped, seeds | {MARGIN}: no gain")
    missed = False
    for spread, controls in rows:
        none, real, margin = (found[spread, gain, controls] for gain in (0, GAIN, MARGIN))
        false = none["helped"] + none["hurt"]
        print(
            f"{spread} {1 + controls} | {false:.1%} {none['no gain']:.1%} | {real['helped']:.1%} "
            f"{real['seeds']:.1f} | {margin['no gain']:.1%}"
        )
        missed |= false > 0.05 or margin["no gain"] > 0.05
        missed |= spread == MEASURED_SPREAD and (real["helped"] < 0.9 or none["no gain"] < 0.8)
    sys.exit("A target is missed." if missed else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
