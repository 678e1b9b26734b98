"""Settings of the objectives. Each names its class, and `ObjectiveSettings` registers it."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from minrisk.config.base import Fraction, Settings
from minrisk.config.rewards import AnyReward, RewardSettings

Samples = Annotated[int, Field(ge=1, le=1000)]


class LikelihoodSettings(Settings):
    """What every objective has, since each can be mixed with MLE."""

    implementation: ClassVar[str]
    needs_start: ClassVar[bool] = False  # whether it can learn only from a trained model

    label_smoothing: Fraction = 0.1
    dropout: bool = True
    normalize: Literal["tokens", "sentences"] = "tokens"

    def class_name(self) -> str:
        return self.implementation


class MleSettings(LikelihoodSettings):
    implementation = "minrisk.objectives.mle:Mle"

    kind: Literal["mle"] = "mle"
    rdrop: NonNegativeFloat = 0.0
    simcut: NonNegativeFloat = 0.0
    cutoff: Fraction = 0.0

    @model_validator(mode="after")
    def _one_second_pass(self) -> Self:
        if self.rdrop and self.simcut:
            raise ValueError("give `rdrop` or `simcut`, not both.")
        if self.cutoff and not self.has_two_passes:
            raise ValueError("`cutoff` acts on the second pass of `simcut` or `rdrop`. Give one.")
        return self

    @property
    def has_two_passes(self) -> bool:
        return bool(self.rdrop or self.simcut)

    def class_name(self) -> str:
        two_passes = "minrisk.objectives.consistency:Consistency"
        return two_passes if self.has_two_passes else self.implementation


class SequenceSettings(LikelihoodSettings):
    needs_start = True

    dropout: bool = False
    reward: AnyReward = RewardSettings()
    samples: Samples = 5
    candidates: Literal["sample", "beam"] = "sample"
    temperature: PositiveFloat = 1.0
    top_k: PositiveInt | None = None
    epsilon: Fraction = 0.0
    mle_weight: Fraction = 0.0
    kl: NonNegativeFloat = 0.0
    length_ratio: NonNegativeFloat = 1.5
    length_margin: PositiveInt = 5


class MrtSettings(SequenceSettings):
    implementation = "minrisk.objectives.mrt:Mrt"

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
    implementation = "minrisk.objectives.reinforce:Reinforce"

    kind: Literal["reinforce"] = "reinforce"


class MixerSettings(PolicyGradientSettings):
    implementation = "minrisk.objectives.mixer:Mixer"
    needs_start = False  # its curriculum begins with MLE

    kind: Literal["mixer"] = "mixer"
    candidates: Literal["sample"] = "sample"
    start: NonNegativeInt = 10_000
    end: PositiveInt = 200_000

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end <= self.start:
            raise ValueError(f"`end` must come after `start` ({self.start}).")
        return self


class GroupSettings(SequenceSettings):
    normalize: Literal["tokens", "sentences"] = "sentences"

    @model_validator(mode="after")
    def _two_samples(self) -> Self:
        if self.samples < 2:
            raise ValueError("this objective compares samples, so it needs `samples` of 2 or more.")
        return self


class GrpoSettings(GroupSettings):
    implementation = "minrisk.objectives.grpo:Grpo"

    kind: Literal["grpo"] = "grpo"
    updates: Annotated[int, Field(ge=1, le=100)] = 1
    clip_ratio: Annotated[float, Field(gt=0, lt=1)] = 0.2


class RankingSettings(GroupSettings):
    rank: Literal["reward", "mbr"] = "reward"


class BestOfNSettings(RankingSettings):
    implementation = "minrisk.objectives.preference:BestOfN"

    kind: Literal["best-of-n"] = "best-of-n"
    normalize: Literal["tokens", "sentences"] = "tokens"


class PairSettings(RankingSettings):
    beta: PositiveFloat = 0.1


class DpoSettings(PairSettings):
    implementation = "minrisk.objectives.preference:Dpo"

    kind: Literal["dpo"] = "dpo"


class CpoSettings(PairSettings):
    implementation = "minrisk.objectives.preference:Cpo"

    kind: Literal["cpo"] = "cpo"


ObjectiveSettings = (
    MleSettings
    | MrtSettings
    | ReinforceSettings
    | MixerSettings
    | GrpoSettings
    | DpoSettings
    | CpoSettings
    | BestOfNSettings
)
OBJECTIVE_KINDS: dict[str, type[ObjectiveSettings]] = {
    kind.model_fields["kind"].default: kind for kind in get_args(ObjectiveSettings)
}
