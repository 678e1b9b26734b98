"""Translates any number of sentences, in batches of similar length."""

from collections.abc import Callable

import numpy as np
import torch

from minrisk.config.decoding import Decoding
from minrisk.data.lengths import output_limits
from minrisk.data.sequences import END, Ints, Sequences, slices_within_budget
from minrisk.models.base import Model
from minrisk.search.beam import beam_search
from minrisk.search.sampling import generate

Search = Callable[[Model, Sequences, Ints, Decoding], Sequences]


@torch.inference_mode()
def best_translations(
    model: Model, sources: Sequences, limits: Ints, settings: Decoding
) -> Sequences:
    """Of one batch, each of at most its limit in tokens."""
    memory = model.encode(sources)
    if settings.beam == 1:
        return generate(model, memory, np.arange(len(sources)), limits).sequences
    return beam_search(model, memory, limits, settings).sequences


def translate(
    model: Model,
    sources: Sequences,
    settings: Decoding,
    on_progress: Callable[[int], None] = lambda done: None,
    search: Search = best_translations,
) -> list[list[int]]:
    """The best translation of each source, in full precision. That of an empty one is empty."""
    model.eval()
    outputs: list[list[int]] = [[END] for _ in range(len(sources))]
    order = np.argsort(-sources.lengths, kind="stable")
    order = order[sources.lengths[order] > 1]
    # Beyond the usual beam of 5, batches shrink so that memory does not grow.
    width = max(5, settings.beam, settings.mbr.samples if settings.mbr else 0)
    budget = settings.batch_tokens * 5 // width
    for run in slices_within_budget(sources.lengths[order], budget):
        batch = sources.select(order[run])
        found = search(model, batch, output_limits(batch.lengths), settings)
        for row, ids in zip(order[run], found.tolist(), strict=True):
            outputs[row] = ids
        on_progress(run.stop)
    return outputs
