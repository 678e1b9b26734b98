"""Shares a search's batches out between workers, each with a part of the job's threads.

A token's products are small, and share badly between threads. Separate batches share well.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from minrisk.models.base import Model
from minrisk.models.native.base import NativeModel

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 4  # they take turns at the Python between the products


def count_workers(model: Model, batches: int) -> int:
    """A pretrained model has hooks that one pass at a time may use."""
    if not isinstance(model, NativeModel) or model.device.type != "cpu":
        return 1
    threads = torch.get_num_threads()
    return max(x for x in range(1, MOST_WORKERS + 1) if threads % x == 0 and x <= max(batches, 1))


@contextmanager
def worked_on(
    items: Sequence[Item], work: Callable[[Item], Result], workers: int
) -> Iterator[Iterator[Result]]:
    """Yields the results, in the items' order."""
    if workers == 1:
        yield map(work, items)
        return
    threads, casts = torch.get_num_threads(), torch.is_autocast_enabled("cpu")

    def in_worker(item: Item) -> Result:
        """Each thread has modes of its own."""
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, casts):
            return work(item)

    share = (threads // workers,)
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=share)
    try:
        yield pool.map(in_worker, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
