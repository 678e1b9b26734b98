"""Translates any number of sentences, in batches of similar length."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import torch

from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Ints, Sequences, slices_within_budget
from minrisk.models.base import Model
from minrisk.models.native.base import NativeModel
from minrisk.search.beam import beam_search
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.sampling import generate
from minrisk.search.workers import count_workers, worked_on

Search = Callable[[Model, Sequences, Ints, Decoding], Sequences]
# With one row for each source, a step would spend much of its time on reading the weights.
GREEDY_BATCHES = 2  # joined into one


@torch.inference_mode()
def best_translations(
    model: Model, sources: Sequences, limits: Ints, settings: Decoding
) -> Sequences:
    """Of one batch, each of at most its limit in tokens."""
    memory = model.encode(sources)
    if settings.beam == 1:
        return generate(model, memory, np.arange(len(sources)), limits).sequences
    return beam_search(model, memory, limits, settings).sequences


@torch.inference_mode()
def sampled_translations(
    model: Model, sources: Sequences, limits: Ints, settings: Decoding, seed: int
) -> Sequences:
    """One plain sample for each source of a batch. It does not depend on the batch."""
    streams = (np.random.default_rng([seed, *ids]) for ids in sources.tolist())
    noise = np.stack([stream.random(limits.max(), np.float32) for stream in streams])
    return generate(model, model.encode(sources), np.arange(len(sources)), limits, noise).sequences


def _batches(model: Model, sources: Sequences, settings: Decoding) -> Iterator[Ints]:
    """The rows of each batch, the longest first. Empty sources are in none."""
    order = np.argsort(-sources.lengths, kind="stable")
    order = order[sources.lengths[order] > 1]
    # Beyond the usual beam of 5, batches shrink so that memory does not grow.
    width = max(5, settings.beam, settings.mbr.samples if settings.mbr else 0)
    budget = settings.batch_tokens * 5 // width
    if settings.beam == 1 and not settings.mbr and isinstance(model, NativeModel):
        budget *= GREEDY_BATCHES
    costs = sources.lengths[order] + model.prompt_tokens
    for part in slices_within_budget(costs, budget):
        yield order[part]


def translate(
    model: Model,
    sources: Sequences,
    settings: Decoding,
    on_progress: Callable[[int], None] = lambda done: None,
    search: Search = best_translations,
) -> list[list[int]]:
    """The best translation of each source. That of an empty one is empty."""
    return translate_with(model, sources, settings, on_progress, lambda rows: search)


def translate_with(
    model: Model,
    sources: Sequences,
    settings: Decoding,
    on_progress: Callable[[int], None],
    search_of: Callable[[Ints], Search],
) -> list[list[int]]:
    """`translate`, with a search that depends on which of the sources a batch holds."""
    settings.check_style(model.styles)
    model.eval()
    outputs, done = [[model.special_ids.end] for _ in range(len(sources))], 0

    def searched(rows: Ints) -> Sequences:
        """A batch that does not fit the GPU is halved, which changes no translation."""
        batch = sources.select(rows)
        with suppress(torch.OutOfMemoryError):
            return search_of(rows)(model, batch, model.limits.of_outputs(batch.lengths), settings)
        if len(rows) == 1 or model.is_sharded:  # the other processes are in the middle of a pass
            raise torch.OutOfMemoryError
        return Sequences.join(map(searched, np.array_split(rows, 2)))

    batches = list(_batches(model, sources, settings))
    # A reward may be a user's function, which need not be safe to call from two threads.
    workers = 1 if settings.reward else count_workers(model, len(batches))
    with model.in_style(settings.style), worked_on(batches, searched, workers) as results:
        for rows, found in zip(batches, results, strict=True):
            for row, ids in zip(rows, found.tolist(), strict=True):
                outputs[row] = ids
            on_progress(done := done + len(rows))
    return outputs


@torch.inference_mode()
def n_best(model: Model, sources: Sequences, settings: Decoding, count: int) -> Hypotheses:
    """Up to `count` hypotheses of the beam for each source, best first."""
    settings.check_style(model.styles)
    model.eval()
    empty = np.flatnonzero(sources.lengths <= 1)
    ends = Sequences.of([[model.special_ids.end]] * len(empty))
    parts = [Hypotheses(ends, empty, np.zeros(len(empty)))]
    for rows in _batches(model, sources, settings):
        batch = sources.select(rows)
        limits = model.limits.of_outputs(batch.lengths)
        with model.in_style(settings.style):
            found = beam_search(model, model.encode(batch), limits, settings, count)
        parts.append(Hypotheses(found.sequences, rows[found.source_index], found.log_probs))
    return Hypotheses.join(parts)
