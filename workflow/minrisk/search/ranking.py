"""Finds tokens in each row, block by block instead of through the whole vocabulary."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from minrisk.models.base import Model
from minrisk.models.packing import ROW_MULTIPLE

BLOCK = 32
MOST_LOGITS, FEWEST_ROWS = 2**21, 128  # of a part


def part_rows(model: Model, rows: int) -> int:
    """How many of a step's rows go through the output layer together.

    On a CPU, logits too large for the memory that glibc keeps take twice as long to write.
    """
    if model.device.type != "cpu" or model.is_sharded:  # its processes make the same calls
        return rows
    return max(FEWEST_ROWS, MOST_LOGITS // model.vocabulary_size // ROW_MULTIPLE * ROW_MULTIPLE)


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


def _places_of_best(scores: Tensor, count: int) -> Tensor:
    """`scores.topk(count).indices`. A few vectorised searches cost less than one of `topk`'s."""
    left = scores.clamp(min=torch.finfo(scores.dtype).min).numpy()  # so none is found twice
    places, rows = np.empty((len(left), count), np.int64), np.arange(len(left))
    for rank in range(count):
        places[:, rank] = left.argmax(1)
        left[rows, places[:, rank]] = -np.inf
    return torch.from_numpy(places)


def best_tokens(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)`. On a CPU a maximum is far cheaper than a search, and the best tokens
    all lie in the `count` blocks with the largest maxima, so only those are searched."""
    rows, size = scores.shape
    blocks = size // BLOCK
    if scores.device.type != "cpu" or blocks < 4 * count:
        values, tokens = scores.topk(min(count, size))
        return values, tokens
    whole = scores[:, : blocks * BLOCK].unflatten(1, (blocks, BLOCK))
    chosen = _places_of_best(whole.amax(2), count)
    inside = torch.from_numpy(whole.numpy()[np.arange(rows)[:, None], chosen.numpy()])
    # What follows the last whole block is searched as one more.
    searched = torch.cat([inside.flatten(1), scores[:, blocks * BLOCK :]], 1)
    chosen = functional.pad(chosen, (0, 1), value=blocks)
    places = _places_of_best(searched, count)
    return searched.gather(1, places), chosen.gather(1, places // BLOCK) * BLOCK + places % BLOCK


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
