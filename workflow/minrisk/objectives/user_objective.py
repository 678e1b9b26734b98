"""A user's own objective: the mean over sources of their `Loss`, of each source's samples."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from minrisk.config.objectives import UserObjectiveSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.objectives.base import Compute
from minrisk.objectives.interface import Group
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts, ScoredChunk
from minrisk.objectives.sequence import SequenceObjective
from minrisk.objectives.user_loss import broken, build_loss, loss_of


class UserObjective(SequenceObjective):
    settings: UserObjectiveSettings
    compares_hypotheses = True

    def __init__(
        self, settings: UserObjectiveSettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        own = build_loss(settings).to(model.dtype)
        self.reads_start = own.reads_start
        super().__init__(settings, compute, model, codec)
        self.own, self.step = own, 0

    def saved_state(self) -> dict[str, Tensor]:
        return dict(self.own.named_buffers())

    def restore_state(self, state: dict[str, Tensor]) -> None:
        for name, buffer in self.own.named_buffers():
            buffer.data = state[name].to(buffer.device, copy=True)

    def collect(self, model: Model, memory: Memory, batch: Batch, means: RunningMeans) -> Rollouts:
        found, self.step = self.candidates(model, memory, batch, means), batch.step
        rewards = self.rewarded(found, batch, means)
        return Rollouts(found, {"rewards": rewards[found.sequences.rows]})

    def _groups(self, chunk: ScoredChunk) -> Iterator[Group]:
        samples, log_probs = chunk.hypotheses, chunk.log_probs
        lengths = on_device(samples.lengths, log_probs.device).to(log_probs.dtype)
        rewards = chunk.signals["rewards"][on_device(samples.starts, log_probs.device)]
        start = chunk.start_log_probs if self.reads_start else None

        def padded(of_tokens: Tensor, rows: slice) -> Tensor:
            first, own = int(samples.starts[rows.start]), samples.lengths[rows].tolist()
            parts = of_tokens[first : first + sum(own)].split(own)
            return pad_sequence(list(parts), batch_first=True)

        _, firsts, counts = np.unique(chunk.source_index, return_index=True, return_counts=True)
        for rows in map(slice, firsts, firsts + counts):
            yield Group(
                padded(log_probs, rows),
                None if start is None else padded(start, rows),
                lengths[rows].clone(),
                rewards[rows].to(log_probs.dtype, copy=True),
                self.step,
            )

    def loss(self, chunk: ScoredChunk, means: RunningMeans) -> Tensor:
        name = self.settings.loss
        losses = torch.stack([loss_of(name, self.own, group) for group in self._groups(chunk)])
        if not losses.isfinite().all() and chunk.log_probs.isfinite().all():
            raise broken(name, self.own, f"its loss is NaN or infinite in step {self.step}")
        means.add("own_loss", losses.detach().sum(), len(losses))
        return losses.sum() + 0 * chunk.log_probs.sum()  # every group's may be a constant
