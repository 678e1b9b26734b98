"""Settings of a run: how it is trained, decoded and compared with a paper."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from minrisk.config.base import Entry, Fraction, Name, Settings
from minrisk.config.decoding import Beam, Decoding, Precision
from minrisk.config.metrics import Selection, rewards_among
from minrisk.config.models import Dropouts, ModelSettings
from minrisk.config.objectives import ObjectiveSettings
from minrisk.config.rewards import RewardSettings
from minrisk.config.starts import Prompt

PaperScale = Literal["pieces", "words", "spaces", "sacrebleu"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

# Settings that say how a job runs, not what it trains. Changing one keeps models and checkpoints.
OPERATIONAL = {"save_every", "gpus", "nodes", "shard", "chunk_tokens", "compile", "recompute"}
# Of each pair, one is set. A layer of settings that gives one clears the other.
ALTERNATIVES = (("steps", "epochs"), ("batch_tokens", "batch_sentences"))


class Paper(Settings):
    scale: PaperScale = "sacrebleu"
    bleu: NonNegativeFloat | None = None


def _as_rates(entry: Any) -> Any:
    return {"dropout": entry} if type(entry) in (int, float) else entry


class Training(Settings):
    """All that the training loop needs. A fine-tuning run's model is that of its start."""

    model: Annotated[ModelSettings, Field(discriminator="kind")] | None = None
    objective: Annotated[ObjectiveSettings, Field(discriminator="kind")]
    dropout: Annotated[Dropouts | None, BeforeValidator(_as_rates)] = None
    lora: Annotated[int, Field(ge=1, le=1024)] | None = None

    steps: NonNegativeInt | None = 2000
    epochs: PositiveInt | None = None
    batch_tokens: PositiveInt | None = 2048
    batch_sentences: PositiveInt | None = None
    accumulate: PositiveInt = 1
    sort_batches: PositiveInt = 100
    max_length: PositiveInt = 250
    both_directions: bool = False

    optimizer: Literal["adam", "muon", "sgd"] = "adam"
    lr: PositiveFloat = 1e-3
    betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = None
    schedule: Literal["linear", "inverse-sqrt", "constant"] = "linear"
    warmup: NonNegativeInt = 300

    select: Selection = "bleu"
    validate_every: PositiveInt | None = None
    valid_beam: Beam = 1
    valid_sentences: PositiveInt | None = None
    patience: PositiveInt | None = None
    average: Annotated[int, Field(ge=2)] | None = None
    guard: bool = True
    guard_points: NonNegativeFloat = 3.0  # how far a metric that was not trained on may fall

    precision: Precision = "auto"
    chunk_tokens: PositiveInt | None = None
    compile: bool = False
    save_every: PositiveInt = 200
    recompute: bool | None = None  # by default, for a large model
    gpus: PositiveInt = 1  # on each node
    nodes: PositiveInt = 1
    shard: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for first, second in ALTERNATIVES:
            if (getattr(self, first) is None) == (getattr(self, second) is None):
                raise ValueError(f"give either `{first}` or `{second}`.")
        if self.select == "reward" and not self.objective.rewarded_by:
            raise ValueError("`select: reward` needs an objective with a reward.")
        if self.model is not None and (self.steps == 0 or self.lora):
            key = "`lora`" if self.lora else "`steps: 0`"
            raise ValueError(f"{key} needs a trained start: give `init` or `pretrained`.")
        if self.processes > 1 and not self.objective.is_parallel and not self.shard:
            raise ValueError(
                f"`{self.objective.kind}` trains in one process, so give `gpus: 1`. With "
                "`shard: true`, the others only hold shares of its model."
            )
        if self.average and self.patience:
            raise ValueError("`average` needs the run's last validations, so remove `patience`.")
        return self

    @property
    def processes(self) -> int:
        return self.gpus * self.nodes

    def recomputes(self, is_large: bool) -> bool:
        return is_large if self.recompute is None else self.recompute

    def validation_interval(self, steps: int, steps_per_epoch: float) -> int:
        """By default an epoch for a run in epochs, else a fifth of the run."""
        by_epoch = self.epochs and math.ceil(steps_per_epoch)
        return self.validate_every or by_epoch or min(max(math.ceil(steps / 5), 10), 2000)

    def trained_settings(self) -> Entry:
        """The settings that decide what is trained."""
        return self.model_dump(mode="json", include=Training.model_fields.keys() - OPERATIONAL)


class Run(Training):
    dataset: Name | None = None
    init: Name | None = None
    pretrained: Annotated[str, Field(min_length=1)] | None = None
    revision: str | None = None
    prompt: Prompt | None = None
    reuse: Name | None = None
    match_compute: Name | None = None
    seed: Seed | None = None  # its only one, whatever a study's `seeds`
    decode: Decoding = Decoding()
    paper: Paper | None = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.init and self.pretrained:
            raise ValueError("give `init` or `pretrained`, not both.")
        if self.revision and not self.pretrained:
            raise ValueError("`revision` pins the model that `pretrained` names, so it needs one.")
        if self.match_compute and self.average and not self.objective.has_known_cost:
            raise ValueError(
                "`average` needs to know the last steps, and `match_compute` does not."
            )
        if self.decode.reward and self.decode.reward.is_normalized:
            raise ValueError("a reward's `normalize` is for training. Remove it from `decode`.")
        return self

    @property
    def rewards(self) -> list[RewardSettings]:
        """Those that its training job computes."""
        return rewards_among([self.objective.rewarded_by, self.select])

    @property
    def teacher(self) -> str | None:
        return self.objective.teacher if self.objective.kind == "distil" else None

    @property
    def is_finetuning(self) -> bool:
        return self.model is None
