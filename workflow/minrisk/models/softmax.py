"""Softmax over the last dimension, in the forms that a CPU computes fastest."""

import torch
from torch import Tensor
from torch.nn import functional

VECTOR = 16  # torch's CPU softmax is several times slower on rows shorter than one register


def softmax(scores: Tensor) -> Tensor:
    size = scores.shape[-1]
    if size >= VECTOR or scores.device.type != "cpu":
        return scores.softmax(-1)
    return functional.pad(scores, (0, VECTOR - size), value=-torch.inf).softmax(-1)[..., :size]


def odds_(logits: Tensor) -> Tensor:
    """Numbers proportional to each row's softmax, in place on a CPU. It has no gradient."""
    if logits.device.type != "cpu":
        return logits.softmax(-1)
    return logits.sub_(logits.amax(-1, keepdim=True)).exp_()
