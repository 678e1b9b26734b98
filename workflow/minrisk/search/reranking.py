"""Reranking: of the beam's hypotheses, the one that a reward likes best."""

from collections.abc import Sequence

import numpy as np
import torch

from minrisk.config.decoding import Decoding
from minrisk.data.pairs import Pairs, PairText
from minrisk.data.sequences import Ints, Sequences
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models.base import Model
from minrisk.search.beam import beam_search


@torch.inference_mode()
def reranked_translations(
    model: Model,
    sources: Sequences,
    limits: Ints,
    settings: Decoding,
    reward: RewardOfIds,
    texts: Sequence[PairText] = (),
) -> Sequences:
    """Of one batch. A tie goes to the hypothesis that the beam ranks higher."""
    found = beam_search(model, model.encode(sources), limits, settings, settings.beam)
    pairs = Pairs(
        sources,
        sources,
        np.arange(len(sources)),
        texts=dict(enumerate(texts)),
        has_references=False,
    )
    order = np.lexsort((-reward(found.sequences, pairs, found.source_index), found.source_index))
    return found.sequences.select(order[np.searchsorted(found.source_index, pairs.lines)])
