"""Products of a few rows with a weight that does not change, as each token of a search has them.

MKL, which torch calls on an x86 CPU, lays the weight out anew for every product, and shares a few
rows badly between threads. oneDNN takes a weight that was laid out, or packed, once.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import torch
from torch import Tensor
from torch.nn import functional

from minrisk.models.softmax import products

SMALLEST_WEIGHT = 2**17  # elements
ROW_MULTIPLE = 8  # oneDNN compiles a kernel for each number of rows, so those are rounded up
BFLOAT16_ROW_MULTIPLE = 32
Product = Callable[[Tensor], Tensor]


def _has_operators() -> bool:
    """They are private, so a later torch may lack them."""
    return all(
        hasattr(torch.ops.mkldnn, x) for x in ("_reorder_linear_weight", "_linear_pointwise")
    )


def gains_by_packing(weight: Tensor) -> bool:
    can_pack = weight.is_cpu and torch.backends.mkl.is_available() and _has_operators()
    return can_pack and weight.dtype == torch.float32 and weight.numel() >= SMALLEST_WEIGHT


def _most_rows() -> float:
    """With more, MKL is as fast. But it leaves AVX-512 unused on a CPU that is not Intel's."""
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        return math.inf
    return 256 if torch.get_num_threads() > 1 else 48


def bfloat16_product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, on a few rows. Compiling a kernel would take longer than to run it."""
    rows = inputs.shape[:-1].numel()
    matrix = inputs.reshape(rows, weight.shape[1]).bfloat16()
    if matrix.is_cpu and (
        spare := -rows % min(1 << (rows - 1).bit_length(), BFLOAT16_ROW_MULTIPLE)
    ):
        matrix = functional.pad(matrix, (0, 0, 0, spare))
    return functional.linear(matrix, weight, bias)[:rows].view(*inputs.shape[:-1], len(weight))


class PackedLinear:
    """`functional.linear` without gradients. The packed copy is made when it is first of use."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.bias, self.most_rows = weight, bias, _most_rows()

    @cached_property
    def packed(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), 2 * ROW_MULTIPLE)

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.shape[:-1].numel()
        matrix = inputs.reshape(rows, self.weight.shape[1])
        if 0 < rows <= self.most_rows:
            if rows > ROW_MULTIPLE and rows % ROW_MULTIPLE:
                matrix = functional.pad(matrix, (0, 0, 0, -rows % ROW_MULTIPLE))
            linear = torch.ops.mkldnn._linear_pointwise
            outputs = linear(matrix, self.packed, self.bias, "none", [], "")[:rows]
        else:
            outputs = self.unpacked(matrix)
        return outputs.view(*inputs.shape[:-1], len(self.weight))

    def unpacked(self, matrix: Tensor) -> Tensor:
        return functional.linear(matrix, self.weight, self.bias)


class PackedTable(PackedLinear):
    """An output layer's, which has a faster way for many rows too."""

    def unpacked(self, matrix: Tensor) -> Tensor:
        return products(matrix, self.weight)


def product_with(weight: Tensor, bias: Tensor | None = None) -> Product:
    """`functional.linear` with these, for as long as they do not change."""
    if gains_by_packing(weight):
        return PackedLinear(weight, bias)
    return partial(functional.linear, weight=weight, bias=bias)
