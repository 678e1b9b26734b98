"""The Transformer's multi-head attention, and the cache that decoding keeps for it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import TransformerSettings
from minrisk.models.encoded import EncodedSources
from minrisk.models.layout import Grid
from minrisk.models.native.dropout import Dropout
from minrisk.models.softmax import softmax


def xavier_linear(inputs: int, outputs: int, parts: int = 1, gain: float = 1.0) -> nn.Linear:
    """`parts` Xavier-initialised projections, fused into one."""
    layer = nn.Linear(inputs, parts * outputs)
    bound = gain * math.sqrt(6 / (inputs + outputs))
    nn.init.uniform_(layer.weight, -bound, bound)
    nn.init.zeros_(layer.bias)
    return layer


class Attention(nn.Module):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        self.heads, self.dropout = settings.heads, Dropout(settings.attention_dropout)
        self.output = xavier_linear(settings.width, settings.width)

    def exact(self, x: Tensor) -> Tensor:
        """A CPU is slow at many small products in bfloat16."""
        return x.to(self.output.weight.dtype) if x.device.type == "cpu" else x

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool = False
    ) -> Tensor:
        """All are [rows, heads, length, head width], as is the result. `mask` is [rows, keys]."""
        mask = None if mask is None else mask[:, None, None]
        if query.device.type != "cpu":
            rate = self.dropout.rate if self.training else 0.0
            return functional.scaled_dot_product_attention(query, key, value, mask, rate, causal)
        # At the lengths of sentences, the formula is twice as fast as the CPU's fused kernel.
        if causal:
            mask = torch.ones(key.shape[2], key.shape[2], dtype=torch.bool).tril()
        with torch.autocast("cpu", enabled=False):
            scores = (query @ key.mT).mul_(query.shape[3] ** -0.5)
            if mask is not None:
                scores += torch.where(mask, 0.0, -torch.inf)
            return self.dropout(softmax(scores)) @ value


class SelfAttention(Attention):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__(settings)
        self.project = xavier_linear(settings.width, settings.width, 3, gain=0.5**0.5)

    def forward(self, x: Tensor, grid: Grid, mask: Tensor | None) -> Tensor:
        """Without a mask of the real tokens, each token sees only itself and earlier ones."""
        query, key, value = grid.pad_heads(self.exact(self.project(x)), self.heads, parts=3)
        mixed = self.attend(query, key, value, mask, causal=mask is None)
        return self.output(grid.pack_heads(mixed))

    def step(self, x: Tensor, cache: "KeyValueCache") -> Tensor:
        query, key, value = self.exact(self.project(x)).view(len(x), 3, self.heads, -1).unbind(1)
        keys, values = cache.append(key, value)
        mixed = self.attend(query[:, :, None], keys, values, None)
        return self.output(mixed.flatten(1))


class SourceAttention(Attention):
    """All the queries of one source, from however many targets, form one row of the grid."""

    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__(settings)
        self.query = xavier_linear(settings.width, settings.width, gain=0.5**0.5)
        self.project = xavier_linear(settings.width, settings.width, 2, gain=0.5**0.5)

    def keys_and_values(self, memory: EncodedSources, sources: Grid) -> tuple[Tensor, ...]:
        return sources.pad_heads(self.exact(self.project(memory.states)), self.heads, parts=2)

    def forward(self, x: Tensor, grid: Grid, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
        (query,) = grid.pad_heads(self.exact(self.query(x)), self.heads)
        return self.output(grid.pack_heads(self.attend(query, key, value, mask)))


class KeyValueCache:
    """One layer's past keys and values. Reorderings are composed, and applied by `append`."""

    SPARE = 8  # positions allocated ahead, so that a step with the same rows copies nothing

    def __init__(self) -> None:
        self.past: Tensor | None = None  # [positions, keys or values, rows, heads, head width]
        self.rows: Tensor | None = None
        self.length = 0

    def keep(self, rows: Tensor) -> None:
        self.rows = rows if self.rows is None else self.rows[rows]

    def append(self, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        """Takes [rows, heads, head width]. Returns all so far, as attention takes them."""
        old, length = self.past, self.length
        if old is None or self.rows is not None or length == len(old):
            self.past = key.new_empty(length + self.SPARE, 2, *key.shape)
            if old is not None and self.rows is not None:
                torch.index_select(old[:length].detach(), 2, self.rows, out=self.past[:length])
            elif old is not None:
                self.past[:length] = old
        assert self.past is not None
        self.past[length, 0], self.past[length, 1] = key, value
        self.rows, self.length = None, length + 1
        return self.past[: self.length].permute(1, 2, 3, 0, 4).unbind()
