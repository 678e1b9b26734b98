"""A user's own function as a reward, named as module:function."""

import inspect
import sys
from pathlib import Path
from typing import Any

import numpy as np

from minrisk.config.rewards import RewardSettings
from minrisk.data.sequences import Floats
from minrisk.errors import UserError
from minrisk.metrics.base import Reward
from minrisk.storage import sha256
from minrisk.store.user_imports import failure, import_named


class UserReward(Reward):
    """`function(hypotheses, references)`: equally long lists in, as many numbers out.

    It also gets `sources` if it has a parameter of that name, and the settings' `args`.
    """

    def __init__(self, settings: RewardSettings, language: str, device: str = "cpu") -> None:
        super().__init__(settings, language, device)
        self.function = import_named("reward", settings.name)
        try:
            self.signature = inspect.signature(self.function)
            positional, keywords = self._arguments([], [], [])
            self.signature.bind(*positional, **keywords)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"reward {settings.name}: {error}. It must be a function of (hypotheses, "
                "references), and may also take `sources` and the keys of `args`."
            ) from None

    @property
    def reads_sources(self) -> bool:
        return "sources" in self.signature.parameters

    @property
    def code_hash(self) -> str | None:
        """The SHA-256 of the file that the config names, if the module has one."""
        file = getattr(sys.modules[self.settings.name.partition(":")[0]], "__file__", None)
        return sha256(Path(file)) if file else None

    def _arguments(
        self, sources: list[Any], hypotheses: list[Any], references: list[Any] | None
    ) -> tuple[list[Any], dict[str, Any]]:
        """`sources` may stand anywhere. The first two other parameters take the other lists."""
        if not self.reads_sources:
            return [hypotheses, references], self.settings.args
        others = [
            name
            for name, parameter in self.signature.parameters.items()
            if name not in ("sources", *self.settings.args)
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            and (parameter.default is parameter.empty or name in ("hypotheses", "references"))
        ]
        if not others:
            raise TypeError("it has no parameter for the hypotheses")
        lists = dict(zip(others, (hypotheses, references), strict=False))
        return [], {**lists, "sources": sources, **self.settings.args}

    def needs_references(self) -> bool:
        """Whether it trips over None in their place, on a trial line."""
        line = [[4]] if self.settings.unit == "ids" else ["A line of text."]
        positional, keywords = self._arguments(line, line, None)
        try:
            list(self.function(*positional, **keywords))
        except Exception as error:
            return isinstance(error, TypeError | AttributeError) and "NoneType" in str(error)
        return False

    def score(
        self, sources: list[Any], hypotheses: list[Any], references: list[Any] | None
    ) -> Floats:
        """With `unit: ids`, each sentence is a list of ids."""
        positional, keywords = self._arguments(sources, hypotheses, references)
        try:
            scores = np.asarray(self.function(*positional, **keywords))
        except Exception as error:
            raise failure("reward", self.settings.name, "failed", error) from None
        numeric = scores.shape == (len(hypotheses),) and scores.dtype.kind in "biuf"
        if not numeric or not np.isfinite(scores).all():
            raise UserError(
                f"reward {self.settings.name} must return one finite number for each of its "
                f"{len(hypotheses)} hypotheses."
            )
        return scores.astype(float)
