"""Several models with one vocabulary as one model: the mean of their probabilities."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Adapters, Decoder, Memory, Model, TokenCost


@dataclass(frozen=True)
class Memories(Memory):
    members: list[Memory]
    lengths: Ints

    def select(self, rows: Ints) -> Self:
        return type(self)([memory.select(rows) for memory in self.members], self.lengths[rows])


class Ensemble(Model):
    """A state is the members' states side by side. It searches, and is never trained."""

    def __init__(self, members: Sequence[Model]) -> None:
        super().__init__()
        self.members, self.modules_of_members = list(members), nn.ModuleList(members)
        self.special_ids, self.limits = members[0].special_ids, members[0].limits
        self.state_width = sum(member.state_width for member in members)
        self.vocabulary_size = members[0].vocabulary_size
        self.prompt_tokens = members[0].prompt_tokens

    def encode(self, sources: Sequences) -> Memories:
        return Memories([member.encode(sources) for member in self.members], sources.lengths)

    def decode(self, memory: Memories, targets: Sequences, source_index: Ints) -> Tensor:
        pairs = zip(self.members, memory.members, strict=True)
        return torch.cat([member.decode(own, targets, source_index) for member, own in pairs], 1)

    def logits(self, states: Tensor) -> Tensor:
        parts = states.split([member.state_width for member in self.members], 1)
        log_probs = [
            x.logits(part).log_softmax(1) for x, part in zip(self.members, parts, strict=True)
        ]
        return torch.stack(log_probs).logsumexp(0) - math.log(len(self.members))

    def start(self, memory: Memories, source_index: Ints) -> Decoder:
        pairs = zip(self.members, memory.members, strict=True)
        return EnsembleDecoder([member.start(own, source_index) for member, own in pairs])

    def token_cost(self) -> TokenCost:
        costs = [member.token_cost() for member in self.members]
        return TokenCost(sum(x.source for x in costs), sum(x.target for x in costs))

    @property
    def styles(self) -> int:
        return min(member.styles for member in self.members)

    @contextmanager
    def in_style(self, labels: int | Ints) -> Iterator[None]:
        with ExitStack() as stack:
            for member in self.members:
                stack.enter_context(member.in_style(labels))
            yield

    def cutting(self, rate: float) -> AbstractContextManager[None]:
        raise TypeError("an ensemble is not trained")

    def adapters(self) -> Adapters:
        raise TypeError("an ensemble is not trained")


class EnsembleDecoder(Decoder):
    def __init__(self, decoders: list[Decoder]) -> None:
        self.decoders = decoders

    def step(self, tokens: Tensor | None) -> Tensor:
        return torch.cat([decoder.step(tokens) for decoder in self.decoders], 1)

    def keep(self, rows: Ints) -> None:
        for decoder in self.decoders:
            decoder.keep(rows)

    def shuffle(self, rows: Tensor) -> None:
        for decoder in self.decoders:
            decoder.shuffle(rows)
