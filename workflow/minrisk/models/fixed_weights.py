"""Prepares the weights of linear layers once, for as long as they do not change.

Search calls every layer for each token. Without this, each call would run a LoRA adapter beside
the layer, cast a frozen weight to bfloat16 again, or pack it again.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.models.base import Model
from minrisk.models.native.base import NativeModel
from minrisk.models.packing import PackedTable, Product, gains_by_packing, product_with

MOST_PACKED_WEIGHTS = 2**28  # packing copies a model, which should cost no more than a gigabyte


def _cast_once(layer: nn.Module, copy: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    """Some parts of a model turn autocast off, and there the layer runs as it is."""
    if torch.is_autocast_enabled(inputs.device.type):
        return functional.linear(inputs, copy, bias)
    return type(layer).forward(layer, inputs)


def copy_frozen_to_bfloat16(model: Model) -> None:
    """Autocast keeps only the casts of weights that train. `forget_copies` undoes this."""
    for layer in model.modules():
        if type(layer) is nn.Linear and not layer.weight.requires_grad:
            vars(layer)["forward"] = partial(_cast_once, layer, layer.weight.bfloat16(), layer.bias)


def forget_copies(model: Model) -> None:
    for layer in model.modules():
        vars(layer).pop("forward", None)


@torch.no_grad()
def _fixed(layer: nn.Module, bfloat16: bool, may_pack: bool) -> Product | None:
    """The layer as one product, with any adapter folded in."""
    base = getattr(layer, "base_layer", layer)
    if type(base) is not nn.Linear:
        return None
    weight: Tensor = base.weight
    if base is not layer:
        with torch.autocast(weight.device.type, enabled=False):
            weight = layer.get_delta_weight("default").add_(weight)  # type: ignore[operator]
    if bfloat16:
        return partial(_cast_once, layer, weight.bfloat16(), base.bias)
    return product_with(weight, base.bias, may_pack)


@contextmanager
def _replacing(part: nn.Module, method: str, product: Product) -> Iterator[None]:
    vars(part)[method] = product
    try:
        yield
    finally:
        vars(part).pop(method, None)


@contextmanager
def searching(model: Model, bfloat16: bool) -> Iterator[None]:
    """A block without gradients, in which the model's weights do not change."""
    may_pack = not bfloat16 and sum(x.numel() for x in model.parameters()) <= MOST_PACKED_WEIGHTS
    with ExitStack() as stack:
        for name, part in model.named_modules():
            if _is_inside_adapter(name) or vars(part).keys() & {"forward", "logits"}:
                continue
            if product := _fixed(part, bfloat16, may_pack):
                stack.enter_context(_replacing(part, "forward", product))
            elif may_pack and isinstance(part, NativeModel) and gains_by_packing(part.output_table):
                stack.enter_context(_replacing(part, "logits", PackedTable(part.output_table)))
        with torch.no_grad(), torch.autocast(model.device.type, torch.bfloat16, enabled=bfloat16):
            yield


def _is_inside_adapter(name: str) -> bool:
    return ".lora_" in name or name.endswith(".base_layer")
