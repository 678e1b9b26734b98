"""The ceiling: as many multiplications as a Transformer's step has, as large square products."""

import torch
from serve import Round, Task, serve


def multiplications(task: Task, index: int) -> int:
    """Of the weights with real tokens: once forward and twice backward."""
    size = task["model"]
    sources, targets = (sum(len(ids) + 1 for ids in side) for side in task["batches"][index])
    square, feed_forward = size["width"] ** 2, 2 * size["width"] * size["feed_forward"]
    encoder = size["encoder_layers"] * sources * (4 * square + feed_forward)
    decoder = size["decoder_layers"] * (
        targets * (6 * square + feed_forward) + sources * 2 * square
    )
    return 3 * (encoder + decoder + targets * size["width"] * task["vocabulary"])


def prepare(task: Task) -> Round:
    side = 2048
    a, b, out = torch.randn(3, side, side).to(task["device"], getattr(torch, task["precision"]))

    def multiply(index: int) -> None:
        rows = multiplications(task, index) // side**2
        for start in range(0, rows, side):
            torch.mm(a[: rows - start], b, out=out[: rows - start])

    return multiply


serve(prepare)
