"""The optimisers and their learning-rate schedules."""

import torch

from minrisk.config.runs import Training


def build_optimizer(parameters: list[torch.Tensor], settings: Training) -> torch.optim.Optimizer:
    lr, decay = settings.lr, settings.weight_decay
    if settings.optimizer == "sgd":
        return torch.optim.SGD(parameters, lr, weight_decay=decay)
    # MRT's gradients are scaled by alpha, and the usual epsilon of 1e-8 would damp them.
    return torch.optim.AdamW(parameters, lr, settings.betas, 1e-9, decay, fused=True)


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
