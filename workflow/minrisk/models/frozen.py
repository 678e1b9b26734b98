"""Frozen weights stay in the precision that they were published in, whatever that of the work.

A product casts its weight only while it runs. Norms, biases and the states between layers are
float32, so a model in 16 bits gives in float32 what its float32 copy would.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.models.packing import bfloat16_product
from minrisk.planning.sizes import LARGE

HALF = (torch.bfloat16, torch.float16)


def is_large(model: nn.Module) -> bool:
    return sum(weight.numel() for weight in model.parameters()) > LARGE


def has_half_weights(model: nn.Module) -> bool:
    return any(weight.dtype in HALF for weight in model.parameters())


class _CastProduct(torch.autograd.Function):
    """Autograd would keep the cast weight for the backward pass, and so a second model."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(weight)
        return functional.linear(inputs, weight.to(inputs.dtype))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient @ context.saved_tensors[0].to(gradient.dtype), None


class FrozenLinear(nn.Linear):
    """Earlier runs' adapters stay beside its weight, as 16 bits would round them away."""

    down: Tensor | None
    up: Tensor | None

    @staticmethod
    def make(layer: nn.Linear) -> None:
        """In place, so that its weight stays tied to any other."""
        layer.__class__ = FrozenLinear
        for name in ("down", "up"):
            layer.register_buffer(name, None, persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        is_cast = torch.is_autocast_enabled(input.device.type)
        inputs = input.to(torch.bfloat16 if is_cast else torch.float32)
        if inputs.dtype == self.weight.dtype:
            is_search = is_cast and not torch.is_grad_enabled()
            outputs = (bfloat16_product if is_search else functional.linear)(
                inputs, self.weight, self.bias
            )
        else:
            outputs = _CastProduct.apply(inputs, self.weight)
            outputs = outputs if self.bias is None else outputs + self.bias.to(inputs.dtype)
        if self.down is None or self.up is None:
            return outputs
        return outputs + functional.linear(functional.linear(inputs, self.down), self.up)

    def whole_weight(self) -> Tensor:
        """In float32, with its adapters."""
        weight = self.weight.detach().float()
        return weight if self.down is None or self.up is None else weight + self.up @ self.down


def scale_of(table: nn.Module) -> float:
    """What a transformers model multiplies its embeddings by."""
    return float(getattr(table, "scalar_embed_scale", None) or getattr(table, "embed_scale", 1))


def _exact_lookup(table: nn.Embedding, arguments: tuple[Tensor], vectors: Tensor) -> Tensor:
    if table.weight.dtype not in HALF:
        return vectors
    return functional.embedding(arguments[0], table.weight).float() * scale_of(table)


def _cast_to_float32(tensors: list[Tensor]) -> None:
    for tensor in (x for x in tensors if x.dtype in HALF):
        tensor.data = tensor.data.float()


def hold_in_half(network: Any) -> None:
    """Freeze a network that was loaded in 16 bits. Linear layers and tables of tokens stay so."""
    tables = (network.get_input_embeddings(), network.get_output_embeddings())
    kept, sizes = set(), {len(table.weight) for table in tables}
    for part in network.requires_grad_(False).modules():
        if type(part) is nn.Linear and part.weight.dtype in HALF:
            FrozenLinear.make(part)
            kept.add(part.weight)
        elif isinstance(part, nn.Embedding) and len(part.weight) in sizes:
            part.register_forward_hook(_exact_lookup)
            kept.add(part.weight)
    _cast_to_float32([x for x in (*network.parameters(), *network.buffers()) if x not in kept])


def widen(part: nn.Module) -> None:
    """Make all its weights float32, with earlier runs' adapters in them."""
    for layer in part.modules():
        if isinstance(layer, FrozenLinear):
            layer.weight.data, layer.down, layer.up = layer.whole_weight(), None, None
            layer.__class__ = nn.Linear  # type: ignore[assignment]
        elif hasattr(layer, "scalar_embed_scale"):  # loading has rounded it
            layer.get_buffer("embed_scale").fill_(scale_of(layer))
    _cast_to_float32(list(part.parameters()))
