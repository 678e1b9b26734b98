"""Only attention needs padding. These move tokens into a padded grid for it, and back."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from minrisk.data.sequences import Ints, spans


def on_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Indices are worked out on the host, so that the device is never waited for."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


class Grid:
    """Consecutive items as rows of the given lengths."""

    def __init__(self, lengths: Ints, device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.shape = (len(lengths), int(lengths.max()))
        self._cells = None  # stays None if there is no padding
        if lengths.min() < self.shape[1]:
            self._cells = on_device(spans(np.arange(len(lengths)) * self.shape[1], lengths), device)

    def pad(self, items: Tensor) -> Tensor:
        """[items, width] to [rows, columns, width]."""
        if self._cells is not None:
            blank = items.new_zeros(self.shape[0] * self.shape[1], items.shape[1])
            items = blank.index_copy_(0, self._cells, items)
        return items.view(*self.shape, items.shape[1])

    def pack(self, grid: Tensor) -> Tensor:
        """[rows, columns, ...] to [items, width]."""
        items = grid.reshape(self.shape[0] * self.shape[1], -1)
        return items if self._cells is None else items.index_select(0, self._cells)

    @cached_property
    def mask(self) -> Tensor:
        """[rows, columns], true for real items."""
        return on_device(np.arange(self.shape[1]) < self.lengths[:, None], self.device)


class SharedSources:
    """Padded tensors with one row a source, shared by the hypotheses that are still running."""

    def __init__(self, tensors: list[Tensor], owners: Ints) -> None:
        self.tensors = tensors
        self._assign(owners)

    def keep(self, rows: Ints) -> None:
        self._assign(self.owners[rows])

    def _assign(self, owners: Ints) -> None:
        device, sources = self.tensors[0].device, len(self.tensors[0])
        live, renumbered = np.unique(owners, return_inverse=True)
        if len(live) < 0.75 * sources:  # a copy costs as much as a step, so wait until it pays
            index = on_device(live, device)
            self.tensors = [tensor.index_select(0, index) for tensor in self.tensors]
            owners, sources = renumbered, len(live)
        self.owners = owners
        self.grid = Grid(np.bincount(owners, minlength=sources), device)
