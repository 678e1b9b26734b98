"""Settings of the objectives and their rewards."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from minrisk.config.base import Fraction, Settings
from minrisk.errors import suggestion

REWARDS = ("gleu", "bleu", "chrf", "constant")
Samples = Annotated[int, Field(ge=1, le=1000)]


class RewardSettings(Settings):
    name: str = "gleu"
    unit: Literal["ids", "words"] | None = None
    order: Annotated[int, Field(ge=1, le=12)] | None = None
    smoothing: Literal[1, 2, 4] = 2
    end_token: bool = True
    scale: PositiveFloat = 1.0

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in REWARDS and not re.fullmatch(r"\w[\w.]*:\w+", name):
            hint = suggestion(name, REWARDS)
            raise ValueError(f"unknown reward '{name}'. {hint} Name your own as module:function.")
        return name


def spell_out(entry: Any) -> Any:
    """A bare name stands for `{name: NAME}`."""
    return {"name": entry} if isinstance(entry, str) else entry


class LikelihoodSettings(Settings):
    """What every objective has, since each can be mixed with MLE."""

    label_smoothing: Fraction = 0.1
    dropout: bool = True
    normalize: Literal["tokens", "sentences"] = "tokens"


class MleSettings(LikelihoodSettings):
    kind: Literal["mle"] = "mle"
    rdrop: NonNegativeFloat = 0.0
    simcut: NonNegativeFloat = 0.0
    cutoff: Fraction = 0.0

    @model_validator(mode="after")
    def _one_second_pass(self) -> Self:
        if self.rdrop and self.simcut:
            raise ValueError("give `rdrop` or `simcut`, not both.")
        if self.cutoff and not (self.rdrop or self.simcut):
            raise ValueError("`cutoff` acts on the second pass of `simcut` or `rdrop`. Give one.")
        return self


class SequenceSettings(LikelihoodSettings):
    dropout: bool = False
    reward: Annotated[RewardSettings, BeforeValidator(spell_out)] = RewardSettings()
    samples: Samples = 5
    candidates: Literal["sample", "beam"] = "sample"
    mle_weight: Fraction = 0.0
    length_ratio: NonNegativeFloat = 1.5
    length_margin: PositiveInt = 5


class MrtSettings(SequenceSettings):
    kind: Literal["mrt"] = "mrt"
    normalize: Literal["tokens", "sentences"] = "sentences"
    alpha: PositiveFloat = 0.005
    add_reference: bool = False

    @model_validator(mode="after")
    def _two_candidates(self) -> Self:
        if self.samples + self.add_reference < 2:
            raise ValueError("MRT ranks candidates, so it needs `samples` of 2 or more.")
        return self


class PolicyGradientSettings(SequenceSettings):
    baseline: Literal["none", "samples", "leave-one-out", "greedy", "learned"] = "leave-one-out"
    baseline_samples: Samples = 1
    shaping: bool = False

    @model_validator(mode="after")
    def _others_to_leave(self) -> Self:
        if self.baseline == "leave-one-out" and self.samples < 2:
            raise ValueError("the leave-one-out baseline needs `samples` of 2 or more.")
        return self


class ReinforceSettings(PolicyGradientSettings):
    kind: Literal["reinforce"] = "reinforce"


class MixerSettings(PolicyGradientSettings):
    kind: Literal["mixer"] = "mixer"
    candidates: Literal["sample"] = "sample"
    start: NonNegativeInt = 10_000
    end: PositiveInt = 200_000

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end <= self.start:
            raise ValueError(f"`end` must come after `start` ({self.start}).")
        return self


ObjectiveSettings = MleSettings | MrtSettings | ReinforceSettings | MixerSettings
OBJECTIVE_KINDS: dict[str, type[ObjectiveSettings]] = {
    "mle": MleSettings,
    "mrt": MrtSettings,
    "reinforce": ReinforceSettings,
    "mixer": MixerSettings,
}
