"""The Transformer's multi-head attention."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import TransformerSettings
from minrisk.models.encoded import EncodedSources
from minrisk.models.layout import Grid, SharedPrefixes
from minrisk.models.native.cache import KeyValueCache, Past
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

    def forward(
        self, x: Tensor, grid: Grid, mask: Tensor | None, shared: SharedPrefixes | None = None
    ) -> Tensor:
        """Without a mask of the real tokens, each token sees only itself and earlier ones.

        With `shared`, `x` has a row for each prefix, and the grid a cell for each token.
        """
        projected = self.exact(self.project(x))
        if shared:
            projected = projected.index_select(0, shared.of_token)
        query, key, value = grid.pad_heads(projected, self.heads, parts=3)
        mixed = grid.pack_heads(self.attend(query, key, value, mask, causal=mask is None))
        return self.output(mixed.index_select(0, shared.firsts) if shared else mixed)

    def step(self, x: Tensor, cache: KeyValueCache, past: Past) -> Tensor:
        query, key, value = self.exact(self.project(x)).view(len(x), 3, self.heads, -1).unbind(1)
        keys, values = cache.append(key, value, past)
        if x.device.type == "cpu":
            weights = softmax(past.products(query, keys) * query.shape[2] ** -0.5)
            mixed = past.weighted_sums(self.dropout(weights), values)
        else:
            mixed = self.attend(query[:, :, None], past.gathered(keys), past.gathered(values), None)
        return self.output(mixed.reshape(len(x), -1))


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
