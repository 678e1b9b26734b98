"""Signs that two sides have slipped apart. A sentence and its translation are of like length."""

from itertools import groupby

import numpy as np

from minrisk.data.sequences import Floats

WINDOW = 100
FEWEST_PAIRS = 30
LONGEST_NAME = 15  # characters; in a list of names or terms, lengths need not agree
SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)


def _correlation(first: Floats, second: Floats) -> float:
    spread = first.std() * second.std()
    return float(np.mean((first - first.mean()) * second) / spread) if spread > 1e-9 else 0.0


def _sign(source: Floats, target: Floats) -> str | None:
    """For one window of log lengths."""
    if min(source.std(), target.std()) < 0.15:  # sorted by length, so lengths tell nothing
        return None
    if (fit := _correlation(source, target)) > 0.35:
        return None
    fits = {shift: _correlation(source, np.roll(target, -shift)) for shift in SHIFTS}
    shift = max(fits, key=lambda key: fits[key])
    if fits[shift] > max(0.5, fit + 0.3):
        return f"each source fits the target {abs(shift)} {'later' if shift > 0 else 'earlier'}"
    sentences = np.median([source, target]) > np.log1p(LONGEST_NAME)
    return "the two sides' lengths are unrelated" if sentences and fit < 0.2 else None


def misalignments(source_lengths: list[int], target_lengths: list[int]) -> list[str]:
    """A sentence for each stretch of pairs that looks wrong. The lengths are in characters."""
    if len(source_lengths) < FEWEST_PAIRS:
        return []
    source, target = np.log1p(source_lengths), np.log1p(target_lengths)
    windows = np.array_split(np.arange(len(source)), max(len(source) // WINDOW, 1))
    found = []
    for sign, stretch in groupby(windows, lambda rows: _sign(source[rows], target[rows])):
        rows = np.concatenate(list(stretch))
        if sign:
            found.append(f"about pairs {rows[0] + 1:,} to {rows[-1] + 1:,}: {sign}")
    return found
