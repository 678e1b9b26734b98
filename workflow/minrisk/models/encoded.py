"""The memory of a model that has an encoder."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from minrisk.data.sequences import Ints, spans, starts_of
from minrisk.models.base import Memory
from minrisk.models.layout import on_device


@dataclass(frozen=True)
class EncodedSources(Memory):
    states: Tensor  # [source tokens, width]
    summaries: Tensor  # [sources, ...]: whatever else the decoder starts from
    lengths: Ints

    def select(self, rows: Ints) -> Self:
        device, lengths = self.states.device, self.lengths[rows]
        tokens = on_device(spans(starts_of(self.lengths)[rows], lengths), device)
        summaries = self.summaries.index_select(0, on_device(rows, device))
        return type(self)(self.states.index_select(0, tokens), summaries, lengths)

    def detached(self) -> Self:
        states, summaries = (x.detach().requires_grad_() for x in (self.states, self.summaries))
        return type(self)(states, summaries, self.lengths)

    def backward(self, detached: Self) -> None:
        pairs = [(self.states, detached.states.grad), (self.summaries, detached.summaries.grad)]
        used = [(x, gradient) for x, gradient in pairs if x.requires_grad and gradient is not None]
        torch.autograd.backward([x for x, _ in used], [gradient for _, gradient in used])
