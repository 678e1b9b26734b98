"""Translates any number of sentences, in batches of similar length."""

import logging
from collections.abc import Callable

import numpy as np
import torch

from minrisk.config.runs import Decoding
from minrisk.data.sequences import END, Ints, Sequences, runs_within
from minrisk.models.base import Model
from minrisk.search.beam import beam_search
from minrisk.search.sampling import generate

log = logging.getLogger(__name__)

MAX_SOURCE_PIECES = 512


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
) -> list[list[int]]:
    """The best translation of each source, in full precision. That of an empty one is empty."""
    model.eval()
    outputs: list[list[int]] = [[END] for _ in range(len(sources))]
    order = np.argsort(-sources.lengths, kind="stable")
    order = order[sources.lengths[order] > 1]
    # Beyond the usual beam of 5, batches shrink so that memory does not grow.
    budget = settings.batch_tokens * 5 // max(5, settings.beam)
    for run in runs_within(sources.lengths[order], budget):
        batch = sources.select(order[run])
        found = best_translations(model, batch, 2 * batch.lengths + 10, settings)
        for row, ids in zip(order[run], found.tolist(), strict=True):
            outputs[row] = ids
        on_progress(run.stop)
    return outputs
