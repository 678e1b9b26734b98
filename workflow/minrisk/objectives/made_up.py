"""Tiny models and random sentences, to try an objective on without any corpus."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import cast

import numpy as np
import torch

from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END, SpecialIds
from minrisk.models.base import Model

VOCABULARY = 7
# All that a reward on ids needs of a codec.
IDS_ONLY = cast(
    Codec, SimpleNamespace(special_ids=SpecialIds(unknown=None), text=SimpleNamespace(target="en"))
)


@torch.no_grad()
def shaken(model: Model) -> Model:
    """As it is built, a model writes little but the end token."""
    for weight in model.parameters():
        weight.add_(0.3 * torch.randn_like(weight))
    return model


def random_batch(lengths: Iterable[int], step: int, vocabulary: int = VOCABULARY) -> Batch:
    """Each target is its source."""
    random = np.random.default_rng(0)
    text = Sequences.of([[*random.integers(1, vocabulary, n), END] for n in lengths])
    return Batch(text, text, np.arange(len(text)), 1, step, len(text.tokens), len(text))
