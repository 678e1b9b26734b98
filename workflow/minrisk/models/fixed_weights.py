"""Prepares the weights of linear layers once, for as long as they do not change.

Search calls every layer for each token. Without this, each call would go through peft's layer,
cast a frozen weight again, or pack it again. Only a small model is copied for that.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.models.base import Model
from minrisk.models.frozen import FrozenLinear, is_large
from minrisk.models.native.base import NativeModel
from minrisk.models.native.transformer import Layer
from minrisk.models.packing import (
    PackedLinear,
    PackedTable,
    Product,
    bfloat16_product,
    gains_by_packing,
    packed_feed_forward,
    product_with,
)


def _under_autocast(layer: nn.Module, product: Product, inputs: Tensor) -> Tensor:
    """Some parts of a model turn autocast off, and there the layer runs as it is."""
    if torch.is_autocast_enabled(inputs.device.type):
        return product(inputs)
    return type(layer).forward(layer, inputs)


def _cast_once(copy: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    product = functional.linear if torch.is_grad_enabled() else bfloat16_product
    return product(inputs, copy, bias)


def prepare_frozen_for_bfloat16(model: Model) -> None:
    """Autocast keeps only the casts of weights that train. `forget_copies` drops the copies."""
    may_copy = not is_large(model) and not model.is_sharded
    for layer in model.modules():
        if type(layer) is not nn.Linear or layer.weight.requires_grad:
            continue
        if may_copy:
            product = partial(_cast_once, layer.weight.bfloat16(), layer.bias)
            vars(layer)["forward"] = partial(_under_autocast, layer, product)
        else:
            FrozenLinear.make(layer)


def forget_copies(model: Model) -> None:
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            vars(layer).pop("forward", None)


def _with_adapter(base: nn.Module, down: Tensor, up: Tensor, inputs: Tensor) -> Tensor:
    outputs = base(inputs)
    product = bfloat16_product if down.dtype == torch.bfloat16 else functional.linear
    return outputs.add_(product(product(inputs, down), up))


def _beside(layer: Any, dtype: torch.dtype) -> Product:
    """One of peft's layers, without its bookkeeping."""
    down, up = (part["default"].weight for part in (layer.lora_A, layer.lora_B))
    scaled = layer.scaling["default"] * up
    return partial(_with_adapter, layer.base_layer, down.to(dtype), scaled.to(dtype))


@torch.no_grad()
def _fixed(layer: nn.Module, bfloat16: bool, may_copy: bool) -> Product | None:
    """The layer as one product with any adapter folded in, if that is worth a copy."""
    base = getattr(layer, "base_layer", layer)
    if type(base) not in (nn.Linear, FrozenLinear):
        return None
    assert isinstance(base, nn.Linear)
    is_frozen = isinstance(base, FrozenLinear)
    if not may_copy or (bfloat16 and is_frozen):
        dtype = (
            torch.bfloat16 if bfloat16 else torch.promote_types(base.weight.dtype, torch.float32)
        )
        return None if base is layer else _beside(layer, dtype)
    with torch.autocast(base.weight.device.type, enabled=False):
        weight = base.whole_weight() if isinstance(base, FrozenLinear) else base.weight
        if base is not layer:
            weight = layer.get_delta_weight("default").add_(weight)  # type: ignore[operator]
    if bfloat16:
        bias = None if base.bias is None else base.bias.bfloat16()
        return partial(_under_autocast, layer, product_with(weight.bfloat16(), bias))
    return product_with(weight, base.bias)


def _table(model: NativeModel, bfloat16: bool) -> Product | None:
    """In place of its `logits`."""
    table = model.output_table.detach()
    if not bfloat16:
        return PackedTable(table) if gains_by_packing(table) else None
    product = product_with(table.bfloat16())
    return lambda states: product(states).to(table.dtype)


def _unless_training(block: nn.Module, product: Product, inputs: Tensor) -> Tensor:
    return type(block).forward(block, inputs) if block.training else product(inputs)


def _feed_forward(layer: Layer) -> Product | None:
    """In place of its own where that has no dropout, once its two linear layers are packed."""
    block = layer.feed_forward
    first, second = block[0].forward, block[-1].forward
    if "forward" in vars(block) or not isinstance(first, PackedLinear):
        return None
    assert isinstance(second, PackedLinear)  # it is as large
    return partial(_unless_training, block, partial(packed_feed_forward, first, second))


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
    may_copy = not is_large(model)
    with ExitStack() as stack:
        for name, part in () if model.is_sharded else model.named_modules():
            if _is_inside_adapter(name) or vars(part).keys() & {"forward", "logits"}:
                continue
            if product := _fixed(part, bfloat16, may_copy):
                stack.enter_context(_replacing(part, "forward", product))
            elif may_copy and isinstance(part, NativeModel) and (table := _table(part, bfloat16)):
                stack.enter_context(_replacing(part, "logits", table))
        for layer in model.modules():
            if isinstance(layer, Layer) and (product := _feed_forward(layer)):
                stack.enter_context(_replacing(layer.feed_forward, "forward", product))
        casting = torch.autocast(model.device.type, torch.bfloat16, bfloat16, may_copy)
        with torch.no_grad(), casting:
            yield


def _is_inside_adapter(name: str) -> bool:
    return ".lora_" in name or name.endswith(".base_layer")
