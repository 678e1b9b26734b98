"""What the native families share: embedding tables, of which one is the output layer."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import Tying
from minrisk.data.sequences import Ints
from minrisk.data.special_ids import END
from minrisk.models.base import Model, TokenCost
from minrisk.models.layout import on_device
from minrisk.models.softmax import products

NEW_STYLE_SIZE = 0.5  # as a share of a token's embedding


class Embeddings(nn.Module):
    """The two embedding tables and the output layer. A tied table is stored once."""

    def __init__(
        self, sizes: tuple[int, int], widths: tuple[int, int], tie: Tying, std: float
    ) -> None:
        super().__init__()
        shapes = {"target": (sizes[1], widths[0])}
        if tie != "all":
            shapes["source"] = (sizes[0], widths[0])
        if tie == "none":
            shapes["output"] = (sizes[1], widths[1])
        self.tables = nn.ParameterDict({k: torch.randn(shape) * std for k, shape in shapes.items()})
        self.cutoff = 0.0
        # A style is a vector that is added to each token of the source. Style 0 has none.
        self.styles: nn.Parameter | None = None
        self.labels: int | Ints = 0

    def table(self, name: str) -> Tensor:
        table: Tensor = self.tables[name if name in self.tables else "target"]
        return table

    @contextmanager
    def cutting(self, rate: float) -> Iterator[None]:
        """Within the block, each token but the end token is embedded as zeros at this rate."""
        self.cutoff = rate
        try:
            yield
        finally:
            self.cutoff = 0.0

    def forward(self, name: str, tokens: Tensor) -> Tensor:
        vectors = functional.embedding(tokens, self.table(name))
        if name == "source" and self.styles is not None:
            labels = on_device(np.atleast_1d(self.labels), tokens.device)
            vectors = vectors + functional.pad(self.styles, (0, 0, 1, 0)).index_select(0, labels)
        if not self.cutoff:
            return vectors
        kept = (torch.rand(tokens.shape, device=tokens.device) >= self.cutoff) | (tokens == END)
        return vectors * kept[..., None]


class NativeModel(Model):
    embeddings: Embeddings
    encoder: nn.Module

    def __init__(self, state_width: int, vocabulary_size: int) -> None:
        super().__init__()
        self.state_width, self.vocabulary_size = state_width, vocabulary_size

    @property
    def output_table(self) -> Tensor:
        return self.embeddings.table("output")

    def logits(self, states: Tensor) -> Tensor:
        return products(states, self.output_table).to(self.output_table.dtype)

    def cutting(self, rate: float) -> AbstractContextManager[None]:
        return self.embeddings.cutting(rate)

    @property
    def styles(self) -> int:
        return 1 if self.embeddings.styles is None else 1 + len(self.embeddings.styles)

    def set_styles(self, count: int) -> list[nn.Parameter]:
        """New styles start at random, so that there is a difference between them to build on."""
        table = self.embeddings.table("source").detach()
        if count != self.styles:
            vectors = (
                NEW_STYLE_SIZE * table.std() * torch.randn(count - 1, table.shape[1]).to(table)
            )
            self.embeddings.styles = nn.Parameter(vectors) if count > 1 else None
        if (styles := self.embeddings.styles) is None:
            return []
        styles.requires_grad = True  # `lora` freezes all that it finds
        return [styles]

    @contextmanager
    def in_style(self, labels: int | Ints) -> Iterator[None]:
        before, self.embeddings.labels = self.embeddings.labels, labels
        try:
            yield
        finally:
            self.embeddings.labels = before

    def token_cost(self) -> TokenCost:
        whole, encoder, tables = (
            sum(weight.numel() for weight in part.parameters())
            for part in (self, self.encoder, self.embeddings)
        )
        return TokenCost(2 * encoder, 2 * (whole - encoder - tables + self.output_table.numel()))

    def first_tokens(self, rows: int) -> Tensor:
        return torch.full((rows,), END, device=self.device)
