"""A replay buffer: the latest batches of samples, with what each of their tokens earned."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Floats, Ints, Sequences, spans

_SIDES = ("sources", "references", "samples")


@dataclass(frozen=True)
class Episodes:
    """A row for each sample."""

    sources: Sequences
    references: Sequences
    samples: Sequences
    rewards: Floats  # one for each token of the samples

    @staticmethod
    def join(parts: Sequence["Episodes"]) -> "Episodes":
        sources, references, samples = (
            Sequences.join(getattr(part, side) for part in parts) for side in _SIDES
        )
        return Episodes(sources, references, samples, np.concatenate([x.rewards for x in parts]))

    def select(self, rows: Ints | slice) -> "Episodes":
        tokens = spans(self.samples.starts[rows], self.samples.lengths[rows])
        sources, references, samples = (getattr(self, side).select(rows) for side in _SIDES)
        return Episodes(sources, references, samples, self.rewards[tokens])


class Replay:
    def __init__(self, capacity: int) -> None:
        self.batches: deque[Episodes] = deque(maxlen=capacity)

    def tensors(self) -> dict[str, Tensor]:
        if not self.batches:
            return {}
        whole, sizes = Episodes.join(self.batches), [len(x.samples) for x in self.batches]
        arrays: dict[str, Ints | Floats] = {"sizes": np.array(sizes), "rewards": whole.rewards}
        for side in _SIDES:
            joined = getattr(whole, side)
            arrays |= {f"{side}.tokens": joined.tokens, f"{side}.lengths": joined.lengths}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.batches.clear()
        if not tensors:
            return
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        sources, references, samples = (
            Sequences(arrays[f"{side}.tokens"], arrays[f"{side}.lengths"]) for side in _SIDES
        )
        whole = Episodes(sources, references, samples, arrays["rewards"])
        parts = np.split(np.arange(len(samples)), np.cumsum(arrays["sizes"])[:-1])
        self.batches.extend(map(whole.select, parts))
