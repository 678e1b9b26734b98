"""One system's score on a test set, and on bootstrap resamples of its sentences."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from minrisk.data.sequences import Floats, Ints
from minrisk.metrics.scorers import Scorer

RESAMPLES = 1000
SEED = 12345  # sacreBLEU's, so that the resamples are those of `sacrebleu --paired-bs`
BATCH = 100


@lru_cache(maxsize=8)
def _draws(sentences: int) -> NDArray[np.uint8]:
    """[resamples, sentences]: how often each is drawn. All systems get the same resamples."""
    random = np.random.default_rng(SEED)
    drawn = (random.choice(sentences, sentences) for _ in range(RESAMPLES))
    return np.array([np.bincount(x, minlength=sentences).astype(np.uint8) for x in drawn])


@dataclass(frozen=True, eq=False)
class Measured:
    """One system's translations, under one metric."""

    lines: list[str]
    statistics: Floats  # [sentences, statistics]
    scorer: Scorer

    @staticmethod
    def of(lines: list[str], scorer: Scorer) -> "Measured":
        return Measured(lines, scorer.statistics(lines), scorer)

    @cached_property
    def score(self) -> float:
        return float(self.scorer.scores(self.statistics.sum(0, keepdims=True))[0])

    @cached_property
    def resampled(self) -> Floats:
        """[resamples]. One without any line that counts has the whole set's score."""
        batches = np.split(_draws(len(self.statistics)), RESAMPLES // BATCH)
        scores = self.scorer.scores(np.concatenate([x @ self.statistics for x in batches]))
        return np.nan_to_num(scores, nan=self.score)

    @cached_property
    def by_sentence(self) -> Floats:
        return self.scorer.sentence_scores(self.statistics)

    @staticmethod
    def joined(parts: list["Measured"]) -> "Measured":
        """Several test sets as one."""
        lines = [line for part in parts for line in part.lines]
        return Measured(lines, np.concatenate([x.statistics for x in parts]), parts[0].scorer)

    def select(self, lines: Ints) -> "Measured":
        return Measured([self.lines[line] for line in lines], self.statistics[lines], self.scorer)
