"""Keeps only each layer's input for the backward pass, which then runs the layer again.

transformers' own does so only in training mode and without a cache. Samples are scored without
dropout, and go on from their prompt's cache.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import count
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


def cache_copy(cache: Any) -> Any:
    """Its tensors are shared. Adding to a cache makes new ones."""
    copied = copy(cache)
    copied.layers = list(map(copy, cache.layers))
    return copied


def _recomputed(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not torch.is_grad_enabled():
        return forward(*args, **kwargs)
    from transformers import DynamicCache

    def as_it_is_now(argument: Any) -> Any:
        return cache_copy(argument) if isinstance(argument, DynamicCache) else argument

    # The first pass adds to the cache. The second must find it as the first did.
    earlier_args, runs = list(map(as_it_is_now, args)), count()
    earlier_kwargs = {name: as_it_is_now(x) for name, x in kwargs.items()}

    def run() -> Any:
        if next(runs) == 0:
            return forward(*args, **kwargs)
        again = {name: as_it_is_now(x) for name, x in earlier_kwargs.items()}
        return forward(*map(as_it_is_now, earlier_args), **again)

    # Its argument tells torch on which device to draw the same dropout masks again.
    return checkpoint(lambda states: run(), args[0], use_reentrant=False)


def recompute(layers: list[nn.Module]) -> None:
    for layer in layers:
        vars(layer)["forward"] = partial(_recomputed, layer.forward)
