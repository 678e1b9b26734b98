"""A weighted sum of rewards."""

from collections.abc import Iterator

import numpy as np

from minrisk.config.rewards import RewardSettings
from minrisk.data.sequences import Floats, Ints
from minrisk.metrics.base import Reward
from minrisk.metrics.rewards import text_reward


class Sum(Reward):
    def __init__(self, settings: RewardSettings, language: str, device: str = "cpu") -> None:
        super().__init__(settings, language, device)
        self.parts = {name: text_reward(x, language, device) for name, x in settings.parts.items()}

    @property
    def reads_sources(self) -> bool:
        return any(part.reads_sources for part in self.parts.values())

    @property
    def code_hash(self) -> str | None:
        return "+".join(filter(None, (part.code_hash for part in self.parts.values()))) or None

    def leaves(self) -> Iterator[Reward]:
        for part in self.parts.values():
            yield from part.leaves()

    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        self.last_parts = {
            k: part(sources, hypotheses, references) for k, part in self.parts.items()
        }
        return self._weighted(self.last_parts)

    def within_groups(self, scores: Floats, groups: Ints, normalize: bool = False) -> Floats:
        normalize = normalize or self.settings.normalize
        parts = {
            name: part.within_groups(self.last_parts[name], groups, normalize)
            for name, part in self.parts.items()
        }
        return self.settings.scale * self._weighted(parts)

    def _weighted(self, parts: dict[str, Floats]) -> Floats:
        weighted = [x * self.settings.parts[name].weight for name, x in parts.items()]
        total: Floats = np.sum(weighted, axis=0)
        return total
