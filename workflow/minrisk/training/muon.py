"""Muon (Jordan et al. 2024): momentum, with each weight matrix's update made orthogonal.

torch's own works in bfloat16 alone, which is very slow on a CPU that lacks it.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from minrisk.models.base import Model
from minrisk.tensors import is_sharded, placed_like, whole

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS, NEWTON_SCHULZ_COEFFICIENTS = 5, (3.4445, -4.7750, 2.0315)
# Updates are scaled to the size of Adam's, so that one rate serves both (Liu et al. 2025).
ADAM_UPDATE_RMS = 0.2


def hidden_matrices(model: Model) -> set[Tensor]:
    """The weights that map states to states. Embeddings and the output layer are left to Adam."""
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear | nn.LSTM)]
    weights = {weight for layer in layers for weight in layer.parameters(recurse=False)}
    return {x for x in weights if x.dim() == 2 and len(x) != model.vocabulary_size}


def orthogonalized(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: list[Tensor], lr: float, weight_decay: float, bfloat16: bool = False
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.bfloat16 = bfloat16

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            ahead = whole(weight.grad.lerp(momentum, MOMENTUM))  # Nesterov's
            update = orthogonalized(ahead.bfloat16() if self.bfloat16 else ahead)
            if is_sharded(weight):
                update = placed_like(update, weight, weight.device)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update, alpha=group["lr"] * ADAM_UPDATE_RMS * math.sqrt(max(weight.shape)))
