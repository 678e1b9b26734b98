"""What every search returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.data.sequences import Floats, Ints, Sequences


@dataclass(frozen=True)
class Hypotheses:
    """Each ends with the end token, unless sampling reached its length limit."""

    sequences: Sequences
    source_index: Ints  # each hypothesis's source
    log_probs: Floats

    @staticmethod
    def join(parts: Sequence["Hypotheses"]) -> "Hypotheses":
        """One set, in the order of the sources."""
        source_index = np.concatenate([part.source_index for part in parts])
        log_probs = np.concatenate([part.log_probs for part in parts])
        joined = Hypotheses(
            Sequences.join(part.sequences for part in parts), source_index, log_probs
        )
        return joined.select(np.argsort(source_index, kind="stable"))

    def __len__(self) -> int:
        return len(self.source_index)

    def select(self, rows: Ints) -> "Hypotheses":
        return Hypotheses(
            self.sequences.select(rows), self.source_index[rows], self.log_probs[rows]
        )

    def repeats(self) -> tuple[Ints, Ints]:
        """One row for each of a source's distinct hypotheses, and how often that one occurs."""
        tokens = map(tuple, self.sequences.tolist())
        keys = list(zip(self.source_index.tolist(), tokens, strict=True))
        rows, counts = {key: row for row, key in enumerate(keys)}, Counter(keys)
        return np.fromiter(rows.values(), np.int64), np.fromiter(counts.values(), np.int64)

    def distinct(self) -> "Hypotheses":
        return self.select(self.repeats()[0])
