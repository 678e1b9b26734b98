"""What a user's own objective is written against. `minrisk` exports both classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Group:
    """One source's samples. Each tensor has a row for each sample, and equal samples all count."""

    token_log_probs: Tensor  # [samples, longest], 0 past a sample's end. It has the gradient.
    start_token_log_probs: Tensor | None  # the same under the frozen start, with `reads_start`
    lengths: Tensor  # [samples], in tokens, with the end token
    rewards: Tensor  # [samples]
    step: int  # counted from 1

    @property
    def log_probs(self) -> Tensor:
        """log P(sample | source), [samples]."""
        return self.token_log_probs.sum(1)


class Loss(nn.Module, ABC):
    """Its constructor gets the objective's `args` as keywords.

    Its parameters are trained with the model's, and checkpoints hold them and its buffers.
    """

    reads_start = False  # whether its groups have `start_token_log_probs`

    @abstractmethod
    def forward(self, group: Group) -> Tensor:
        """The group's loss: one number. It may not depend on the groups that came before."""
