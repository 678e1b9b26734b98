"""The one loss that all objectives reduce to: a weight for each token, times its -log P.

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
    rows = max(256, logits // len(model.output_weight) // 64 * 64) // passes
    return [slice(start, start + rows) for start in range(0, tokens, rows)]


def backpropagate(
    model: Model,
    states: Tensor,
    tokens: Ints,
    weights: Tensor,
    smoothing: float = 0.0,
    bfloat16: bool = False,
) -> Tensor:
    """Backpropagate the sum of weight * cross-entropy. Returns the plain sum of -log P.

    With respect to its logits, a token's cross-entropy has the gradient P - target, where the
    smoothed target is (1 - smoothing) on the token plus smoothing spread over the vocabulary.
    """
    table, exact = model.output_weight, model.output_weight.dtype
    with torch.no_grad():
        fast = torch.bfloat16 if bfloat16 else exact
        targets, weights = on_device(tokens, model.device)[:, None], weights[:, None].to(exact)
        inputs, matrix = states.to(fast), table.to(fast)
        # The share of the target that is spread evenly needs no logits.
        state_gradient = -smoothing * weights * table.mean(0)
        table_gradient = (-smoothing / len(table) * weights.T @ states.to(exact)).repeat(
            len(table), 1
        )
        likelihoods = table.new_empty(len(tokens), 1)
        for block in blocks(model, len(tokens)):
            error = unnormalized_probs_(
                products(inputs[block], matrix).to(exact)
            )  # P, times its row's total
            totals, chosen = error.sum(1, keepdim=True), error.gather(1, targets[block])
            error = error.scatter_(1, targets[block], chosen - (1 - smoothing) * totals).to(fast)
            scales, likelihoods[block] = weights[block] / totals, chosen / totals
            state_gradient[block] += (error @ matrix) * scales
            if bfloat16:
                table_gradient += error.T @ (states[block] * scales).to(fast)
            else:
                table_gradient.addmm_(error.T, states[block] * scales)
    torch.autograd.backward([states, table], [state_gradient, table_gradient])
    return -likelihoods.clamp_(min=torch.finfo(exact).tiny).log().sum()


@torch.no_grad()
def sequence_log_probs(model: Model, memory: Memory, targets: Sequences) -> Floats:
    """log P(target | source) of one target a source."""
    states = model.decode(memory, targets, np.arange(len(targets)))
    tokens = on_device(targets.tokens, model.device)[:, None]
    parts = [
        model.logits(states[block]).log_softmax(1).gather(1, tokens[block])
        for block in blocks(model, len(tokens))
    ]
    return np.bincount(targets.rows, torch.cat(parts)[:, 0].cpu().numpy()).astype(float)
