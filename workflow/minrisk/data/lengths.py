"""How long a source to translate, and its translation, may be."""

import logging

import numpy as np

from minrisk.data.sequences import END, Ints, Sequences

log = logging.getLogger(__name__)

MAX_SOURCE_PIECES = 512


def output_limits(source_lengths: Ints) -> Ints:
    """In tokens. Both lengths count the end token."""
    return 2 * source_lengths + 10


def cut_long(sources: Sequences, name: object) -> Sequences:
    """Cut sources to the limit, with a warning that gives each one's line."""
    for row in np.flatnonzero(sources.lengths > MAX_SOURCE_PIECES + 1):
        log.warning(
            "%s, line %d: only the first %d of its %d pieces are used",
            *(name, row + 1, MAX_SOURCE_PIECES, sources.lengths[row] - 1),
        )
    cut = sources.select(slice(None), np.minimum(sources.lengths, MAX_SOURCE_PIECES + 1))
    cut.tokens[cut.starts + cut.lengths - 1] = END
    return cut
