"""Log-probabilities of tokens, and the backward pass of their weighted sum.

Logits are the largest tensors of a step. They exist here a block of rows at a time.
"""

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import products, unnormalized_probs_


def blocks(model: Model, tokens: int, passes: int = 1) -> list[slice]:
    logits = 2**20 if model.device.type == "cpu" else 2**26  # what a cache holds; what fills a GPU
    rows = max(256, logits // model.vocabulary_size // 64 * 64) // passes
    return [slice(start, start + rows) for start in range(0, tokens, rows)]


def backpropagate(
    model: Model,
    states: Tensor,
    tokens: Ints,
    weights: Tensor,
    smoothing: float = 0.0,
    bfloat16: bool = False,
) -> Tensor:
    """Backpropagate the sum of weight * cross-entropy. Returns the plain sum of -log P."""
    targets, weights = on_device(tokens, model.device)[:, None], weights[:, None].to(model.dtype)
    way = _by_autograd if model.output_table is None else _by_hand
    return way(model, states, targets, weights, smoothing, bfloat16)


def _by_autograd(
    model: Model, states: Tensor, targets: Tensor, weights: Tensor, smoothing: float, bfloat16: bool
) -> Tensor:
    inputs, total = states.detach().requires_grad_(), weights.new_zeros(())
    for block in blocks(model, len(targets)):
        with torch.autocast(model.device.type, torch.bfloat16, enabled=bfloat16):
            log_probs = model.logits(inputs[block]).log_softmax(1)
        losses = plain = -log_probs.gather(1, targets[block])
        if smoothing:
            losses = (1 - smoothing) * plain - smoothing * log_probs.mean(1, keepdim=True)
        (weights[block] * losses).sum().backward()
        total += plain.detach().sum()
    states.backward(inputs.grad)
    return total


def _by_hand(
    model: Model, states: Tensor, targets: Tensor, weights: Tensor, smoothing: float, bfloat16: bool
) -> Tensor:
    """With respect to its logits, a token's cross-entropy has the gradient P - target, where the
    smoothed target is (1 - smoothing) on the token plus smoothing spread over the vocabulary."""
    table, exact = model.output_table, model.dtype
    assert table is not None
    with torch.no_grad():
        fast = torch.bfloat16 if bfloat16 else exact
        inputs, matrix = states.to(fast), table.to(fast)
        state_gradient = torch.zeros_like(states, dtype=exact)
        table_gradient = torch.zeros_like(table) if table.requires_grad else None
        if smoothing:  # the share of the target that is spread evenly needs no logits
            state_gradient -= smoothing * weights * table.mean(0)
            if table_gradient is not None:
                table_gradient -= smoothing / len(table) * weights.T @ states.to(exact)
        likelihoods = table.new_empty(len(targets), 1)
        for block in blocks(model, len(targets)):
            error = unnormalized_probs_(products(inputs[block], matrix).to(exact))
            totals, chosen = error.sum(1, keepdim=True), error.gather(1, targets[block])
            error = error.scatter_(1, targets[block], chosen - (1 - smoothing) * totals).to(fast)
            scales, likelihoods[block] = weights[block] / totals, chosen / totals
            state_gradient[block] += (error @ matrix) * scales
            if table_gradient is None:
                continue
            if bfloat16:
                table_gradient += error.T @ (states[block] * scales).to(fast)
            else:
                table_gradient.addmm_(error.T, states[block] * scales)
    if table_gradient is None:
        states.backward(state_gradient)
    else:
        torch.autograd.backward([states, table], [state_gradient, table_gradient])
    return -likelihoods.clamp_(min=torch.finfo(exact).tiny).log().sum()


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
