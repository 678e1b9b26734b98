"""Settings of the objectives. Each names its class, and `ObjectiveSettings` registers it."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from minrisk.config.base import Entry, Fraction, Name, Settings
from minrisk.config.rewards import USER_FUNCTION, AnyReward, RewardSettings

Samples = Annotated[int, Field(ge=1, le=1000)]


class LikelihoodSettings(Settings):
    """What every objective has, since each can be mixed with MLE."""

    implementation: ClassVar[str]
    # Whether its state is the same in every process of a job, so that one can save it for all.
    is_parallel: ClassVar[bool] = True

    label_smoothing: Fraction = 0.1
    dropout: bool = True
    normalize: Literal["tokens", "sentences"] = "tokens"

    @property
    def needs_start(self) -> bool:
        """Whether it can learn only from a trained model."""
        return True

    @property
    def use_of_references(self) -> str | None:
        """What in it needs references, as an error names that."""
        return None

    @property
    def reads_targets(self) -> bool:
        """Whether the model itself is fed the references, and not only a reward."""
        return self.use_of_references is not None

    @property
    def reads_rejected(self) -> bool:
        """Whether it learns from the corpus's own rejected translations."""
        return False

    @property
    def rewarded_by(self) -> RewardSettings | None:
        """The reward that scores its translations, if one does."""
        return None

    @property
    def keeps_start(self) -> bool:
        """Whether it may run the model as that was before the run."""
        is_said = getattr(self, "kl", None) or getattr(self, "self_training", None)
        return bool(is_said) or isinstance(self, DpoSettings | UserObjectiveSettings)

    @property
    def has_known_cost(self) -> bool:
        """Whether a step's operations follow from its batch alone."""
        return False

    def class_name(self) -> str:
        return self.implementation


class MleSettings(LikelihoodSettings):
    implementation = "minrisk.objectives.mle:Mle"

    kind: Literal["mle"] = "mle"
    rdrop: NonNegativeFloat = 0.0
    simcut: NonNegativeFloat = 0.0
    cutoff: Fraction = 0.0
    self_training: Annotated[int, Field(ge=1, le=1000)] | None = None  # the start's beam

    @model_validator(mode="after")
    def _one_second_pass(self) -> Self:
        if sum(map(bool, (self.rdrop, self.simcut, self.self_training))) > 1:
            raise ValueError("give only one of `rdrop`, `simcut` and `self_training`.")
        if self.cutoff and not self.has_two_passes:
            raise ValueError("`cutoff` acts on the second pass of `simcut` or `rdrop`. Give one.")
        return self

    @property
    def has_two_passes(self) -> bool:
        return bool(self.rdrop or self.simcut)

    @property
    def needs_start(self) -> bool:
        return bool(self.self_training)

    @property
    def use_of_references(self) -> str | None:
        return None if self.self_training else "MLE"

    @property
    def has_known_cost(self) -> bool:
        return not self.self_training

    def class_name(self) -> str:
        if self.self_training:
            return "minrisk.objectives.self_training:SelfTraining"
        two_passes = "minrisk.objectives.consistency:Consistency"
        return two_passes if self.has_two_passes else self.implementation


class SamplingSettings(LikelihoodSettings):
    """Of an objective that learns from the model's own translations."""

    dropout: bool = False
    samples: Samples = 5
    candidates: Literal["sample", "beam"] = "sample"
    temperature: PositiveFloat = 1.0
    top_k: PositiveInt | None = None
    epsilon: Fraction = 0.0
    mle_weight: Fraction = 0.0
    kl: NonNegativeFloat = 0.0
    length_ratio: NonNegativeFloat = 1.5
    length_margin: PositiveInt = 5


class SequenceSettings(SamplingSettings):
    reward: AnyReward = RewardSettings()

    @field_validator("reward")
    @classmethod
    def _is_safe(cls, reward: RewardSettings) -> RewardSettings:
        return reward.made_safe()

    @model_validator(mode="after")
    def _has_groups_to_normalize(self) -> Self:
        if self.reward.normalize and not self.reward.parts:
            raise ValueError("a reward's `normalize` goes only with a `sum`, or with its parts.")
        if self.reward.is_normalized and (obstacle := self.ungrouped_rewards):
            raise ValueError(
                f"a reward's `normalize` needs a group of samples, and cannot go with {obstacle}."
            )
        return self

    @property
    def ungrouped_rewards(self) -> str | None:
        """What in it rewards text outside a group of samples, as an error names that."""
        return "`samples: 1`" if self.samples == 1 else None

    @property
    def rewarded_by(self) -> RewardSettings | None:
        return self.reward

    @property
    def reads_targets(self) -> bool:
        return bool(self.mle_weight or getattr(self, "add_reference", False))

    @property
    def use_of_references(self) -> str | None:
        for key in ("mle_weight", "add_reference"):
            if getattr(self, key, None):
                return f"`{key}`"
        needy = [x.name for x in self.reward.leaves() if x.needs_references]
        by_consensus = getattr(self, "rank", None) == "mbr"  # the samples stand in for them
        return f"the reward {needy[0]}" if needy and not by_consensus else None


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

    @property
    def ungrouped_rewards(self) -> str | None:
        if self.baseline in ("samples", "greedy"):
            return f"`baseline: {self.baseline}`"
        return "`shaping`" if self.shaping else super().ungrouped_rewards


class ReinforceSettings(PolicyGradientSettings):
    implementation = "minrisk.objectives.reinforce:Reinforce"

    kind: Literal["reinforce"] = "reinforce"


