"""Sentence-level n-gram metrics for a whole batch at once, on the scale of 0 to 1."""

from typing import NamedTuple

import numpy as np

from minrisk.data.sequences import Floats, Ints, Sequences


class Overlap(NamedTuple):
    """Counts of n-grams, each [hypotheses, order]."""

    matched: Floats  # clipped by the reference's counts
    proposed: Ints  # in the hypothesis
    expected: Ints  # in its reference


def count_overlap(
    hypotheses: Sequences, references: Sequences, owners: Ints, order: int
) -> Overlap:
    """`owners` gives each hypothesis's reference.

    The references' n-grams are numbered from their (n-1)-gram's number and their last token,
    starting from the sentence's number. A hypothesis's n-gram that has no number matches nothing,
    nor does any that extends it.
    """
    base = int(max(hypotheses.tokens.max(initial=0), references.tokens.max(initial=0))) + 1
    matched = np.zeros((len(hypotheses), order))
    room = references.lengths[references.rows] - references.positions
    own_room = hypotheses.lengths[hypotheses.rows] - hypotheses.positions
    starts, grams = np.arange(len(room)), references.rows
    own_starts, own_grams = np.arange(len(own_room)), owners[hypotheses.rows]
    for n in range(order):
        fits, own_fits = room[starts] > n, own_room[own_starts] > n
        starts, own_starts = starts[fits], own_starts[own_fits]
        if not len(starts) or not len(own_starts):
            break
        keys = grams[fits] * base + references.tokens[starts + n]
        known, grams, allowed = np.unique(keys, return_inverse=True, return_counts=True)
        own_keys = own_grams[own_fits] * base + hypotheses.tokens[own_starts + n]
        own_grams = np.minimum(np.searchsorted(known, own_keys), len(known) - 1)
        hits = known[own_grams] == own_keys
        own_starts, own_grams = own_starts[hits], own_grams[hits]
        pairs = hypotheses.rows[own_starts] * len(known) + own_grams
        pairs, counts = np.unique(pairs, return_counts=True)
        clipped = np.minimum(counts, allowed[pairs % len(known)])
        matched[:, n] = np.bincount(pairs // len(known), clipped, len(hypotheses))
    shorter_by = np.arange(order)
    return Overlap(
        matched,
        np.maximum(hypotheses.lengths[:, None] - shorter_by, 0),
        np.maximum(references.lengths[owners, None] - shorter_by, 0),
    )


def gleu(overlap: Overlap) -> Floats:
    """The lesser of precision and recall over all n-grams (Wu et al. 2016)."""
    matched, proposed, expected = (counts.sum(1) for counts in overlap)
    return matched / np.maximum(np.maximum(proposed, expected), 1)


def bleu(overlap: Overlap, smoothing: int) -> Floats:
    """Sentence BLEU with smoothing method 1, 2 or 4 of Chen and Cherry (2014), as in NLTK."""
    matched, proposed = overlap.matched.copy(), np.maximum(overlap.proposed, 1)
    length, missing = proposed[:, :1], matched == 0
    if smoothing == 1:
        matched[missing] = 0.1
    elif smoothing == 2:
        matched[:, 1:] += 1
        proposed[:, 1:] += 1
    else:
        matched = np.where(missing, np.log(length) / (5 * 2.0 ** missing.cumsum(1)), matched)
    # NLTK leaves out a precision that is still zero, as method 4 gives for one-token output.
    log_precisions = np.log(np.where(matched > 0, matched / proposed, 1.0))
    log_brevity = np.minimum(1 - overlap.expected[:, 0] / length[:, 0], 0)
    return np.where(missing[:, 0], 0.0, np.exp(log_brevity + log_precisions.mean(1)))


def chrf(overlap: Overlap, beta: float = 2.0) -> Floats:
    """The F-score of mean precision and mean recall (Popović 2015), as in sacreBLEU."""
    matched, proposed, expected = overlap
    orders = np.maximum(((proposed > 0) & (expected > 0)).sum(1), 1)
    precision = (matched / np.maximum(proposed, 1)).sum(1) / orders
    recall = (matched / np.maximum(expected, 1)).sum(1) / orders
    return (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-30)
