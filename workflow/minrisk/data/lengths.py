"""How long a source to translate, and its translation, may be."""

import logging
from dataclasses import dataclass

import numpy as np

from minrisk.data.sequences import Ints, Sequences

log = logging.getLogger(__name__)

MAX_SOURCE_PIECES = 512


@dataclass(frozen=True)
class LengthLimits:
    """A model with learned positions has lower limits than the defaults."""

    source_pieces: int = MAX_SOURCE_PIECES
    target_tokens: int = 2**31
    ratio: float = 2  # a translation has at most ratio * its source's tokens + margin
    margin: int = 10

    def of_outputs(self, source_lengths: Ints) -> Ints:
        """In tokens. Both lengths count the end token."""
        stretched = np.ceil(self.ratio * source_lengths).astype(np.int64)
        return np.minimum(stretched + self.margin, self.target_tokens)


def cut_long(sources: Sequences, name: object, limit: int = MAX_SOURCE_PIECES) -> Sequences:
    """Cut sources to the limit, with a warning that gives each one's line. Each keeps its end."""
    for row in np.flatnonzero(sources.lengths > limit + 1):
        log.warning(
            "%s, line %d: only the first %d of its %d pieces are used",
            *(name, row + 1, limit, sources.lengths[row] - 1),
        )
    cut = sources.select(slice(None), np.minimum(sources.lengths, limit + 1))
    cut.tokens[cut.starts + cut.lengths - 1] = sources.tokens[sources.starts + sources.lengths - 1]
    return cut
