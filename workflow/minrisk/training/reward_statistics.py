"""Keeps the statistics of a run's corpus rewards current, and the same in every process.

Validation gives them. But the output's length answers to the brevity penalty's slope within some
ten steps, so a slope that waits for the next validation swings it between too short and too long.
In between, the output is taken to grow and shrink as the samples do.
"""

import numpy as np
import torch

from minrisk.data.sequences import Floats
from minrisk.metrics.corpus_rewards import CorpusReward
from minrisk.shipping.tensors import Tensors, under
from minrisk.training.parallel import ProcessGroup

RECENT_STEPS = 10


class RewardStatistics:
    def __init__(self, rewards: list[CorpusReward], processes: ProcessGroup) -> None:
        self.rewards, self.processes = rewards, processes
        # Moving sums of the samples' tokens and their references': now, and at the last validation.
        self.lengths = np.zeros((2, 2))

    def after_validation(self) -> None:
        """Only the main process validates."""
        for reward in self.rewards:
            reward.statistics = self.processes.of_main(reward.statistics)
        self.lengths[1] = self.lengths[0]
        self._stretch()

    def after_step(self, step: int, lengths: Floats) -> None:
        """`lengths` are the tokens of this process's samples, and of their references."""
        if not self.rewards:
            return
        self.lengths[0] *= 1 - 1 / RECENT_STEPS
        self.lengths[0] += [self.processes.sum(float(x)) for x in lengths]
        if step <= RECENT_STEPS:  # nothing was sampled before the first validation
            self.lengths[1] = self.lengths[0]
        self._stretch()

    def _stretch(self) -> None:
        now, then = self.lengths[:, 0] / self.lengths[:, 1] if self.lengths.all() else (1.0, 1.0)
        for reward in self.rewards:
            reward.stretch = float(now / then)

    def tensors(self) -> Tensors:
        state = {"sample_lengths": torch.tensor(self.lengths)} if self.rewards else {}
        for number, reward in enumerate(self.rewards):
            if reward.statistics is not None:
                state[f"reward/{number}"] = torch.from_numpy(reward.statistics)
        return state

    def restore(self, tensors: Tensors) -> None:
        for number, statistics in under("reward/", tensors).items():
            self.rewards[int(number)].statistics = statistics.numpy()
        if self.rewards:
            self.lengths = tensors["sample_lengths"].numpy().copy()
            self._stretch()
