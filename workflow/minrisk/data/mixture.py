"""What a run may train on beside its dataset's pairs: back-translated ones, and both directions.

A corpus's `lines` are an epoch's pairs, some of which may repeat.
"""

from dataclasses import replace

import numpy as np

from minrisk.data.binary import BinarySplit
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Ints, Sequences
from minrisk.data.special_ids import END


def _joined(first: Pairs, second: Pairs) -> Pairs:
    return replace(
        first,
        sources=Sequences.join([first.sources, second.sources]),
        targets=Sequences.join([first.targets, second.targets]),
        lines=np.concatenate([first.lines, second.lines + len(first.sources)]),
    )


def in_both_directions(corpus: Pairs) -> Pairs:
    return _joined(corpus, Pairs(corpus.targets, corpus.sources, corpus.lines))


def with_synthetic(corpus: Pairs, shards: list[BinarySplit], ratio: float) -> Pairs:
    """`ratio` synthetic pairs for each real one. The kind that falls short is repeated.

    A synthetic source is tagged: it starts with the end token, which no text can spell.
    """
    sources = Sequences.join(shard.sources for shard in shards)
    tagged = Sequences(np.insert(sources.tokens, sources.starts, END), sources.lengths + 1)
    targets = Sequences.join(shard.targets for shard in shards)
    real = max(len(corpus), round(len(tagged) / ratio))
    synthetic = max(len(tagged), round(len(corpus) * ratio))
    return _joined(
        replace(corpus, lines=_repeated(corpus.lines, real)),
        Pairs(tagged, targets, _repeated(np.arange(len(tagged)), synthetic)),
    )


def _repeated(lines: Ints, size: int) -> Ints:
    return lines[np.arange(size) * len(lines) // size]
