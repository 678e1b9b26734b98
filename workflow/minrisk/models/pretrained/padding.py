"""transformers takes padded rows. Rows of similar length go together, so that little is padding."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Ints, Sequences, spans, starts_of
from minrisk.models.layout import on_device, similar_rows


def padded(
    sequences: Sequences, filler: int, device: torch.device, on_left: bool = False
) -> tuple[Tensor, Tensor]:
    """Ids, and a mask of the real ones. Both are [rows, longest]."""
    mask = np.arange(sequences.lengths.max()) < sequences.lengths[:, None]
    mask = mask[:, ::-1] if on_left else mask
    ids = np.full(mask.shape, filler)
    ids[mask] = sequences.tokens
    return on_device(ids, device), on_device(mask.astype(np.int64), device)


def packed(grid: Tensor, firsts: Ints | int, lengths: Ints) -> Tensor:
    """Of [rows, columns, width], each row's `lengths` items from its column `firsts` on."""
    cells = spans(np.arange(len(grid)) * grid.shape[1] + firsts, lengths)
    return grid.flatten(0, 1).index_select(0, on_device(cells, grid.device))


def by_similar_length(
    compute: Callable[[Ints], Tensor], costs: Ints, lengths: Ints, device: torch.device
) -> Tensor:
    """`compute` gives `lengths` items for each of some rows. Returns all, in the rows' order."""
    # One more call costs about as much as this many tokens of padding.
    groups = similar_rows(costs, 96 if device.type == "cpu" else 2048)
    order, starts = np.concatenate(groups), np.zeros_like(lengths)
    starts[order] = starts_of(lengths[order])
    items = torch.cat([compute(rows) for rows in groups])
    return items.index_select(0, on_device(spans(starts, lengths), device))
