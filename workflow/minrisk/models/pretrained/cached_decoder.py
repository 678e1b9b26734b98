"""Decoding a token at a time with transformers' cache."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from minrisk.data.sequences import Ints
from minrisk.models.base import Decoder
from minrisk.models.layout import on_device


@contextmanager
def _in_place_of_sdpa(registry: Any, function: Any) -> Iterator[None]:
    """In one of transformers' registries, which falls back on its own entry afterwards."""
    registry["sdpa"] = function
    try:
        yield
    finally:
        del registry["sdpa"]


def _masks_unread() -> AbstractContextManager[None]:
    """transformers reads each mask to see if it can do without, and so waits for the device."""
    from transformers.masking_utils import ALL_MASK_ATTENTION_FUNCTIONS, sdpa_mask

    def whole_mask(**options: Any) -> Tensor | None:
        options.update(allow_is_causal_skip=False, allow_is_bidirectional_skip=False)
        return sdpa_mask(**options)

    return _in_place_of_sdpa(ALL_MASK_ATTENTION_FUNCTIONS, whole_mask)


def _attending_in_float32() -> AbstractContextManager[None]:
    """For one token, a CPU's attention takes three times as long in bfloat16."""
    from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

    usual = ALL_ATTENTION_FUNCTIONS["sdpa"]

    def widened(x: Any) -> Any:
        return x.float() if isinstance(x, Tensor) and x.is_floating_point() else x

    def attend(*arguments: Any, **options: Any) -> Any:
        with torch.autocast("cpu", enabled=False):
            return usual(*map(widened, arguments), **{k: widened(x) for k, x in options.items()})

    return _in_place_of_sdpa(ALL_ATTENTION_FUNCTIONS, attend)


def _stepping(device: torch.device) -> AbstractContextManager[None]:
    if device.type != "cpu":
        return _masks_unread()
    return _attending_in_float32() if torch.is_autocast_enabled("cpu") else nullcontext()


class CachedDecoder(Decoder):
    """The first step is taken once for each source, and its hypotheses then copy the cache."""

    def __init__(self, first_states: Tensor, cache: Any, mask: Tensor, source_index: Ints) -> None:
        self.first_states, self.cache, self.mask = first_states, cache, mask
        # The next step applies these: the cache's rows to go on with, and whether only shuffled.
        self.waiting: Tensor | None = None
        self.same_sources = False
        self.keep(source_index)

    def keep(self, rows: Ints) -> None:
        self.shuffle(on_device(rows, self.mask.device))
        self.same_sources = False

    def shuffle(self, rows: Tensor) -> None:
        self.waiting = rows if self.waiting is None else self.waiting[rows]

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is None:
            assert self.waiting is not None
            return self.first_states.index_select(0, self.waiting)
        if self.waiting is not None:
            self.reorder(self.waiting, self.same_sources)
            self.mask = self.mask.index_select(0, self.waiting)
            self.waiting, self.same_sources = None, True
        with _stepping(self.mask.device):
            return self.advance(tokens[:, None])[:, -1]

    def reorder(self, index: Tensor, same_sources: bool) -> None:
        self.cache.reorder_cache(index)

    @abstractmethod
    def advance(self, tokens: Tensor) -> Tensor:
        """[rows, 1] to [rows, 1, width]."""
