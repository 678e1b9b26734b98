"""The samples of one source often start alike, and a decoder need read each start only once."""

from typing import NamedTuple

import numpy as np

from minrisk.data.sequences import Ints, Sequences


class Prefixes(NamedTuple):
    """A token's prefix is its source and the tokens before it, which is all that its state
    depends on. The distinct prefixes are numbered in the order in which they first occur."""

    firsts: Ints  # for each prefix, the first token that has it
    of_token: Ints


def shared_prefixes(targets: Sequences, source_index: Ints) -> Prefixes | None:
    """None if no two targets have the same source."""
    if len(np.unique(source_index)) == len(source_index):
        return None
    first_with_prefix = np.arange(len(targets.tokens))
    rows, keys, size = np.arange(len(targets)), source_index, int(targets.tokens.max()) + 1
    for position in range(targets.lengths.max()):
        places = targets.starts[rows] + position
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        first_with_prefix[places] = places[firsts[groups]]
        going = (np.bincount(groups)[groups] > 1) & (targets.lengths[rows] > position + 1)
        if not going.any():
            break
        rows, keys = rows[going], (groups * size + targets.tokens[places])[going]
    return Prefixes(*np.unique(first_with_prefix, return_inverse=True))
