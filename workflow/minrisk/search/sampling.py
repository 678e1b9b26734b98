"""Left-to-right generation of independent hypotheses: sampling, and greedy search."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import unnormalized_probs_
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.ranking import ban_, best_token, best_tokens, part_rows, tokens_at
from minrisk.search.stretches import stretch_length, stretches, to_host


class Sampling(NamedTuple):
    temperature: float = 1.0
    top_k: int | None = None
    epsilon: float = 0.0  # no token less likely than this is drawn


PLAIN = Sampling()


def _likeliest(model: Model, states: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Nothing needs its probability, so that is NaN."""
    parts = map(model.logits, states.split(part_rows(model, len(states))))
    tokens = torch.cat([best_token(ban_(x, model.special_ids.banned, -torch.inf)) for x in parts])
    return tokens[rows], torch.full(rows.shape, torch.nan, dtype=model.dtype, device=rows.device)


def _at_least(probs: Tensor, floors: Tensor) -> Tensor:
    """The others become zero. A CPU is slow to multiply by booleans."""
    return torch.ge(probs, floors, out=torch.empty_like(probs)).mul_(probs)


def _shaped(probs: Tensor, sampling: Sampling) -> Tensor:
    """Unnormalised probabilities, tempered and then truncated. The likeliest token always stays."""
    if sampling.temperature != 1:
        probs = (probs / probs.amax(1, keepdim=True)) ** (1 / sampling.temperature)
    if sampling.epsilon:
        floors = torch.minimum(sampling.epsilon * probs.sum(1, True), probs.amax(1, True))
        probs = _at_least(probs, floors)
    if sampling.top_k:
        probs = _at_least(probs, best_tokens(probs, sampling.top_k)[0][:, -1:])
    return probs


def _draw(
    logits: Tensor, rows: Tensor, noise: Tensor, sampling: Sampling, banned: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """For each of `rows`, the token at which the cumulative probability passes the noise, and its
    log-probability under the whole, untempered model, as teacher forcing would give it."""
    probs = unnormalized_probs_(logits)
    totals = probs.sum(1)
    shaped = _shaped(ban_(probs, banned, 0.0), sampling)
    tokens = tokens_at(shaped, rows, noise)
    return tokens, (probs[rows, tokens] / totals[rows]).clamp_(min=1e-30).log()


class _Branches:
    """A decoder in which a source's hypotheses share a row for as long as their tokens agree.

    Only the host can part them, so on a GPU each has its own row. So it has under dropout.
    """

    def __init__(self, model: Model, memory: Memory, source_index: Ints) -> None:
        self.rows = np.arange(len(source_index))  # each running hypothesis's row
        if stretch_length(model.device) == 1 and not model.training:
            source_index, self.rows = np.unique(source_index, return_inverse=True)
        self.decoder = model.start(memory, source_index)

    def go_on(self, hypotheses: Ints, tokens: Ints) -> Ints:
        """With some of the running hypotheses, which chose these tokens. Returns each row's."""
        every_row, rows = np.arange(self.rows.max() + 1), self.rows[hypotheses]
        branches = rows * (tokens.max() + 1) + tokens
        _, firsts, self.rows = np.unique(branches, return_index=True, return_inverse=True)
        if not np.array_equal(rows[firsts], every_row):
            self.decoder.keep(rows[firsts])
        return tokens[firsts]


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
    branches = _Branches(model, memory, source_index)
    special, device = model.special_ids, model.device
    output = np.full((len(source_index), limits.max()), -1)  # -1: not chosen yet
    if prefixes is not None:
        output[prefixes.rows, prefixes.positions] = prefixes.tokens
    log_probs = np.zeros(output.shape)

    def choose(states: Tensor, rows: Ints, which: Ints, position: int) -> tuple[Tensor, Tensor]:
        """`rows` gives the state of each of the hypotheses `which`."""
        index = on_device(rows, device)
        if noise is None:
            return _likeliest(model, states, index)
        shares = on_device(noise[which, position], device)
        return _draw(model.logits(states), index, shares, sampling, special.banned)

    def next_tokens(states: Tensor, running: Ints, position: int) -> tuple[Tensor, Tensor]:
        """Only the hypotheses that are past their prefix go through the output layer."""
        free = np.flatnonzero(output[running, position] < 0)
        if len(free) == len(running):
            return choose(states, branches.rows, running, position)
        tokens = on_device(output[running, position], device)
        gained = torch.zeros(len(running), dtype=model.dtype, device=device)
        if len(free):
            needed, rows = np.unique(branches.rows[free], return_inverse=True)
            index, states = on_device(free, device), states[on_device(needed, device)]
            tokens[index], gained[index] = choose(states, rows, running[free], position)
        return tokens, gained

    running, inputs = np.arange(len(source_index)), None
    for stretch in stretches(output.shape[1], device):
        steps = []
        for position in stretch:
            steps.append(next_tokens(branches.decoder.step(inputs), running, position))
            inputs = steps[-1][0]
        tokens, gained = to_host([torch.stack(part, 1) for part in zip(*steps, strict=True)])
        cells = running, slice(stretch.start, stretch.stop)
        output[cells], log_probs[cells] = tokens, gained
        ended = special.is_end(output[cells]).any(1) | (limits[running] <= stretch.stop)
        if ended.all():
            break
        running = running[~ended]
        latest = branches.go_on(np.flatnonzero(~ended), output[running, stretch.stop - 1])
        inputs = on_device(latest, device)

    # What a row went on to choose, after its end and within that stretch, is cut off.
    is_end = special.is_end(output)
    real = (is_end.cumsum(1) == is_end) & (np.arange(output.shape[1]) < limits[:, None])
    return Hypotheses(
        Sequences(output[real], real.sum(1)), source_index, log_probs.sum(1, where=real)
    )
