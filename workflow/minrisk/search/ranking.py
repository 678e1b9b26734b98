"""The best few tokens of each row, without sorting the vocabulary."""

import torch
from torch import Tensor

BLOCK = 32


def best_tokens(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)`. On a CPU a maximum is far cheaper than a search, and the best tokens
    all lie in the `count` blocks with the largest maxima, so only those are searched."""
    rows, size = scores.shape
    blocks = size // BLOCK
    if scores.device.type != "cpu" or blocks < 4 * count:
        values, tokens = scores.topk(min(count, size))
        return values, tokens
    chosen = scores[:, : blocks * BLOCK].unflatten(1, (blocks, BLOCK)).amax(2).topk(count).indices
    inside = (chosen[:, :, None] * BLOCK + torch.arange(BLOCK)).flatten(1)
    columns = torch.cat([inside, torch.arange(blocks * BLOCK, size).expand(rows, -1)], 1)
    values, places = scores.gather(1, columns).topk(count)
    return values, columns.gather(1, places)
