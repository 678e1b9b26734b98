"""Only attention needs padding. These move tokens into a padded grid for it, and back."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from minrisk.data.sequences import Ints, spans


def on_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Indices are worked out on the host, so that the device is never waited for."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def similar_rows(lengths: Ints, most_padding: int) -> list[Ints]:
    """Groups of rows, the longest first, of which none needs more padding than this."""
    order, groups = np.argsort(-lengths, kind="stable"), list[Ints]()
    while len(order):
        padding = np.cumsum(lengths[order[0]] - lengths[order])
        size = np.searchsorted(padding, most_padding, "right")
        groups.append(order[:size])
        order = order[size:]
    return groups


class _Spread(torch.autograd.Function):
    """Items to cells. A padding cell copies some item: nothing reads it, so it has no gradient."""

    @staticmethod
    def forward(context: Any, items: Tensor, origins: Tensor, cells: Tensor) -> Tensor:
        context.cells = cells
        return items.index_select(0, origins)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.cells), None, None


class Grid:
    """Consecutive items as rows of the given lengths."""

    def __init__(self, lengths: Ints, device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.shape = (len(lengths), int(lengths.max()))
        self._full = bool(lengths.min() == self.shape[1])
        self._indices: dict[tuple[int, int], tuple[Tensor, Tensor]] = {}

    def _index(self, heads: int, parts: int) -> tuple[Tensor, Tensor]:
        """Between [items, parts, heads] and [parts, rows, heads, columns]: both directions."""
        if (heads, parts) not in self._indices:
            rows, columns = self.shape
            firsts = spans(np.arange(rows) * heads * columns, self.lengths)
            offsets = (np.arange(parts)[:, None] * rows * heads + np.arange(heads)) * columns
            cells = (firsts[:, None] + offsets.ravel()).ravel()
            origins = np.zeros(parts * rows * heads * columns, np.int64)
            origins[cells] = np.arange(len(cells))
            self._indices[heads, parts] = (
                on_device(origins, self.device),
                on_device(cells, self.device),
            )
        return self._indices[heads, parts]

    def indexed(self, heads: int, parts: int) -> "Grid":
        """With its indices worked out now, since a compiled layer cannot do that."""
        if not self._full:
            self._index(heads, parts)
            self._index(heads, 1)
        return self

    def pad_heads(self, items: Tensor, heads: int, parts: int = 1) -> tuple[Tensor, ...]:
        """[items, parts * heads * width] to `parts` of [rows, heads, columns, width]."""
        rows, columns = self.shape
        if self._full:
            grid = items.view(rows, columns, parts, heads, -1).permute(2, 0, 3, 1, 4).contiguous()
        else:
            pieces = items.reshape(len(items) * parts * heads, -1)
            grid = _Spread.apply(pieces, *self._index(heads, parts))
        grid = grid.view(parts, rows, heads, columns, -1)
        return grid.unbind() if parts > 1 else (grid.squeeze(0),)

    def pack_heads(self, grid: Tensor) -> Tensor:
        """[rows, heads, columns, width] to [items, heads * width]."""
        _, heads, _, width = grid.shape
        if self._full:
            return grid.transpose(1, 2).reshape(-1, heads * width)
        cells = self._index(heads, 1)[1]
        return grid.reshape(-1, width).index_select(0, cells).view(-1, heads * width)

    def pad(self, items: Tensor) -> Tensor:
        """[items, width] to [rows, columns, width]."""
        return self.pad_heads(items, 1)[0].squeeze(1)

    def pack(self, grid: Tensor) -> Tensor:
        """[rows, columns, width] to [items, width]."""
        return self.pack_heads(grid[:, None])

    @cached_property
    def mask(self) -> Tensor:
        """[rows, columns], true for real items."""
        return on_device(np.arange(self.shape[1]) < self.lengths[:, None], self.device)


class SharedPrefixes(NamedTuple):
    """`Prefixes`, on the device."""

    firsts: Tensor
    of_token: Tensor


class SharedSources:
    """Padded tensors with one row a source, shared by the hypotheses that are still running."""

    def __init__(self, tensors: list[Tensor], source_index: Ints) -> None:
        self.tensors = tensors
        self._assign(source_index)

    def keep(self, rows: Ints) -> None:
        self._assign(self.source_index[rows])

    def _assign(self, source_index: Ints) -> None:
        device, sources = self.tensors[0].device, len(self.tensors[0])
        live, renumbered = np.unique(source_index, return_inverse=True)
        if len(live) < 0.75 * sources:  # a copy costs as much as a step, so wait until it pays
            index = on_device(live, device)
            self.tensors = [tensor.index_select(0, index) for tensor in self.tensors]
            source_index, sources = renumbered, len(live)
        self.source_index = source_index
        self.grid = Grid(np.bincount(source_index, minlength=sources), device)
