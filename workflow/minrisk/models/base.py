"""The model interface. Search and the objectives know nothing else about a model.

Tensors hold real tokens only, laid end to end as in `Sequences`. Several targets may share one
source: `source_index` gives each target's source, and never decreases.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import Tying
from minrisk.data.sequences import END, Ints, Sequences, spans, starts_of
from minrisk.models.layout import on_device
from minrisk.models.softmax import products


@dataclass(frozen=True)
class Memory:
    """Encoded sources."""

    states: Tensor  # [source tokens, width]
    summaries: Tensor  # [sources, ...]: whatever else the decoder starts from
    lengths: Ints

    def select(self, rows: Ints) -> "Memory":
        device, lengths = self.states.device, self.lengths[rows]
        tokens = on_device(spans(starts_of(self.lengths)[rows], lengths), device)
        summaries = self.summaries.index_select(0, on_device(rows, device))
        return Memory(self.states.index_select(0, tokens), summaries, lengths)

    def detached(self) -> "Memory":
        """A copy that collects gradients from many decoder passes, for `backward`."""
        states, summaries = (x.detach().requires_grad_() for x in (self.states, self.summaries))
        return Memory(states, summaries, self.lengths)

    def backward(self, detached: "Memory") -> None:
        """Send what `detached` collected through the encoder, in one pass."""
        pairs = [(self.states, detached.states.grad), (self.summaries, detached.summaries.grad)]
        used = [(x, gradient) for x, gradient in pairs if x.requires_grad and gradient is not None]
        torch.autograd.backward([x for x, _ in used], [gradient for _, gradient in used])


class Decoder(ABC):
    """Decoding in progress, with all that it has cached: one row for each hypothesis."""

    @abstractmethod
    def step(self, tokens: Tensor) -> Tensor:
        """Feed each row its latest token. Returns [rows, width], which predicts the next."""

    @abstractmethod
    def keep(self, rows: Ints) -> None:
        """Go on with these rows, which may repeat. Their source_index must stay in order."""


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
        if not self.cutoff:
            return vectors
        kept = (torch.rand(tokens.shape, device=tokens.device) >= self.cutoff) | (tokens == END)
        return vectors * kept[..., None]


class Model(nn.Module, ABC):
    embeddings: Embeddings

    @abstractmethod
    def encode(self, sources: Sequences) -> Memory: ...

    @abstractmethod
    def decode(self, memory: Memory, targets: Sequences, source_index: Ints) -> Tensor:
        """Teacher forcing. Returns [target tokens, width]: the state that predicts each token."""

    @abstractmethod
    def start(self, memory: Memory, source_index: Ints) -> Decoder: ...

    def compile_layers(self) -> None:
        """From now on, run training's passes through torch.compile, if the model gains by it."""

    @property
    def output_weight(self) -> Tensor:
        """[vocabulary, width]. The logits of a state are its products with these rows."""
        return self.embeddings.table("output")

    @property
    def device(self) -> torch.device:
        return self.output_weight.device

    def logits(self, states: Tensor) -> Tensor:
        return products(states, self.output_weight).to(self.output_weight.dtype)
