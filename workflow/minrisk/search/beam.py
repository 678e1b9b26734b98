"""Batched beam search. Each source is searched as if it were alone."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.data.special_ids import SpecialIds
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.ranking import ban_, best_tokens


def length_penalty(length: Ints | int, settings: Decoding) -> Floats:
    """What a log-probability is divided by. The length counts the end token."""
    base = (5 + length) / 6 if settings.length_penalty == "gnmt" else length
    return np.power(base, settings.alpha, dtype=float)


def _next_tokens(
    logits: Tensor, must_end: NDArray[np.bool_], count: int, special: SpecialIds
) -> tuple[Floats, Ints]:
    """Each row's `count` likeliest tokens, after their log-probabilities."""
    allowed = ban_(logits.clone(), special.banned, -torch.inf) if special.banned else logits
    best, tokens = best_tokens(allowed, count)
    peaks = logits.amax(1, keepdim=True) if special.banned else best[:, :1]
    values = torch.cat([logits[:, special.end, None], best], 1) - peaks
    values -= logits.sub_(peaks).exp_().sum(1, keepdim=True).log()
    log_probs = np.nan_to_num(values.cpu().numpy(), nan=-1e9, neginf=-1e9)
    only_end = np.where(np.arange(best.shape[1]) == 0, log_probs[:, :1], -np.inf)
    ending = must_end[:, None]
    chosen = np.where(ending, special.end, tokens.cpu().numpy())
    return np.where(ending, only_end, log_probs[:, 1:]), chosen


def _extend(values: Floats, tokens: Ints, totals: Floats, count: int) -> tuple[Floats, Ints, Ints]:
    """Each source's `count` best continuations: their totals, parent rows and tokens."""
    sources, width = totals.shape
    extended = (totals.reshape(-1, 1) + values).reshape(sources, -1)
    best = np.argsort(-extended, axis=1, kind="stable")[:, :count]
    rows = best // values.shape[1] + width * np.arange(sources)[:, None]
    tokens = np.take_along_axis(tokens.reshape(sources, -1), best, 1)
    return np.take_along_axis(extended, best, 1), rows, tokens


@torch.no_grad()
def beam_search(
    model: Model, memory: Memory, limits: Ints, settings: Decoding, count: int = 1
) -> Hypotheses:
    """Up to `count` hypotheses a source, best first, each of at most its limit in tokens.

    A source is done when `beam` hypotheses have ended and none that is still running scores
    better, at its present length, than the best of them.
    """
    beam, sources = settings.beam, np.arange(len(limits))
    decoder, special, device = model.start(memory, sources), model.special_ids, model.device
    paths = np.zeros((len(sources), 0), np.int64)  # [running sources * width, length]
    totals: Floats = np.zeros((len(sources), 1))  # [running sources, width]
    ended: list[Hypotheses] = []
    ended_count, best_score = np.zeros(len(sources), int), np.full(len(sources), -np.inf)
    for length in range(1, limits.max() + 1):
        states = decoder.step(on_device(paths[:, -1], device) if length > 1 else None)
        at_limit = limits[sources] == length
        must_end = np.repeat(at_limit, totals.shape[1])
        # A row can end in only so many ways, so these counts leave `beam` to go on with.
        ways = len(special.ends)
        values, tokens = _next_tokens(model.logits(states), must_end, beam + ways, special)
        totals, rows, tokens = _extend(values, tokens, totals, (1 + ways) * beam)
        penalty = length_penalty(length, settings)

        is_end = special.is_end(tokens)
        ends = np.nonzero(is_end[:, :beam] & np.isfinite(totals[:, :beam]))
        finished = np.column_stack([paths[rows[ends]], tokens[ends]])
        source_index = sources[ends[0]]
        sequences = Sequences(finished.ravel(), np.full(len(source_index), length))
        ended.append(Hypotheses(sequences, source_index, totals[ends]))
        np.add.at(ended_count, source_index, 1)
        np.maximum.at(best_score, source_index, totals[ends] / penalty)

        totals = np.where(is_end, -np.inf, totals)
        kept = np.argsort(-totals, axis=1, kind="stable")[:, :beam]
        totals = np.take_along_axis(totals, kept, 1)
        rows, tokens = np.take_along_axis(rows, kept, 1), np.take_along_axis(tokens, kept, 1)
        promising = totals[:, 0] / penalty > best_score[sources]
        going = ~at_limit & ((ended_count[sources] < beam) | promising)
        if not going.any():
            break
        sources, totals, rows = sources[going], totals[going], rows[going].ravel()
        paths = np.column_stack([paths[rows], tokens[going].ravel()])
        decoder.keep(rows)
    return _best(Hypotheses.join(ended), settings, count)


def _best(found: Hypotheses, settings: Decoding, count: int) -> Hypotheses:
    scores = found.log_probs / length_penalty(found.sequences.lengths, settings)
    order = np.lexsort((-scores, found.source_index))
    ranks = np.arange(len(found)) - np.searchsorted(found.source_index, found.source_index)
    return found.select(order[ranks < count])
