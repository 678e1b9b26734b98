"""The model interface. Search and the objectives know nothing else about a model.

Tensors hold real tokens only, laid end to end as in `Sequences`. Several targets may share one
source: `source_index` gives each target's source, and never decreases.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from minrisk.data.lengths import LengthLimits
from minrisk.data.sequences import Ints, Sequences
from minrisk.data.special_ids import SpecialIds
from minrisk.errors import UserError


class Memory(ABC):
    """What a model has made of some sources, once for all their hypotheses."""

    lengths: Ints  # each source's tokens

    @abstractmethod
    def select(self, rows: Ints) -> Self: ...

    def detached(self) -> Self:
        """A copy that collects gradients from many decoder passes, for `backward`."""
        return self

    def backward(self, detached: Self) -> None:  # noqa: B027
        """Send what `detached` collected back through the encoder, in one pass."""


class Decoder(ABC):
    """Decoding in progress, with all that it has cached: one row for each hypothesis."""

    @abstractmethod
    def step(self, tokens: Tensor | None) -> Tensor:
        """Feed each row its latest token, or None at first. Returns states, [rows, width]."""

    @abstractmethod
    def keep(self, rows: Ints) -> None:
        """Go on with these rows, which may repeat. Their sources must stay in order."""

    @abstractmethod
    def shuffle(self, rows: Tensor) -> None:
        """Like `keep`, where each row keeps its source. So the host need not know the rows."""


class TokenCost(NamedTuple):
    """The floating-point operations of a forward pass: two for each weight that a token meets."""

    source: float
    target: float
    rereads_source: bool = False  # whether each scored hypothesis pays for its source again


@dataclass(frozen=True)
class Adapters:
    """Where LoRA goes in a model."""

    host: nn.Module
    targets: str | list[str]  # peft's `target_modules`


class Model(nn.Module, ABC):
    special_ids = SpecialIds()
    limits = LengthLimits()
    prompt_tokens = 0  # what it reads around each source
    state_width: int
    vocabulary_size: int

    def __init__(self) -> None:
        super().__init__()
        # Held in a dictionary, these are no submodules, so they are neither trained nor saved.
        self.aside: dict[str, Any] = {}

    @abstractmethod
    def encode(self, sources: Sequences) -> Any:
        """Condition on the sources. Returns the model's own kind of `Memory`."""

    @abstractmethod
    def decode(self, memory: Any, targets: Sequences, source_index: Ints) -> Tensor:
        """Teacher forcing. Returns [target tokens, width]: the state that predicts each token."""

    @abstractmethod
    def logits(self, states: Tensor) -> Tensor:
        """[states, vocabulary], in full precision. The caller may overwrite them."""

    @abstractmethod
    def start(self, memory: Any, source_index: Ints) -> Decoder:
        """Begin decoding, a token at a time."""

    @abstractmethod
    def token_cost(self) -> TokenCost: ...

    @abstractmethod
    def cutting(self, rate: float) -> AbstractContextManager[None]:
        """Within the block, tokens of text are embedded as zeros at this rate."""

    @abstractmethod
    def adapters(self) -> Adapters: ...

    def context_tokens(self, memory: Memory) -> Ints:
        """For each source, the tokens that each of its hypotheses holds beside its own."""
        return np.zeros_like(memory.lengths)

    @property
    def styles(self) -> int:
        """How many labels it can be told. The first is the model as it is."""
        return 1

    def set_styles(self, count: int) -> list[nn.Parameter]:
        """Make room for so many labels. Returns the weights that tell them apart."""
        if count > 1:
            raise UserError("only minrisk's own models take styles, and this one is pretrained.")
        return []

    def in_style(self, labels: int | Ints) -> AbstractContextManager[object]:
        """Within the block, `encode` is told one label, or one for each token of its sources."""
        return nullcontext()

    def compile_layers(self) -> None:
        """From now on, run training's passes through torch.compile, if the model gains by it."""

    @property
    def output_table(self) -> Tensor | None:
        """If the logits are just `states @ table.T`, that table. Losses have fast paths for it."""
        return None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        """That of its states and logits, which frozen weights in 16 bits do not lower."""
        return torch.promote_types(next(self.parameters()).dtype, torch.float32)

    @property
    def is_sharded(self) -> bool:
        """Whether its layers' weights are whole only while they run."""
        return "runner" in self.aside

    def after_update(self) -> None:
        """Undo any change to weights that must stay as they are."""

    def trained_weights(self) -> dict[str, Tensor]:
        """All that training changes: with LoRA, the adapters alone."""
        return {name: x for name, x in self.named_parameters() if x.requires_grad}

    def keep_start(self) -> None:
        """Remember the present weights for `frozen_start`. With LoRA, they are there already."""
        if "lora" not in self.aside:
            load = self.aside.get("load_start", partial(copy.deepcopy, self))
            self.aside["start"] = load().requires_grad_(False)

    @contextmanager
    def frozen_start(self) -> Iterator["Model"]:
        """The model as it was before this run, without dropout or gradients."""
        with torch.no_grad():
            if "lora" not in self.aside:
                yield self.aside["start"].eval()
                return
            was_training = self.training
            with self.aside["lora"].disable_adapter():
                yield self.eval()
            self.train(was_training)
