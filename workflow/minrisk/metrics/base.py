"""The reward interface: text in, one number for each hypothesis out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from minrisk.config.rewards import RewardSettings
from minrisk.data.sequences import Floats, Ints
from minrisk.errors import UserError

TIE = 1e-9  # a standard deviation below this is rounding


def standardized(scores: Floats, groups: Ints) -> Floats:
    """Less their group's mean, over its standard deviation. A group that ties gets zeros."""
    sizes = np.bincount(groups)[groups]
    centred = scores - np.bincount(groups, scores)[groups] / sizes
    deviations = np.sqrt(np.bincount(groups, centred**2)[groups] / np.maximum(sizes - 1, 1))
    return np.where(deviations > TIE, centred / np.maximum(deviations, TIE), 0.0)


class Reward(ABC):
    """Higher is better. `device` is torch's name for where a reward may run a model."""

    def __init__(self, settings: RewardSettings, language: str, device: str = "cpu") -> None:
        self.settings, self.language, self.device = settings, language, device
        self.last_parts: dict[str, Floats] = {}  # of the latest scores, by name, to be logged

    @property
    def code_hash(self) -> str | None:
        """The SHA-256 of any file of the user's that defines the reward."""
        return None

    @property
    def reads_sources(self) -> bool:
        """If not, the caller may leave them out, and `score` then gets empty lines."""
        return False

    def leaves(self) -> Iterator["Reward"]:
        """Itself, or all that it sums."""
        yield self

    def applies_to(self, source: str) -> bool:
        """Whether the line gives it anything to judge. As a metric, it passes over the others."""
        return True

    @abstractmethod
    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        """The three lists are equally long. `references` is None for text that has none."""

    def __call__(
        self, sources: list[str] | None, hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        if sources is None and self.reads_sources:
            raise UserError(f"{self.settings.name} needs the source text. Name it with --source.")
        if references is None and self.settings.needs_references:
            raise UserError(f"{self.settings.name} needs references, and there are none.")
        sources = sources or [""] * len(hypotheses)
        return self.settings.scale * self.score(sources, hypotheses, references)

    def within_groups(self, scores: Floats, groups: Ints, normalize: bool = False) -> Floats:
        """Its latest `scores` as training takes them. `groups` gives each one's source."""
        return standardized(scores, groups) if normalize or self.settings.normalize else scores


class SourceReward(Reward):
    """One that compares a hypothesis with its source, and so needs no reference."""

    @property
    def reads_sources(self) -> bool:
        return True

    @abstractmethod
    def of_sources(self, sources: list[str], hypotheses: list[str]) -> Floats: ...

    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        return self.of_sources(sources, hypotheses)


class Constant(Reward):
    """The control that shows what sampling does without any signal."""

    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        return np.ones(len(hypotheses))
