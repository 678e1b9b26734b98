"""The keys and values of the sources, which each hypothesis of a Transformer's search reads."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from minrisk.data.sequences import Ints
from minrisk.models.encoded import EncodedSources
from minrisk.models.layout import Grid, SharedSources, on_device
from minrisk.models.native.attention import SourceAttention
from minrisk.models.native.cache import weighted_sums
from minrisk.models.softmax import VECTOR


class SourcesInGrid:
    """A source's hypotheses attend together, as in training. For a GPU, and for dropout."""

    def __init__(
        self, layers: Sequence[SourceAttention], memory: EncodedSources, source_index: Ints
    ) -> None:
        self.layers, grid = layers, Grid(memory.lengths, memory.states.device)
        projected = [x for layer in layers for x in layer.keys_and_values(memory, grid)]
        self.shared = SharedSources([grid.mask, *projected], source_index)

    def keep(self, rows: Ints) -> None:
        self.shared.keep(rows)

    def attend(self, index: int, x: Tensor) -> Tensor:
        mask, *projected = self.shared.tensors
        return self.layers[index](x, self.shared.grid, *projected[2 * index : 2 * index + 2], mask)


class SourcesInPlace:
    """Each hypothesis sums rows of its source's tables. A CPU is slower at many small products.

    A table of keys has a row for each source, head and dimension, so the sum that a query weights
    is its scores. One of values has a row for each source, head and position.
    """

    def __init__(
        self, layers: Sequence[SourceAttention], memory: EncodedSources, source_index: Ints
    ) -> None:
        self.layers, grid = layers, Grid(memory.lengths, memory.states.device)
        self.tables, spare = [], (0, -grid.shape[1] % VECTOR)
        for layer in layers:
            key, value = layer.keys_and_values(memory, grid)
            keys = functional.pad(key.mT, spare).mul_(key.shape[3] ** -0.5)
            self.tables.append((keys.flatten(0, 2), value.flatten(0, 2)))
        sources, heads, positions, width = value.shape
        self.padding = torch.where(functional.pad(grid.mask, spare), 0.0, -torch.inf)[:, None]
        self.key_rows, self.value_rows = (
            torch.arange(sources * heads * size, dtype=torch.int32).view(sources, heads, size)
            for size in (width, positions)
        )
        self.keep(source_index)

    def keep(self, rows: Ints) -> None:
        index = on_device(rows, self.padding.device)
        own = self.padding, self.key_rows, self.value_rows
        self.padding, self.key_rows, self.value_rows = (x.index_select(0, index) for x in own)

    def attend(self, index: int, x: Tensor) -> Tensor:
        layer, (keys, values) = self.layers[index], self.tables[index]
        scores = weighted_sums(keys, self.key_rows, layer.exact(layer.query(x))).add_(self.padding)
        weights = scores.softmax(2)[..., : self.value_rows.shape[2]]
        return layer.output(weighted_sums(values, self.value_rows, weights).flatten(1))


def cached_sources(
    layers: Sequence[SourceAttention], memory: EncodedSources, source_index: Ints
) -> SourcesInGrid | SourcesInPlace:
    is_plain = memory.states.is_cpu and not layers[0].training
    return (SourcesInPlace if is_plain else SourcesInGrid)(layers, memory, source_index)
