"""Keeps the statistics of a run's corpus rewards current, and the same in every process.

Validation gives them. But the output's length answers to the brevity penalty's slope within some
ten steps, so a slope that waits for the next validation swings it between too short and too long.
In between, the output is taken to grow and shrink as the translations of a few lines do. They are
always the same lines, so that most of their noise cancels.
"""

from collections.abc import Callable

import numpy as np
import torch

from minrisk.data.sequences import Floats
from minrisk.metrics.corpus_rewards import CorpusBleu, CorpusReward
from minrisk.tensors import Tensors, under
from minrisk.training.parallel import ProcessGroup

STEPS_BETWEEN_PROBES = 10
MOST_CHANGE = 1.5  # of a line's length. One line that loops would otherwise outweigh the rest.

Probe = Callable[[], list[str]]  # translates those lines. Only the main process calls it.


class RewardStatistics:
    def __init__(self, rewards: list[CorpusReward], processes: ProcessGroup) -> None:
        self.rewards, self.processes = rewards, processes
        self._with_penalty = [reward for reward in rewards if isinstance(reward, CorpusBleu)]
        self.words = np.ones((2, 1))  # of each line of the probe: at the last validation, and now

    def _words(self, probe: Probe) -> Floats:
        with self.processes.using_models():
            lines = probe() if self.processes.is_main else []
        words = [max(len(self._with_penalty[0].units(line)), 1) for line in lines]
        return np.array(self.processes.of_main(words), float)

    def before_step(self, step: int, was_validated: bool, probe: Probe) -> None:
        """`step` is the number of those taken."""
        for reward in self.rewards if was_validated else ():
            reward.statistics = self.processes.of_main(reward.statistics)
        if self._with_penalty and (was_validated or step % STEPS_BETWEEN_PROBES == 0):
            now = self._words(probe)
            self.words = np.stack([now if was_validated else self.words[0], now])
            self._stretch()

    def _stretch(self) -> None:
        then, now = self.words
        for reward in self._with_penalty:
            reward.stretch = now.clip(then / MOST_CHANGE, then * MOST_CHANGE).sum() / then.sum()

    def tensors(self) -> Tensors:
        state = {"probe_words": torch.from_numpy(self.words)} if self._with_penalty else {}
        for number, reward in enumerate(self.rewards):
            if reward.statistics is not None:
                state[f"reward/{number}"] = torch.from_numpy(reward.statistics)
        return state

    def restore(self, tensors: Tensors) -> None:
        for number, statistics in under("reward/", tensors).items():
            self.rewards[int(number)].statistics = statistics.numpy().copy()
        if "probe_words" in tensors:
            self.words = tensors["probe_words"].numpy().copy()
            self._stretch()
