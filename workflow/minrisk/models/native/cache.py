"""The keys and values that a Transformer's search keeps. Once written, they are never reordered.

Each step adds an entry for each hypothesis. A hypothesis is a list of entries, so to drop, copy or
shuffle hypotheses moves only those lists, and the hypotheses of a beam share their common past.
"""

import warnings
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

SPARE_STEPS = 16  # that a table has room for, each time it grows


def _sparse(starts: Tensor, columns: Tensor, values: Tensor, width: int) -> Tensor:
    shape = (len(starts) - 1, width)
    return torch.sparse_csr_tensor(starts, columns, values, shape, check_invariants=False)


with warnings.catch_warnings(action="ignore"):  # torch says once that sparse tensors are in beta
    _sparse(torch.zeros(1, dtype=torch.int64), torch.zeros(0, dtype=torch.int64), torch.zeros(0), 0)


def weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """Of the table's rows, along the last dimension of `rows`. It reads them in place."""
    bags = rows.flatten(0, -2)
    sums = functional.embedding_bag(
        bags, table, mode="sum", per_sample_weights=weights.reshape(bags.shape).contiguous()
    )
    return sums.view(*rows.shape[:-1], -1)


class Past:
    """Which entries each hypothesis attends to in one step. All layers number theirs alike."""

    def __init__(self, entries: Tensor, count: int, heads: int) -> None:
        self.entries = entries  # [hypotheses, positions]
        self.count, self.heads = count, heads  # of all the entries so far; of the attention

    def select(self, rows: Tensor) -> "Past":
        return Past(self.entries.index_select(0, rows), self.count, self.heads)

    def extended(self) -> "Past":
        """With a new entry for each hypothesis."""
        count = self.count + len(self.entries)
        new = torch.arange(self.count, count, device=self.entries.device)
        return Past(torch.cat([self.entries, new[:, None]], 1), count, self.heads)

    @cached_property
    def _vectors(self) -> Tensor:
        """[hypotheses * heads, positions]: the rows of a table that has a row for each head."""
        heads = torch.arange(self.heads, device=self.entries.device)[:, None]
        return (self.entries[:, None] * self.heads + heads).flatten(0, 1)

    @cached_property
    def _pattern(self) -> tuple[Tensor, Tensor]:
        """`_vectors`, as the row starts and the columns of a sparse matrix."""
        rows, positions = self._vectors.shape
        return torch.arange(0, rows * positions + 1, positions), self._vectors.flatten()

    def gathered(self, table: Tensor) -> Tensor:
        """[entries, heads, width] to [hypotheses, heads, positions, width]."""
        return table[self.entries].transpose(1, 2)

    def products(self, queries: Tensor, table: Tensor) -> Tensor:
        """Of [hypotheses, heads, width] with their own entries: [hypotheses * heads, positions].

        It reads the table in place, as does `weighted_sums`. A CPU is slow at `gathered`.
        """
        table = table.flatten(0, 1)
        wanted = _sparse(*self._pattern, table.new_zeros(self._vectors.numel()), len(table))
        found = torch.sparse.sampled_addmm(wanted, queries.flatten(0, 1), table.T)
        return found.values().view_as(self._vectors)

    def weighted_sums(self, weights: Tensor, table: Tensor) -> Tensor:
        """[hypotheses * heads, positions] to [hypotheses * heads, width]."""
        return weighted_sums(table.flatten(0, 1), self._vectors, weights)


class KeyValueCache:
    """One layer's keys and values, each as a table [entries, heads, head width]."""

    def __init__(self) -> None:
        self.tables: list[Tensor] = []

    def append(self, key: Tensor, value: Tensor, past: Past) -> list[Tensor]:
        """Write the entries that `past` was last extended by. Returns both tables."""
        first = past.count - len(key)
        if not self.tables or past.count > len(self.tables[0]):
            shape = (first + SPARE_STEPS * len(key), *key.shape[1:])
            old, self.tables = self.tables, [key.new_empty(shape), key.new_empty(shape)]
            for table, written in zip(self.tables, old, strict=False):
                table[:first] = written[:first]
        for table, new in zip(self.tables, (key, value), strict=True):
            table[first : past.count] = new.detach()
        return self.tables
