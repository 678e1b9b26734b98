"""Sentence-level n-gram metrics for a whole batch at once, on the scale of 0 to 1."""

from typing import NamedTuple

import numpy as np

from minrisk.data.sequences import Floats, Ints, Sequences, padded_slices_within_budget

TABLE_CELLS = 2**22  # a reference takes the square of its length


class Overlap(NamedTuple):
    """Counts of n-grams, each [hypotheses, order]."""

    matched: Floats  # clipped by the reference's counts
    proposed: Ints  # in the hypothesis
    expected: Ints  # in its reference


def _as_places(
    hypotheses: Sequences, references: Sequences, source_index: Ints
) -> tuple[Ints, Ints]:
    """Each token of both as a place where its reference has it, from 1, or 0 if it has none."""
    size = int(max(hypotheses.tokens.max(initial=0), references.tokens.max(initial=0))) + 1
    kinds = np.flatnonzero(np.bincount(references.tokens))
    ranks, width = np.zeros(size, np.int64), len(kinds) + 1
    ranks[kinds] = np.arange(1, width)
    keys = references.rows * width + ranks[references.tokens]
    table = np.zeros(len(references) * width, np.int32)
    table[keys] = references.positions + 1
    own_keys = np.repeat(source_index * width, hypotheses.lengths) + ranks[hypotheses.tokens]
    return table[own_keys], table[keys]


def _matches(
    hypotheses: Sequences, references: Sequences, source_index: Ints, order: int
) -> Floats:
    """An n-gram is named by a place where it starts in its reference. A table leads from that
    name and the next token's to the (n+1)-gram's name, so nothing is sorted or searched."""
    own_tokens, tokens = _as_places(hypotheses, references, source_index)
    width = int(references.lengths.max()) + 1
    own_next, following = _following(own_tokens, hypotheses), _following(tokens, references)
    starts, grams, rows = np.arange(len(tokens)), tokens, references.rows * width
    own_starts = np.flatnonzero(own_tokens)
    own_grams, own_rows = own_tokens[own_starts], hypotheses.rows[own_starts]
    matched = np.zeros((len(hypotheses), order))
    for n in range(order):
        allowed = np.bincount(rows + grams, minlength=len(references) * width)
        names = (source_index * width)[own_rows] + own_grams
        cells = own_rows * width + own_grams
        counts = np.bincount(cells)[cells]
        # Each of an n-gram's occurrences gets its share of the clipped count.
        shares = np.minimum(allowed[names], counts) / counts
        matched[:, n] = np.bincount(own_rows, shares, len(hypotheses)).round()
        if n + 1 == order:
            break
        fits = np.flatnonzero(following[starts + n])
        starts, rows = starts[fits], rows[fits]
        keys = (rows + grams[fits]) * width + following[starts + n]
        table = np.zeros(len(references) * width * width, np.int32)
        table[keys] = references.positions[starts] + 1
        grams, own_grams = table[keys], table[names * width + own_next[own_starts + n]]
        hits = np.flatnonzero(own_grams)
        own_starts, own_grams, own_rows = own_starts[hits], own_grams[hits], own_rows[hits]
    return matched


def _following(places: Ints, sequences: Sequences) -> Ints:
    """For each token, the next one's place, or 0 at the end of its sequence."""
    following = np.roll(places, -1)
    following[np.cumsum(sequences.lengths[sequences.lengths > 0]) - 1] = 0
    return following


def count_overlap(
    hypotheses: Sequences, references: Sequences, source_index: Ints, order: int
) -> Overlap:
    """`source_index` gives each hypothesis's reference."""
    matched = np.zeros((len(hypotheses), order))
    for run in padded_slices_within_budget(np.maximum(references.lengths, 64) ** 2, TABLE_CELLS):
        rows = np.flatnonzero((run.start <= source_index) & (source_index < run.stop))
        some = hypotheses if len(rows) == len(source_index) else hypotheses.select(rows)
        matched[rows] = _matches(
            some, references.select(run), source_index[rows] - run.start, order
        )
    shorter_by = np.arange(order)
    return Overlap(
        matched,
        np.maximum(hypotheses.lengths[:, None] - shorter_by, 0),
        np.maximum(references.lengths[source_index, None] - shorter_by, 0),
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
