"""The latest step's samples and rewards. They stay ids, unless a validation asks to show them."""

from typing import NamedTuple, TypedDict

import numpy as np

from minrisk.data.batching import Batch
from minrisk.data.sequences import Floats
from minrisk.metrics.rewards import RewardOfIds
from minrisk.search.hypotheses import Hypotheses

SHOWN_SOURCES = 4


class ShownSample(TypedDict):
    """A line of samples.jsonl."""

    step: int
    source: str
    text: str
    reward: float


class _Rewarded(NamedTuple):
    batch: Batch
    samples: Hypotheses
    rewards: Floats


class SampleLog:
    def __init__(self, reward: RewardOfIds) -> None:
        self._reward, self._step, self._chunks = reward, 0, list[_Rewarded]()

    def add(self, batch: Batch, samples: Hypotheses, rewards: Floats) -> None:
        if batch.step != self._step:
            self._step, self._chunks = batch.step, []
        self._chunks.append(_Rewarded(batch, samples, rewards))

    def shown(self, step: int) -> list[ShownSample]:
        """Those of a few sources, evenly spaced in the corpus, so whatever the chunks were."""
        if step != self._step or not self._chunks:
            return []
        places = {
            line: (chunk, row)
            for chunk in self._chunks
            for row, line in enumerate(chunk.batch.lines.tolist())
        }
        lines = sorted(places)
        spaced = np.linspace(0, len(lines) - 1, min(SHOWN_SOURCES, len(lines))).astype(int)
        return [sample for index in spaced for sample in self._of_source(*places[lines[index]])]

    def _of_source(self, chunk: _Rewarded, row: int) -> list[ShownSample]:
        own = np.flatnonzero(chunk.samples.source_index == row)
        sources, texts = self._reward.as_read(
            chunk.samples.sequences.select(own),
            chunk.batch.select(np.array([row])),
            np.zeros_like(own),
        )
        return [
            ShownSample(step=self._step, source=source, text=text, reward=reward)
            for source, text, reward in zip(
                sources, texts, chunk.rewards[own].tolist(), strict=True
            )
        ]
