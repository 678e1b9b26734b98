"""Logits, and softmax over the last dimension, in the forms that a CPU computes fastest."""

import torch
from torch import Tensor
from torch.nn import functional

VECTOR = 16  # torch's CPU softmax is several times slower on rows shorter than one register


def products(states: Tensor, table: Tensor) -> Tensor:
    """`states @ table.T`. A CPU is a third faster at it when each row starts on a cache line."""
    plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or not states.is_cpu
    if plain or states.dtype != torch.float32:
        return functional.linear(states, table)
    rows = states.new_empty(len(states), -(-len(table) // VECTOR) * VECTOR)
    return torch.mm(states, table.T, out=rows[:, : len(table)])


def softmax(scores: Tensor) -> Tensor:
    size = scores.shape[-1]
    if torch.compiler.is_compiling() or size >= VECTOR or not scores.is_cpu:
        return scores.softmax(-1)
    return functional.pad(scores, (0, VECTOR - size), value=-torch.inf).softmax(-1)[..., :size]


def unnormalized_probs_(logits: Tensor) -> Tensor:
    """Numbers proportional to each row's softmax, in place on a CPU. It has no gradient."""
    if logits.device.type != "cpu":
        return logits.softmax(-1)
    return logits.sub_(logits.amax(-1, keepdim=True)).exp_()