class MixerSettings(PolicyGradientSettings):
    implementation = "minrisk.objectives.mixer:Mixer"

    kind: Literal["mixer"] = "mixer"
    candidates: Literal["sample"] = "sample"
    start: NonNegativeInt = 10_000
    end: PositiveInt = 200_000
    shape: Literal["linear", "early", "late", "cosine", "stairs"] = "linear"

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end <= self.start:
            raise ValueError(f"`end` must come after `start` ({self.start}).")
        return self

    @property
    def needs_start(self) -> bool:
        """Its curriculum begins with MLE."""
        return False

    @property
    def reads_targets(self) -> bool:
        return True

    @property
    def use_of_references(self) -> str:
        return "MIXER"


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

    @property
    def ungrouped_rewards(self) -> str | None:
        return "`rank: mbr`" if self.rank == "mbr" else None


class BestOfNSettings(RankingSettings):
    implementation = "minrisk.objectives.preference:BestOfN"

    kind: Literal["best-of-n"] = "best-of-n"
    normalize: Literal["tokens", "sentences"] = "tokens"


class PairSettings(RankingSettings):
    beta: PositiveFloat = 0.1
    given: bool = False  # the pairs are the corpus's, and nothing is sampled or rewarded

    @property
    def reads_rejected(self) -> bool:
        return self.given

    @property
    def reads_targets(self) -> bool:
        return self.given or super().reads_targets

    @property
    def rewarded_by(self) -> RewardSettings | None:
        return None if self.given else self.reward


class DpoSettings(PairSettings):
    implementation = "minrisk.objectives.preference:Dpo"

    kind: Literal["dpo"] = "dpo"


class CpoSettings(PairSettings):
    implementation = "minrisk.objectives.preference:Cpo"

    kind: Literal["cpo"] = "cpo"


class SacSettings(SequenceSettings):
    implementation = "minrisk.objectives.sac:SoftActorCritic"
    is_parallel = False

    kind: Literal["sac"] = "sac"
    samples: Samples = 1
    mle_weight: Fraction = 0.1
    actor_weight: PositiveFloat = 0.01
    alpha: PositiveFloat = 0.01
    discount: Annotated[float, Field(ge=0, le=1)] = 0.99
    length_cost: NonNegativeFloat = 1e-4
    replay: PositiveInt = 1000  # batches
    critic_layers: PositiveInt = 1
    critic_width: Annotated[int, Field(gt=0, multiple_of=4)] = 128
    critic_lr: PositiveFloat = 3e-4
    critic_steps: NonNegativeInt | None = None  # by default, half the run
    target_rate: Annotated[float, Field(gt=0, le=1)] = 0.005

    @property
    def reads_targets(self) -> bool:
        return True

    @property
    def use_of_references(self) -> str:
        return "soft actor-critic"

    @property
    def ungrouped_rewards(self) -> str:
        return "soft actor-critic"


class DiversitySettings(SamplingSettings):
    implementation = "minrisk.objectives.diversity:Diversity"

    kind: Literal["diversity"] = "diversity"
    samples: Samples = 1
    mle_weight: Fraction = 0.1
    actor_weight: PositiveFloat = 1.0
    alpha: NonNegativeFloat = 0.01
    styles: Annotated[int, Field(ge=1, le=64)] = 4
    style_lr: PositiveFloat = 3e-3

    @property
    def use_of_references(self) -> str | None:
        return "`mle_weight`" if self.mle_weight else None


class DistilSettings(SamplingSettings):
    implementation = "minrisk.objectives.distil:OnPolicyDistillation"

    kind: Literal["distil"] = "distil"
    teacher: Name | None = None  # a preset may leave it to its runs
    on_policy: bool | None = None  # the registry decides, by whether they share a vocabulary
    samples: Samples = 1
    forward_kl: Annotated[float, Field(ge=0, le=1)] = 0.0  # the share of KL(teacher, student)

    @property
    def is_sequence_level(self) -> bool:
        return self.on_policy is False

    @property
    def needs_start(self) -> bool:
        return bool(self.on_policy)

    @property
    def use_of_references(self) -> str | None:
        return "`mle_weight`" if self.mle_weight else None

    @property
    def reads_targets(self) -> bool:
        return self.is_sequence_level or super().reads_targets

    @property
    def has_known_cost(self) -> bool:
        return self.is_sequence_level

    def class_name(self) -> str:
        """The sequence-level kind is MLE, on a corpus that the teacher wrote."""
        return MleSettings.implementation if self.is_sequence_level else self.implementation

    def sequence_level(self) -> "DistilSettings":
        """Without the settings of sampling, and with MLE's dropout unless it gives its own."""
        kept = self.model_dump(include={"teacher", "label_smoothing", "normalize"})
        dropout = self.dropout or "dropout" not in self.model_fields_set
        return DistilSettings(**kept, on_policy=False, dropout=dropout)


class UserObjectiveSettings(SequenceSettings):
    implementation = "minrisk.objectives.user_objective:UserObjective"

    kind: Literal["own"] = "own"
    normalize: Literal["tokens", "sentences"] = "sentences"
    loss: Annotated[str, Field(pattern=f"^{USER_FUNCTION}$")]  # what the config gives as `name`
    args: Entry = {}


ObjectiveSettings = (
    MleSettings
    | MrtSettings
    | ReinforceSettings
    | MixerSettings
    | GrpoSettings
    | DpoSettings
    | CpoSettings
    | BestOfNSettings
    | SacSettings
    | DiversitySettings
    | DistilSettings
    | UserObjectiveSettings
)
OBJECTIVE_KINDS: dict[str, type[ObjectiveSettings]] = {
    kind.model_fields["kind"].default: kind for kind in get_args(ObjectiveSettings)
}
