"""Logits, and softmax over the last dimension, in the forms that a CPU computes fastest."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from minrisk.models.wide_products import mkl_is_narrow

LOG2_E = math.log2(math.e)
TABLE_PART = 1024  # tokens
VECTOR = 16  # torch's CPU softmax is several times slower on rows shorter than one register


def products(states: Tensor, table: Tensor) -> Tensor:
    """`states @ table.T`. A CPU is faster at it when each row starts on a cache line, and when
    it works on no more of the table than a cache holds."""
    plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or not states.is_cpu
    if plain or states.dtype != torch.float32 or mkl_is_narrow():
        return functional.linear(states, table)
    logits = states.new_empty(len(states), -(-len(table) // VECTOR) * VECTOR)[:, : len(table)]
    for part, columns in zip(table.split(TABLE_PART), logits.split(TABLE_PART, 1), strict=True):
        torch.mm(states, part.T, out=columns)
    return logits


def softmax(scores: Tensor) -> Tensor:
    size = scores.shape[-1]
    if torch.compiler.is_compiling() or size >= VECTOR or not scores.is_cpu:
        return scores.softmax(-1)
    return functional.pad(scores, (0, VECTOR - size), value=-torch.inf).softmax(-1)[..., :size]


def probs_(logits: Tensor) -> Tensor:
    """Each row's softmax, in the logits' precision and perhaps in their place."""
    if not logits.is_cpu or logits.dtype == torch.bfloat16:  # its kernel works in float32
        return logits.softmax(-1)
    probs = unnormalized_probs_(logits)
    return probs.mul_(1 / probs.sum(-1, keepdim=True))


def unnormalized_probs_(logits: Tensor) -> Tensor:
    """Numbers proportional to each row's softmax, in place on a CPU. It has no gradient."""
    if logits.device.type != "cpu":
        return logits.softmax(-1)
    return exp_below_(logits, logits.amax(-1, keepdim=True))


def exp_below_(logits: Tensor, peaks: Tensor) -> Tensor:
    """exp(logits - peaks), in place. A CPU takes half as long for a power of two."""
    return torch.add(peaks * -LOG2_E, logits, alpha=LOG2_E, out=logits).exp2_()
