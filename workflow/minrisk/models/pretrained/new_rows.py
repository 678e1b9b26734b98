"""The embeddings of a new language's tag and pieces. They train even where their table does not."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.errors import UserError
from minrisk.models.frozen import scale_of


@torch.no_grad()
def start_rows(network: Any, origins: dict[int, int]) -> None:
    """Each of these ids gets a copy of another's embedding."""
    table = network.get_input_embeddings().weight
    if table is not network.get_output_embeddings().weight:
        raise UserError("a new language needs a model whose output layer is its embedding table.")
    table[list(origins)] = table[list(origins.values())]


class NewRows(nn.Module):
    """It takes the place of some consecutive rows of a tied table, as input and as output."""

    def __init__(self, network: Any, ids: list[int]) -> None:
        super().__init__()
        table = network.get_input_embeddings().weight
        self.ids, self.is_on = range(min(ids), max(ids) + 1), True
        self.weight = nn.Parameter(table[self.ids.start : self.ids.stop].detach().float().clone())
        for part in network.modules():
            if isinstance(part, nn.Embedding) and part.weight is table:
                part.register_forward_hook(self._embed)

    def _embed(self, table: nn.Module, arguments: tuple[Tensor], vectors: Tensor) -> Tensor:
        if not self.is_on:
            return vectors
        places = arguments[0] - self.ids.start
        own = places.clamp(0, len(self.ids) - 1)
        rows = functional.embedding(own, self.weight) * scale_of(table)
        return torch.where((own == places)[..., None], rows, vectors)

    def forward(self, states: Tensor, logits: Tensor) -> Tensor:
        """The table's logits, with its own in their place."""
        if not self.is_on:
            return logits
        own = functional.linear(states, self.weight).to(logits.dtype)
        return torch.cat([logits[:, : self.ids.start], own, logits[:, self.ids.stop :]], 1)

    @contextmanager
    def off(self) -> Iterator[None]:
        self.is_on = False
        try:
            yield
        finally:
            self.is_on = True
