"""The reward interface, and the rewards that a config can name."""

import pkgutil
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from minrisk.config.objectives import RewardSettings
from minrisk.data.codec import Side
from minrisk.data.sequences import END, Floats, Ints, Sequences
from minrisk.errors import UserError
from minrisk.metrics import overlap


class Reward(Protocol):
    def __call__(self, hypotheses: Sequences, references: Sequences, source_index: Ints) -> Floats:
        """A score for each hypothesis, against the reference that `source_index` gives it."""


def build_reward(settings: RewardSettings, target: Side) -> Reward:
    if settings.name == "constant":
        return lambda hypotheses, references, source_index: np.full(len(hypotheses), settings.scale)
    if ":" in settings.name:
        return UserReward(settings, target)
    return OverlapReward(settings, target)


class OverlapReward:
    def __init__(self, settings: RewardSettings, target: Side) -> None:
        self.settings, self.target = settings, target
        metrics: dict[str, Callable[[overlap.Overlap], Floats]] = {
            "gleu": overlap.gleu,
            "bleu": partial(overlap.bleu, smoothing=settings.smoothing),
            "chrf": overlap.chrf,
        }
        self.metric = metrics[settings.name]
        self.order = settings.order or (6 if settings.name == "chrf" else 4)
        self.unit = settings.unit or ("words" if settings.name == "chrf" else "ids")

    def _units(self, sequences: Sequences, numbers: dict[str, int]) -> Sequences:
        """What the n-grams are made of: ids, words, or for chrF the words' characters."""
        if self.unit == "ids":
            if self.settings.end_token:
                return sequences
            kept = sequences.tokens != END
            lengths = np.bincount(sequences.rows[kept], minlength=len(sequences))
            return Sequences(sequences.tokens[kept], lengths)

        @cache  # hypotheses repeat, and detokenising is slow
        def spell(ids: tuple[int, ...]) -> list[int]:
            if self.settings.name == "chrf":
                return list(map(ord, "".join(self.target.text(ids).split())))
            return [numbers.setdefault(x, len(numbers)) for x in self.target.words(ids).split()]

        return Sequences.of([spell(tuple(ids)) for ids in sequences.tolist()])

    def __call__(self, hypotheses: Sequences, references: Sequences, source_index: Ints) -> Floats:
        numbers: dict[str, int] = {}
        units = self._units(hypotheses, numbers), self._units(references, numbers)
        return self.settings.scale * self.metric(
            overlap.count_overlap(*units, source_index, self.order)
        )


class UserReward:
    """`function(hypotheses, references)`: two equally long lists of text in, numbers out."""

    def __init__(self, settings: RewardSettings, target: Side) -> None:
        self.settings, self.target = settings, target
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            self.function = pkgutil.resolve_name(settings.name)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"reward {settings.name}: {error}. The module must be installed, or lie in the "
                "folder where the command runs."
            ) from None

    def __call__(self, hypotheses: Sequences, references: Sequences, source_index: Ints) -> Floats:
        view = list if self.settings.unit == "ids" else self.target.text
        expected = [view(ids) for ids in references.tolist()]
        proposed = [view(ids) for ids in hypotheses.tolist()]
        scores = np.asarray(self.function(proposed, [expected[owner] for owner in source_index]))
        numeric = scores.shape == source_index.shape and scores.dtype.kind in "biuf"
        if not numeric or not np.isfinite(scores).all():
            raise UserError(
                f"reward {self.settings.name} must return one finite number for each of its "
                f"{len(source_index)} hypotheses."
            )
        return self.settings.scale * scores.astype(float)
