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


class Sampling(NamedTuple):
    temperature: float = 1.0
    top_k: int | None = None
    epsilon: float = 0.0  # no token less likely than this is drawn


PLAIN = Sampling()


def _likeliest(logits: Tensor, banned: tuple[int, ...]) -> tuple[Ints, Floats]:
    """Nothing needs its probability, so that is NaN."""
    tokens = best_tokens(ban_(logits, banned, -torch.inf), 1)[1][:, 0]
    return tokens.cpu().numpy(), np.full(len(logits), np.nan)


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
    logits: Tensor, noise: Floats, sampling: Sampling, banned: tuple[int, ...]
) -> tuple[Ints, Floats]:
    """For each row, the token at which the cumulative probability passes the noise, and its
    log-probability under the whole, untempered model, as teacher forcing would give it."""
    probs = unnormalized_probs_(logits)
    totals = probs.sum(1, keepdim=True)
    shaped = _shaped(ban_(probs, banned, 0.0), sampling)
    tokens = tokens_at(shaped, on_device(noise[:, None], probs.device))
    likelihoods = (probs.gather(1, tokens) / totals)[:, 0].clamp_(min=1e-30)
    return tokens[:, 0].cpu().numpy(), likelihoods.log().cpu().numpy()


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
    lengths, log_probs = np.zeros_like(source_index), np.zeros(len(source_index))
    running, inputs = np.arange(len(source_index)), None
    for position in range(output.shape[1]):
        states = decoder.step(inputs)
        free = np.flatnonzero(output[running, position] < 0)
        if len(free):
            rows = running[free]
            states = states if len(free) == len(running) else states[on_device(free, device)]
            logits = model.logits(states)
            output[rows, position], gained = (
                _likeliest(logits, special.banned)
                if noise is None
                else _draw(logits, noise[rows, position], sampling, special.banned)
            )
            log_probs[rows] += gained
        lengths[running] += 1
        tokens = output[running, position]
        going = np.flatnonzero(~special.is_end(tokens) & (lengths[running] < limits[running]))
        if not len(going):
            break
        if len(going) < len(running):
            decoder.keep(going)
            running, tokens = running[going], tokens[going]
        inputs = on_device(tokens, device)
    sequences = Sequences(output[np.arange(output.shape[1]) < lengths[:, None]], lengths)
    return Hypotheses(sequences, source_index, log_probs)
