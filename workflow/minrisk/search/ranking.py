"""Finds tokens in each row, block by block instead of through the whole vocabulary."""

import torch
from torch import Tensor

BLOCK = 32


def ban_(scores: Tensor, tokens: tuple[int, ...], value: float) -> Tensor:
    """Overwrite the scores of these tokens in every row."""
    for token in tokens:
        scores[:, token] = value
    return scores


def best_token(scores: Tensor) -> Tensor:
    """Each row's. numpy's search is vectorised, and takes a tenth of the time of torch's."""
    if scores.device.type != "cpu":
        return scores.argmax(1)
    return torch.from_numpy(scores.numpy().argmax(1))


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


def tokens_at(probs: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
    """For each of `rows`, the token at which its running sum passes a share of its total.

    A running sum is slow, so it is taken over the blocks' sums, and then within one block.
    """
    size, width = probs.shape[1], 4 * BLOCK
    whole = size // width * width
    sums = probs[:, :whole].unflatten(1, (size // width, width)).sum(2)
    rest = probs[:, whole:].sum(1, keepdim=True)
    bounds = torch.cat([torch.zeros_like(rest), sums, rest], 1).cumsum(1)[rows]
    thresholds = shares[:, None].to(probs.dtype) * bounds[:, -1:]
    blocks = (bounds[:, 1:-1] <= thresholds).sum(1, keepdim=True)
    columns = (blocks * width + torch.arange(width, device=probs.device)).clamp_(max=size - 1)
    running = probs[rows[:, None], columns].cumsum(1) + bounds.gather(1, blocks)
    return columns.gather(1, (running[:, :-1] <= thresholds).sum(1, keepdim=True))[:, 0]
