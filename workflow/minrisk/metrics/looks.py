"""What it costs to look for a verdict several times, as seeds are added (Pocock 1977)."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

LEVEL = 0.05
NODES, WEIGHTS = np.polynomial.legendre.leggauss(128)


def _chance_of_crossing(critical: float, looks: tuple[int, ...]) -> float:
    """That the sum of standard normal seeds is `critical` standard errors from 0 at any look.

    `mass` is the distribution over `sums` of the paths that have not crossed yet.
    """
    sums, mass = np.zeros(1), np.ones(1)
    for seeds, added in zip(looks, np.diff([0, *looks]), strict=True):
        bound = critical * np.sqrt(seeds)
        steps = bound * NODES[:, None] - sums
        density = np.exp(-(steps**2) / (2 * added)) @ mass / np.sqrt(2 * np.pi * added)
        sums, mass = bound * NODES, density * bound * WEIGHTS
    return 1 - float(mass.sum())


@cache
def level_of_each(looks: tuple[int, ...]) -> float:
    """The level at which to test after each of these numbers of seeds, for `LEVEL` in all."""
    if len(looks) == 1:
        return LEVEL
    critical = brentq(lambda x: _chance_of_crossing(x, looks) - LEVEL, 1.5, 4)
    return 2 * float(ndtr(-critical))
