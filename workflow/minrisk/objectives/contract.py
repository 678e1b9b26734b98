"""What the training loop relies on in every objective, and the one check of it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from minrisk.data.batching import Batch
from minrisk.models.base import Model
from minrisk.objectives.base import Compute, Objective
from minrisk.objectives.means import RunningMeans

WHOLE_BATCH = 2**20  # tokens
TOLERANCE = {torch.float32: 1e-3, torch.float64: 1e-4}  # transformers' norms round to float32


def _update(
    build: Callable[[Compute], Objective], model: Model, batch: Batch, chunk_tokens: int
) -> tuple[Tensor, Tensor, list[float]]:
    """The model's gradient, that of the objective's own parameters, and all that it logs."""
    torch.manual_seed(0)
    objective, means = build(Compute(chunk_tokens)).to(model.device), RunningMeans()
    model.zero_grad()
    objective.backward(model, batch, means)

    def gradient(module: torch.nn.Module) -> Tensor:
        parts = [torch.zeros_like(x) if x.grad is None else x.grad for x in module.parameters()]
        module.zero_grad()
        return torch.cat([torch.zeros(0, device=model.device), *(x.flatten() for x in parts)])

    return gradient(model), gradient(objective), list(means.means().values())


def contract_fault(build: Callable[[Compute], Objective], model: Model, batch: Batch) -> str | None:
    """How an objective fails to give a finite loss, a gradient, or one update in any chunks.

    `build` makes it anew for each size of chunk, without dropout.
    """
    build(Compute(1))  # the first may add weights to the model, as `diversity` does
    whole, own, logged = _update(build, model, batch, WHOLE_BATCH)
    if not (all(map(math.isfinite, logged)) and whole.isfinite().all() and own.isfinite().all()):
        return "its loss or its gradient is NaN or infinite"
    if not whole.any():
        return "it gives the model no gradient"
    for found, expected in zip(_update(build, model, batch, 1)[:2], (whole, own), strict=True):
        if not (found - expected).norm() <= TOLERANCE[model.dtype] * expected.norm():
            return (
                "its update depends on how the batch is chunked, as it does if a loss draws "
                "random numbers or remembers earlier groups"
            )
    return None
