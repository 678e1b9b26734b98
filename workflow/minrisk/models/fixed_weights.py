"""Prepares the weights of linear layers once, for as long as they do not change.

Search calls every layer for each token. Without this, each call would run a LoRA adapter beside
the layer, and cast a frozen weight to bfloat16 again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.models.base import Model


def _cast_once(layer: nn.Linear, copy: Tensor, inputs: Tensor) -> Tensor:
    weight = copy if torch.is_autocast_enabled(inputs.device.type) else layer.weight
    return functional.linear(inputs, weight, layer.bias)


def copy_frozen_to_bfloat16(model: Model) -> None:
    """Autocast keeps only the casts of weights that train. `forget_copies` undoes this."""
    for layer in model.modules():
        if type(layer) is nn.Linear and not layer.weight.requires_grad:
            vars(layer)["forward"] = partial(_cast_once, layer, layer.weight.bfloat16())


def forget_copies(model: Model) -> None:
    for layer in model.modules():
        vars(layer).pop("forward", None)


@torch.no_grad()
def _fixed(layer: nn.Module, dtype: torch.dtype) -> partial[Tensor] | None:
    """The layer as one product, with any adapter folded in."""
    base = getattr(layer, "base_layer", layer)
    if type(base) is not nn.Linear or (base is layer and base.weight.dtype == dtype):
        return None
    weight: Tensor = base.weight
    if base is not layer:
        with torch.autocast(weight.device.type, enabled=False):
            weight = layer.get_delta_weight("default").add_(weight)  # type: ignore[operator]
    return partial(functional.linear, weight=weight.to(dtype), bias=base.bias)


@contextmanager
def searching(model: Model, bfloat16: bool) -> Iterator[None]:
    """A block without gradients, in which the model's weights do not change."""
    dtype = torch.bfloat16 if bfloat16 else model.dtype
    layers = [x for name, x in model.named_modules() if not _is_inside_adapter(name)]
    before = {layer: vars(layer).get("forward") for layer in layers}
    try:
        for layer in layers:
            if before[layer] is None and (forward := _fixed(layer, dtype)):
                vars(layer)["forward"] = forward
        with torch.no_grad(), torch.autocast(model.device.type, torch.bfloat16, enabled=bfloat16):
            yield
    finally:
        for layer in (x for x in layers if before[x] is None):
            vars(layer).pop("forward", None)


def _is_inside_adapter(name: str) -> bool:
    return ".lora_" in name or name.endswith(".base_layer")
