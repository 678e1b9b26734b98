"""The ids of a vocabulary that stand for no text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from minrisk.data.sequences import Ints

END, UNKNOWN = 0, 1  # in minrisk's own vocabularies. Its decoders also start from END.


@dataclass(frozen=True)
class SpecialIds:
    ends: tuple[int, ...] = (END,)  # any of them ends a hypothesis; the first ends stored text
    unknown: int | None = UNKNOWN
    banned: tuple[int, ...] = ()  # search never chooses these

    @property
    def end(self) -> int:
        return self.ends[0]

    def is_end(self, tokens: Ints) -> NDArray[np.bool_]:
        ended: NDArray[np.bool_] = tokens == self.end
        for other in self.ends[1:]:
            ended |= tokens == other
        return ended
