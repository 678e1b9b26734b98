"""Chooses the source sentences that leave the training text for validation and test sets."""

import hashlib
import heapq
from collections.abc import Iterable

from minrisk.config.datasets import Dataset
from minrisk.data.lines import Pair
from minrisk.errors import UserError

AUTO_SHARE, AUTO_MOST = 0.05, 1000


class HeldOut:
    """All translations of a source go with it, and so do sources that differ only in case.

    A dataset that reverses another goes by its targets, and so holds out the same pairs.
    """

    def __init__(self, dataset: Dataset, training: Iterable[Pair]) -> None:
        self._salt, self._splits = dataset.split_seed.to_bytes(8, "little"), {}
        self._side = int(dataset.holds_out_by_target)
        asked = {name: split.hold_out for name, split in dataset.splits.items() if split.hold_out}
        if not asked:
            return
        keys = {self._key(pair[self._side]) for pair in training if all(pair)}
        auto = min(max(int(AUTO_SHARE * len(keys)), 1), AUTO_MOST)
        sizes = {name: auto if size == "auto" else int(size) for name, size in asked.items()}
        if sum(sizes.values()) >= len(keys):
            raise UserError(
                f"{sum(sizes.values())} sentences are to be held out, but the training text has "
                f"only {len(keys)} distinct ones. Lower `hold_out`, or give `valid` and `tests`."
            )
        slots = [name for name, size in sizes.items() for _ in range(size)]
        self._splits = dict(zip(heapq.nsmallest(len(slots), keys), slots, strict=True))

    def _key(self, source: str) -> bytes:
        """Their order is random, and fixed by the seed."""
        return hashlib.blake2b(source.casefold().encode(), digest_size=8, salt=self._salt).digest()

    def split_of(self, pair: Pair) -> str:
        return self._splits.get(self._key(pair[self._side]), "train") if self._splits else "train"
