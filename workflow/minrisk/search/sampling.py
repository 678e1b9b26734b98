"""Left-to-right generation with one hypothesis a row: sampling, and greedy search."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import unnormalized_probs_
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.ranking import ban_, best_tokens, tokens_at
from minrisk.search.stretches import stretches, to_host


class Sampling(NamedTuple):
    temperature: float = 1.0
    top_k: int | None = None
    epsilon: float = 0.0  # no token less likely than this is drawn


PLAIN = Sampling()


def _likeliest(logits: Tensor, banned: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Nothing needs its probability, so that is NaN."""
    tokens = best_tokens(ban_(logits, banned, -torch.inf), 1)[1][:, 0]
    return tokens, logits.new_full(tokens.shape, torch.nan)


def _shaped(probs: Tensor, sampling: Sampling) -> Tensor:
    """Unnormalised probabilities, tempered and then truncated. The likeliest token always stays."""
    if sampling.temperature != 1:
        probs = (probs / probs.amax(1, keepdim=True)) ** (1 / sampling.temperature)
    if sampling.epsilon:
        floors = torch.minimum(sampling.epsilon * probs.sum(1, True), probs.amax(1, True))
        probs = probs * (probs >= floors)
    if sampling.top_k:
        probs = probs * (probs >= best_tokens(probs, sampling.top_k)[0][:, -1:])
    return probs


def _draw(
    logits: Tensor, noise: Tensor, sampling: Sampling, banned: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """For each row, the token at which the cumulative probability passes the noise, and its
    log-probability under the whole, untempered model, as teacher forcing would give it."""
    probs = unnormalized_probs_(logits)
    totals = probs.sum(1, keepdim=True)
    shaped = _shaped(ban_(probs, banned, 0.0), sampling)
    tokens = tokens_at(shaped, noise[:, None])
    likelihoods = (probs.gather(1, tokens) / totals)[:, 0].clamp_(min=1e-30)
    return tokens[:, 0], likelihoods.log()


@torch.no_grad()
def generate(
    model: Model,
    memory: Memory,
    source_index: Ints,
    limits: Ints,
    noise: Floats | None = None,
    prefixes: Sequences | None = None,
    sampling: Sampling = PLAIN,
) -> Hypotheses:
    """One hypothesis for each entry of `source_index`, of at most its limit in tokens.

    With `noise`, uniform numbers of shape [rows, longest limit], it samples; without, it is
    greedy, and its log-probabilities are NaN. A row starts with its prefix, which does not count
    towards its log-probability.
    """
    decoder, special, device = model.start(memory, source_index), model.special_ids, model.device
    output = np.full((len(source_index), limits.max()), -1)  # -1: not chosen yet
    if prefixes is not None:
        output[prefixes.rows, prefixes.positions] = prefixes.tokens
    log_probs = np.zeros(output.shape)

    def choose(states: Tensor, rows: Ints, position: int) -> tuple[Tensor, Tensor]:
        logits = model.logits(states)
        if noise is None:
            return _likeliest(logits, special.banned)
        return _draw(logits, on_device(noise[rows, position], device), sampling, special.banned)

    def next_tokens(states: Tensor, rows: Ints, position: int) -> tuple[Tensor, Tensor]:
        """Only the rows that are past their prefix go through the output layer."""
        free = np.flatnonzero(output[rows, position] < 0)
        if len(free) == len(rows):
            return choose(states, rows, position)
        tokens = on_device(output[rows, position], device)
        gained = torch.zeros(len(rows), dtype=model.dtype, device=device)
        if len(free):
            index = on_device(free, device)
            tokens[index], gained[index] = choose(states[index], rows[free], position)
        return tokens, gained

    running, inputs = np.arange(len(source_index)), None
    for stretch in stretches(output.shape[1], device):
        steps = []
        for position in stretch:
            steps.append(next_tokens(decoder.step(inputs), running, position))
            inputs = steps[-1][0]
        tokens, gained = to_host([torch.stack(part, 1) for part in zip(*steps, strict=True)])
        cells = running, slice(stretch.start, stretch.stop)
        output[cells], log_probs[cells] = tokens, gained
        ended = special.is_end(output[cells]).any(1) | (limits[running] <= stretch.stop)
        if ended.all():
            break
        if ended.any():
            decoder.keep(np.flatnonzero(~ended))
            running = running[~ended]
            inputs = on_device(output[running, stretch.stop - 1], device)

    # What a row went on to choose, after its end and within that stretch, is cut off.
    is_end = special.is_end(output)
    real = (is_end.cumsum(1) == is_end) & (np.arange(output.shape[1]) < limits[:, None])
    return Hypotheses(
        Sequences(output[real], real.sum(1)), source_index, log_probs.sum(1, where=real)
    )
