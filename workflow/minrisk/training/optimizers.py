"""The optimisers and their learning-rate schedules."""

import torch

from minrisk.config.runs import Training
from minrisk.models.base import Model
from minrisk.tensors import is_sharded
from minrisk.training.muon import Muon, hidden_matrices


def build_optimizers(
    model: Model, weights: list[torch.Tensor], settings: Training, bfloat16: bool = False
) -> list[torch.optim.Optimizer]:
    """Each of the weights belongs to one of them."""
    lr, decay = settings.lr, settings.weight_decay
    for_muon = hidden_matrices(model) if settings.optimizer == "muon" else set()
    optimizers: list[torch.optim.Optimizer] = []
    for sharded in (False, True):  # one kernel cannot take both kinds
        own = [x for x in weights if x not in for_muon and is_sharded(x) == sharded]
        if own and settings.optimizer == "sgd":
            optimizers.append(torch.optim.SGD(own, lr, weight_decay=decay))
        elif own:
            # MRT's gradients are scaled by alpha, and the usual epsilon of 1e-8 would damp them.
            optimizers.append(torch.optim.AdamW(own, lr, settings.betas, 1e-9, decay, fused=True))
    if matrices := [weight for weight in weights if weight in for_muon]:
        optimizers.append(Muon(matrices, lr, decay, bfloat16))
    return optimizers


def learning_rate(settings: Training, step: int, steps: int) -> float:
    """The rate of `step`, counted from 1, in a run of `steps`."""
    # The linear schedule must have time to anneal, however short the run.
    warmup = min(settings.warmup, steps // 4) if settings.schedule == "linear" else settings.warmup
    if step <= warmup:
        return settings.lr * step / warmup
    if settings.schedule == "linear":
        return settings.lr * (steps - step + 1) / (steps - warmup)
    if settings.schedule == "inverse-sqrt":
        return float(settings.lr * (max(warmup, 1) / step) ** 0.5)
    return settings.lr
