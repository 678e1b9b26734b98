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
from minrisk.models.wide_products import (
    cpu_has_bfloat16,
    has_onednn_operators,
    mkl_is_narrow,
    onednn_linear,
)

SMALLEST_WEIGHT = 2**17  # elements
LARGE_WEIGHT = 2**20  # a needless row of whose product costs more than a kernel saves
ROW_MULTIPLE = 8
FEED_FORWARD_ROWS = 256
Product = Callable[[Tensor], Tensor]


def gains_by_packing(weight: Tensor) -> bool:
    if not weight.is_cpu or not has_onednn_operators():
        return False
    if weight.dtype == torch.bfloat16:
        return cpu_has_bfloat16() and weight.numel() >= SMALLEST_WEIGHT
    smallest = SMALLEST_WEIGHT // 8 if mkl_is_narrow() else SMALLEST_WEIGHT
    return weight.dtype == torch.float32 and weight.numel() >= smallest


def _padded(matrix: Tensor, weight: Tensor) -> Tensor:
    """oneDNN compiles a kernel for each number of rows, in the time of many small products.

    So they are rounded up: for a small weight, to four numbers between each power of two and the
    next.
    """
    rows = len(matrix)
    power = 1 << max(rows - 1, 0).bit_length()
    coarse = power // 8 if weight.numel() < LARGE_WEIGHT else 0
    spare = -rows % min(power, max(ROW_MULTIPLE, coarse))
    return torch.cat([matrix, matrix[:spare]]) if spare else matrix


def _most_rows() -> float:
    """With more, MKL is as fast. But it leaves AVX-512 unused on a CPU that is not Intel's."""
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        return math.inf
    return 256 if torch.get_num_threads() > 1 else 48


def bfloat16_product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, on a few rows."""
    rows = inputs.shape[:-1].numel()
    matrix = inputs.reshape(rows, weight.shape[1]).bfloat16()
    matrix = _padded(matrix, weight) if matrix.is_cpu else matrix
    return functional.linear(matrix, weight, bias)[:rows].view(*inputs.shape[:-1], len(weight))


class PackedLinear:
    """`functional.linear` without gradients. The packed copy is made when it is first of use."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.bias, self.most_rows = weight, bias, _most_rows()
        if weight.dtype == torch.bfloat16:  # that is a copy already, and one is enough
            self.weight, self.most_rows = self.packed, math.inf

    @cached_property
    def packed(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), 2 * ROW_MULTIPLE)

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.shape[:-1].numel()
        matrix = inputs.reshape(rows, self.weight.shape[1]).to(self.weight.dtype)
        if not rows:
            outputs = matrix
        elif rows <= self.most_rows:
            outputs = onednn_linear(_padded(matrix, self.weight), self.packed, self.bias)[:rows]
        else:
            outputs = self.unpacked(matrix)
        return outputs.view(*inputs.shape[:-1], self.weight.shape[0])

    def unpacked(self, matrix: Tensor) -> Tensor:
        return functional.linear(matrix, self.weight, self.bias)


class PackedTable(PackedLinear):
    """An output layer's, which has a faster way for many rows too."""

    def unpacked(self, matrix: Tensor) -> Tensor:
        return products(matrix, self.weight)


def packed_feed_forward(first: PackedLinear, second: PackedLinear, inputs: Tensor) -> Tensor:
    """Both, with a ReLU between. The wide middle is written once, and so stays in a cache."""
    if not 0 < len(inputs) <= first.most_rows:
        return second(first(inputs).relu_())
    outputs = []
    for part in inputs.split(FEED_FORWARD_ROWS):
        middle = onednn_linear(_padded(part, first.weight), first.packed, first.bias, "relu")
        outputs.append(onednn_linear(middle, second.packed, second.bias)[: len(part)])
    return torch.cat(outputs)


def product_with(weight: Tensor, bias: Tensor | None = None) -> Product:
    """`functional.linear` with these, for as long as they do not change."""
    if gains_by_packing(weight):
        return PackedLinear(weight, bias)
    product = bfloat16_product if weight.dtype == torch.bfloat16 else functional.linear
    return partial(product, weight=weight, bias=bias)
