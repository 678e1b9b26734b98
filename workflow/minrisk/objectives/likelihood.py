"""Log-probabilities of tokens, and the backward pass of their weighted sum.

Logits are the largest tensors of a step. They exist here a block of rows at a time.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import probs_, products


def blocks(model: Model, tokens: int, passes: int = 1) -> list[slice]:
    if model.device.type != "cpu":
        logits = 2**26  # what fills a GPU
    else:  # what a cache holds, or enough rows for threads to share
        logits = 2**20 if torch.get_num_threads() == 1 else 6 * 2**20
    rows = max(256, logits // model.vocabulary_size // 64 * 64) // passes
    return [slice(start, start + rows) for start in range(0, tokens, rows)]


class _Block(NamedTuple):
    """Some states, and the tokens that they predict."""

    states: slice
    rows: Tensor  # each token's state, counted within the block
    tokens: Tensor
    weights: Tensor


def backpropagate(
    model: Model,
    states: Tensor,
    tokens: Ints,
    weights: Tensor,
    smoothing: float = 0.0,
    bfloat16: bool = False,
    state_index: Ints | None = None,
) -> Tensor:
    """Backpropagate the sum of weight * cross-entropy. Returns the plain sum of -log P.

    Each token has its own state, or else the one that `state_index` gives.
    """
    device, index = model.device, np.arange(len(tokens)) if state_index is None else state_index
    order = np.argsort(index, kind="stable")
    index = index[order]
    rows, targets = on_device(index, device), on_device(tokens[order], device)
    weights, parts = weights.to(model.dtype)[on_device(order, device)], []
    for block in blocks(model, len(states)):
        own = slice(*np.searchsorted(index, [block.start, block.stop]))
        parts.append(_Block(block, rows[own] - block.start, targets[own], weights[own]))
    if model.output_table is None:
        return _by_autograd(model, states, parts, smoothing, bfloat16)
    state_weights = weights.new_zeros(len(states)).index_add_(0, rows, weights)[:, None]
    return _by_hand(model.output_table, states, state_weights, parts, smoothing, bfloat16)


def _by_autograd(
    model: Model, states: Tensor, parts: list[_Block], smoothing: float, bfloat16: bool
) -> Tensor:
    inputs, total = states.detach().requires_grad_(), states.new_zeros((), dtype=model.dtype)
    for block, rows, tokens, weights in parts:
        with torch.autocast(model.device.type, torch.bfloat16, enabled=bfloat16):
            log_probs = model.logits(inputs[block]).log_softmax(1)
        losses = plain = -log_probs[rows, tokens]
        if smoothing:
            losses = (1 - smoothing) * plain - smoothing * log_probs.mean(1)[rows]
        (weights * losses).sum().backward()
        total += plain.detach().sum()
    states.backward(inputs.grad)
    return total


def _by_hand(
    table: Tensor,
    states: Tensor,
    state_weights: Tensor,
    parts: list[_Block],
    smoothing: float,
    bfloat16: bool,
) -> Tensor:
    """With respect to its logits, a token's cross-entropy has the gradient P - target, where the
    smoothed target is (1 - smoothing) on the token plus smoothing spread over the vocabulary."""
    with torch.no_grad():
        exact = state_weights.dtype
        fast = torch.bfloat16 if bfloat16 else exact
        inputs, matrix, likelihoods = states.to(fast), table.to(fast), []
        weighted = (state_weights * states).to(fast)
        state_gradient = torch.zeros_like(states, dtype=exact)
        table_gradient = torch.zeros_like(table) if table.requires_grad else None
        if smoothing:  # the share of the target that is spread evenly
            state_gradient -= smoothing * state_weights * table.mean(0).to(exact)
            if table_gradient is not None:
                table_gradient -= smoothing / len(table) * state_weights.T @ states.to(exact)
        for block, rows, tokens, weights in parts:
            # Only P is as large as the logits. Weights and targets act on the small matrices.
            probs = probs_(products(inputs[block], matrix))
            likelihoods.append(probs[rows, tokens].to(exact))
            on_token = (smoothing - 1) * weights[:, None]
            state_gradient[block] += state_weights[block] * (probs @ matrix)
            state_gradient[block].index_add_(0, rows, on_token * matrix[tokens])
            if table_gradient is None:
                continue
            table_gradient.index_add_(0, tokens, on_token * inputs[block][rows])
            if bfloat16:
                table_gradient += probs.T @ weighted[block]
            else:
                table_gradient.addmm_(probs.T, weighted[block])
    if table_gradient is None:
        states.backward(state_gradient)
    else:
        torch.autograd.backward([states, table], [state_gradient, table_gradient])
    return surprisal(torch.cat(likelihoods))


def surprisal(probs: Tensor) -> Tensor:
    """The sum of -log P, which stays finite where a probability has been rounded to zero."""
    return -probs.clamp(min=torch.finfo(probs.dtype).tiny).log().sum()


@torch.no_grad()
def token_log_probs(model: Model, states: Tensor, tokens: Ints) -> Tensor:
    targets = on_device(tokens, model.device)[:, None]
    parts = [
        model.logits(states[block]).log_softmax(1).gather(1, targets[block])
        for block in blocks(model, len(tokens))
    ]
    return torch.cat(parts)[:, 0]


@torch.no_grad()
def sequence_log_probs(model: Model, memory: Memory, targets: Sequences) -> Floats:
    """log P(target | source) of one target a source."""
    states = model.decode(memory, targets, np.arange(len(targets)))
    log_probs = token_log_probs(model, states, targets.tokens)
    return np.bincount(targets.rows, log_probs.cpu().numpy()).astype(float)
