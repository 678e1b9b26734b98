"""Large float32 products on an AMD CPU that has AVX-512.

torch gives them to MKL, which leaves AVX-512 unused there. oneDNN, which torch also holds, takes
half as long. So torch's own operators are pointed at it, which reaches autograd's products too.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

# oneDNN compiles a kernel for each shape, which a smaller product would not repay.
FEWEST_MULTIPLICATIONS = 2**24
SHORTEST_SIDE = 32
LARGEST_SUMMAND = 2**24  # elements. To add a product in place, oneDNN needs a copy of that size.


def has_onednn_operators() -> bool:
    """They are private, so a later torch may lack them."""
    names = ("_reorder_linear_weight", "_linear_pointwise")
    return torch.backends.mkl.is_available() and all(hasattr(torch.ops.mkldnn, x) for x in names)


def cpu_has_bfloat16() -> bool:
    """The checks are private. A torch that lacks them says no."""
    private = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    return any(getattr(torch.cpu, name, lambda: False)() for name in private)


def onednn_linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none"
) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, activation, [], "")


@cache
def mkl_is_narrow() -> bool:
    """Not every supported torch names the CPU."""
    described: Callable[[], dict[str, Any]] = getattr(torch.cpu, "get_capabilities", dict)
    is_amds = "AMD" in described().get("cpu_name", "")
    return is_amds and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _is_worth_it(left: Tensor, right: Tensor) -> bool:
    if not (left.dtype == right.dtype == torch.float32 and left.dim() == right.dim() == 2):
        return False
    (rows, inner), (depth, columns) = left.shape, right.shape
    is_large = rows * inner * columns >= FEWEST_MULTIPLICATIONS
    return inner == depth and is_large and min(rows, inner, columns) >= SHORTEST_SIDE


def _without_gaps(matrix: Tensor) -> Tensor:
    return matrix if matrix.T.is_contiguous() else matrix.contiguous()


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """oneDNN copies a transposed input, but reads a weight as it lies."""
    if bias is None and left.T.is_contiguous() and left.numel() > right.numel():
        return onednn_linear(right.T, left).T
    return onednn_linear(left, _without_gaps(right).T, bias)


def _mm(usual: Any, keys: Any, left: Tensor, right: Tensor) -> Tensor:
    if _is_worth_it(left, right):
        return _product(left, right).contiguous()
    return usual.call_boxed(keys, left, right)


def _addmm(
    usual: Any, keys: Any, bias: Tensor, left: Tensor, right: Tensor, **scales: float
) -> Tensor:
    is_bias = bias.shape == right.shape[1:] and bias.dtype == left.dtype
    if _is_worth_it(left, right) and is_bias and not scales:
        return _product(left, right, bias.contiguous())
    return usual.call_boxed(keys, bias, left, right, **scales)


def _addmm_(
    usual: Any, keys: Any, total: Tensor, left: Tensor, right: Tensor, **scales: float
) -> Tensor:
    if _is_worth_it(left, right) and total.numel() <= LARGEST_SUMMAND and not scales:
        return total.add_(_product(left, right))
    return usual.call_boxed(keys, total, left, right, **scales)


def onednn_products() -> torch.library.Library:
    """They stay in place for as long as the returned object lives."""
    library = torch.library.Library("aten", "IMPL")
    kernels: dict[str, Callable[..., Tensor]] = {"mm": _mm, "addmm": _addmm, "addmm_": _addmm_}
    with warnings.catch_warnings(action="ignore"):  # that an operator's kernel is replaced
        for name, kernel in kernels.items():
            usual = torch.library.get_kernel(f"aten::{name}", "CPU")
            library.impl(name, partial(kernel, usual), "CPU", with_keyset=True)
    return library


@cache
def widen_products(device: torch.device) -> torch.library.Library | None:
    """For the rest of this process, where that gains. Only a job asks for it."""
    gains = device.type == "cpu" and mkl_is_narrow() and has_onednn_operators()
    return onednn_products() if gains else None
