"""Weight gradients of a recurrence, as one product at the end instead of one a step.

Each step of a loop would add a thin product, the size of the whole weight, to its gradient. That
is bound by memory, which on a CPU is slow for any weight that outgrows the cache.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from minrisk.models.packing import Product, product_with

SMALLEST_WEIGHT = 2**18  # below this many elements, the bookkeeping costs more than it saves
Uses = list[tuple[Tensor, Tensor]]  # each step's input, and the gradient of its output


class _Collect(torch.autograd.Function):
    """Stands between a weight and its uses, so autograd comes here after all of them."""

    @staticmethod
    def forward(context: Any, weight: Tensor, dtype: torch.dtype, uses: Uses) -> Tensor:
        context.uses = uses
        context.set_materialize_grads(False)
        return weight.detach().to(dtype)

    @staticmethod
    def backward(context: Any, _: None) -> tuple[Tensor, None, None]:
        inputs, gradients = (torch.cat(part) for part in zip(*context.uses, strict=True))
        context.uses.clear()
        return gradients.T @ inputs, None, None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, uses: Uses, product: Product) -> Tensor:
        context.uses = uses
        context.save_for_backward(x, weight)
        return product(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        x, weight = context.saved_tensors
        context.uses.append((x, gradient))
        return gradient @ weight, None, None, None


def deferring_weight_gradients(device: torch.device) -> AbstractContextManager[object]:
    """A GPU gains nothing by it, and intercepting every operation would only slow it."""
    return _Deferring() if device.type == "cpu" and torch.is_grad_enabled() else nullcontext()


class _Deferring(TorchFunctionMode):
    """Within it, `functional.linear` of a matrix defers a large weight's gradient."""

    def __init__(self) -> None:
        super().__init__()
        self.weights: dict[Tensor, tuple[Tensor, Uses, Product]] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        on_rows = func is functional.linear and args[0].dim() == 2
        if on_rows and args[1].numel() >= SMALLEST_WEIGHT:
            return self._linear(*args, **kwargs or {})
        return func(*args, **kwargs or {})

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else weight.dtype
        if weight not in self.weights:
            uses: Uses = []
            collected = _Collect.apply(weight, dtype, uses)
            self.weights[weight] = collected, uses, product_with(collected.detach())
        product = _Use.apply(x.to(dtype), *self.weights[weight])
        return product if bias is None else product + bias
