"""Runs a function over a stream in several processes, in order, with little of it in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_chunks(
    function: Callable[[list[Item]], Result], items: Iterable[Item], size: int, threads: int
) -> Iterator[Result]:
    """`function` of each `size` items. A stream of one chunk starts no process."""
    stream = iter(items)
    chunks = iter(lambda: list(islice(stream, size)), [])
    first = list(islice(chunks, 2))
    if threads == 1 or len(first) < 2:
        yield from map(function, chain(first, chunks))
        return
    pending: deque[Future[Result]] = deque()
    with ProcessPoolExecutor(threads) as pool:
        for chunk in chain(first, chunks):
            pending.append(pool.submit(function, chunk))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
