"""The Transformer (Vaswani et al. 2017), with layer norm before or after each sublayer.

With `gated`, a gate takes the place of each residual sum.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from minrisk.config.models import TransformerSettings
from minrisk.data.prefixes import shared_prefixes
from minrisk.data.sequences import Ints, Sequences
from minrisk.data.special_ids import END
from minrisk.models.base import Adapters, Decoder
from minrisk.models.encoded import EncodedSources
from minrisk.models.layout import Grid, SharedPrefixes, on_device
from minrisk.models.native.attention import SelfAttention, SourceAttention, xavier_linear
from minrisk.models.native.base import Embeddings, NativeModel
from minrisk.models.native.cache import KeyValueCache, Past
from minrisk.models.native.dropout import Dropout
from minrisk.models.native.gate import Gate
from minrisk.models.native.source_cache import cached_sources

Sublayer = Callable[[Tensor], Tensor]
MOST_GRAPHS = 32


@lru_cache
def sinusoids(positions: int, width: int, device: torch.device) -> Tensor:
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(positions, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1)


class Layer(nn.Module):
    def __init__(self, settings: TransformerSettings, reads_source: bool) -> None:
        super().__init__()
        self.pre_norm = settings.norm == "pre"
        self.self_attention = SelfAttention(settings)
        if reads_source:
            self.source_attention = SourceAttention(settings)
        self.feed_forward = nn.Sequential(
            xavier_linear(settings.width, settings.feed_forward),
            nn.ReLU(inplace=True),
            Dropout(settings.activation_dropout),
            xavier_linear(settings.feed_forward, settings.width),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(2 + reads_source))
        self.gates = nn.ModuleList(Gate(settings.width) for _ in self.norms if settings.gated)
        self.dropout = Dropout(settings.dropout)

    def forward(self, x: Tensor, *attentions: Sublayer) -> Tensor:
        """The caller binds the attentions to a whole batch or to a cache."""
        sublayers: list[Sublayer] = [*attentions, self.feed_forward]
        for place, (norm, sublayer) in enumerate(zip(self.norms, sublayers, strict=True)):
            if self.gates:
                x = self.gates[place](x, self.dropout(sublayer(norm(x))))
            elif self.pre_norm:
                x = x + self.dropout(sublayer(norm(x)))
            else:
                x = norm(x + self.dropout(sublayer(x)))
        return x


class Stack(nn.Module):
    def __init__(self, settings: TransformerSettings, depth: int, reads_source: bool) -> None:
        super().__init__()
        self.layers = [Layer(settings, reads_source) for _ in range(depth)]
        for index, layer in enumerate(self.layers):
            self.add_module(str(index), layer)
        self.norm = nn.LayerNorm(settings.width) if settings.norm == "pre" else nn.Identity()


class Transformer(NativeModel):
    encoder: Stack

    def __init__(self, settings: TransformerSettings, source_size: int, target_size: int) -> None:
        super().__init__(settings.width, target_size)
        self.width = width = settings.width
        sizes = (source_size, target_size)
        self.embeddings = Embeddings(sizes, (width, width), settings.tie, std=width**-0.5)
        self.encoder = Stack(settings, settings.encoder_layers, reads_source=False)
        self.decoder = Stack(settings, settings.decoder_layers, reads_source=True)
        self.dropout = Dropout(settings.dropout)
        self.heads, self.training_pass = settings.heads, Layer.forward

    def compile_layers(self) -> None:
        """All layers share a few graphs, in which the numbers of tokens and rows are symbols.

        Odd batches, such as those of one row or without padding, each need a graph of their own.
        Past the compiler's limit they run uncompiled, where `fullgraph` would make that fatal.
        """
        torch._dynamo.config.recompile_limit = max(
            torch._dynamo.config.recompile_limit, MOST_GRAPHS
        )
        self.training_pass = torch.compile(Layer.forward, dynamic=True)

    def adapters(self) -> Adapters:
        linears = [name for name, part in self.named_modules() if isinstance(part, nn.Linear)]
        return Adapters(self, linears)

    def through(self, layer: Layer, x: Tensor, *attentions: Sublayer) -> Tensor:
        return (self.training_pass if torch.is_grad_enabled() else Layer.forward)(
            layer, x, *attentions
        )

    def embed(self, side: str, tokens: Tensor, positions: Ints) -> Tensor:
        table = sinusoids(2 ** int(positions.max()).bit_length(), self.width, self.device)
        places = table.index_select(0, on_device(positions, self.device))
        return self.dropout(self.embeddings(side, tokens) * math.sqrt(self.width) + places)

    def encode(self, sources: Sequences) -> EncodedSources:
        grid = Grid(sources.lengths, self.device).indexed(self.heads, parts=3)
        x = self.embed("source", on_device(sources.tokens, self.device), sources.positions)
        for layer in self.encoder.layers:
            attend = partial(layer.self_attention, grid=grid, mask=grid.mask)
            x = self.through(layer, x, attend)
        return EncodedSources(self.encoder.norm(x), x.new_empty(len(sources), 0), sources.lengths)

    def decode(self, memory: EncodedSources, targets: Sequences, source_index: Ints) -> Tensor:
        sources = Grid(memory.lengths, self.device)
        grid = Grid(targets.lengths, self.device).indexed(self.heads, parts=3)
        # Tokens with the same prefix go through the layers as one, unless dropout parts them.
        prefixes = None if self.training else shared_prefixes(targets, source_index)
        read = prefixes.firsts if prefixes else slice(None)
        shared = (
            SharedPrefixes(*(on_device(x, self.device) for x in prefixes)) if prefixes else None
        )
        queries = np.bincount(source_index[targets.rows[read]], minlength=len(memory.lengths))
        by_source = Grid(queries, self.device).indexed(self.heads, parts=1)
        inputs = on_device(targets.shifted(END)[read], self.device)
        x = self.embed("target", inputs, targets.positions[read])
        for layer in self.decoder.layers:
            key, value = layer.source_attention.keys_and_values(memory, sources)
            x = self.through(
                layer,
                x,
                partial(layer.self_attention, grid=grid, mask=None, shared=shared),
                partial(
                    layer.source_attention, grid=by_source, key=key, value=value, mask=sources.mask
                ),
            )
        states = self.decoder.norm(x)
        return states.index_select(0, shared.of_token) if shared else states

    def start(self, memory: EncodedSources, source_index: Ints) -> Decoder:
        return TransformerDecoder(self, memory, source_index)


class TransformerDecoder(Decoder):
    def __init__(self, model: Transformer, memory: EncodedSources, source_index: Ints) -> None:
        self.model = model
        self.caches = [KeyValueCache() for _ in model.decoder.layers]
        nothing = torch.zeros(len(source_index), 0, dtype=torch.int64, device=model.device)
        self.past = Past(nothing, 0, model.heads)
        layers = [layer.source_attention for layer in model.decoder.layers]
        self.sources = cached_sources(layers, memory, source_index)

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is None:
            tokens = self.model.first_tokens(len(self.past.entries))
        x = self.model.embed("target", tokens, np.array([self.past.entries.shape[1]]))
        self.past = self.past.extended()
        layers = zip(self.model.decoder.layers, self.caches, strict=True)
        for index, (layer, cache) in enumerate(layers):
            x = layer(
                x,
                partial(layer.self_attention.step, cache=cache, past=self.past),
                partial(self.sources.attend, index),
            )
        return self.model.decoder.norm(x)

    def keep(self, rows: Ints) -> None:
        self.sources.keep(rows)
        self.shuffle(on_device(rows, self.model.device))

    def shuffle(self, rows: Tensor) -> None:
        self.past = self.past.select(rows)
