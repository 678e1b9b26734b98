"""Left-to-right generation with one hypothesis a row: sampling, and greedy search."""

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import END, Floats, Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import unnormalized_probs_
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.ranking import best_tokens, tokens_at


def _choose(logits: Tensor, noise: Floats | None, floor: float) -> tuple[Ints, Floats]:
    """For each row, the token at which the cumulative probability passes the noise, and its
    log-probability. Without noise, the likeliest token, whose probability nothing needs."""
    if noise is None:
        return best_tokens(logits, 1)[1][:, 0].cpu().numpy(), np.full(len(logits), np.nan)
    odds = unnormalized_probs_(logits)
    if floor:
        odds *= odds >= torch.minimum(floor * odds.sum(1, True), odds.amax(1, True))
    tokens = tokens_at(odds, on_device(noise[:, None], odds.device))
    likelihoods = (odds.gather(1, tokens)[:, 0] / odds.sum(1)).clamp_(min=1e-30)
    return tokens[:, 0].cpu().numpy(), likelihoods.log().cpu().numpy()


@torch.no_grad()
def generate(
    model: Model,
    memory: Memory,
    source_index: Ints,
    limits: Ints,
    noise: Floats | None = None,
    prefixes: Sequences | None = None,
    floor: float = 0.0,
) -> Hypotheses:
    """One hypothesis for each owner, of at most its limit in tokens.

    With `noise`, uniform numbers of shape [rows, longest limit], it samples; without, it is
    greedy, and its log-probabilities are NaN. A row starts with its prefix, which does not count
    towards its log-probability. No token less likely than `floor` is drawn, but for the likeliest.
    """
    decoder = model.start(memory, source_index)
    output = np.full((len(source_index), limits.max()), -1)  # -1: not chosen yet
    if prefixes is not None:
        output[prefixes.rows, prefixes.positions] = prefixes.tokens
    lengths, log_probs = np.zeros_like(source_index), np.zeros(len(source_index))
    running = np.arange(len(source_index))
    tokens = np.full(len(source_index), END)
    for position in range(output.shape[1]):
        states = decoder.step(on_device(tokens, model.device))
        free = np.flatnonzero(output[running, position] < 0)
        if len(free):
            rows = running[free]
            states = states if len(free) == len(running) else states[on_device(free, model.device)]
            draws = None if noise is None else noise[rows, position]
            output[rows, position], gained = _choose(model.logits(states), draws, floor)
            log_probs[rows] += gained
        lengths[running] += 1
        tokens = output[running, position]
        going = np.flatnonzero((tokens != END) & (lengths[running] < limits[running]))
        if not len(going):
            break
        if len(going) < len(running):
            decoder.keep(going)
            running, tokens = running[going], tokens[going]
    sequences = Sequences(output[np.arange(output.shape[1]) < lengths[:, None]], lengths)
    return Hypotheses(sequences, source_index, log_probs)
