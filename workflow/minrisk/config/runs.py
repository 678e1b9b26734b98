"""Settings of a run: how it is trained, decoded and compared with a paper."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from minrisk.config.base import Entry, Fraction, Name, Settings
from minrisk.config.decoding import Beam, Decoding
from minrisk.config.models import ModelSettings
from minrisk.config.objectives import ObjectiveSettings

PaperScale = Literal["pieces", "words", "spaces", "sacrebleu"]
Precision = Literal["auto", "float32", "bfloat16"]

# Settings that say how a job runs, not what it trains. Changing one keeps models and checkpoints.
OPERATIONAL = {"save_every", "gpus", "chunk_tokens", "compile"}
# Of each pair, one is set. A layer of settings that gives one clears the other.
ALTERNATIVES = (("steps", "epochs"), ("batch_tokens", "batch_sentences"))


class Paper(Settings):
    scale: PaperScale = "sacrebleu"
    bleu: NonNegativeFloat | None = None


class Training(Settings):
    """All that the training loop needs. A fine-tuning run's model is that of its start."""

    model: Annotated[ModelSettings, Field(discriminator="kind")] | None = None
    objective: Annotated[ObjectiveSettings, Field(discriminator="kind")]

    steps: PositiveInt | None = 2000
    epochs: PositiveInt | None = None
    batch_tokens: PositiveInt | None = 2048
    batch_sentences: PositiveInt | None = None
    accumulate: PositiveInt = 1
    sort_batches: PositiveInt = 100
    max_length: PositiveInt = 250
    both_directions: bool = False

    optimizer: Literal["adam", "sgd"] = "adam"
    lr: PositiveFloat = 1e-3
    betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = None
    schedule: Literal["linear", "inverse-sqrt", "constant"] = "linear"
    warmup: NonNegativeInt = 300

    select: Literal["bleu", "loss", "reward"] = "bleu"
    validate_every: PositiveInt | None = None
    valid_beam: Beam = 1
    valid_sentences: PositiveInt | None = None
    patience: PositiveInt | None = None
    average: Annotated[int, Field(ge=2)] | None = None

    precision: Precision = "auto"
    chunk_tokens: PositiveInt | None = None
    compile: bool = False
    save_every: PositiveInt = 200
    gpus: PositiveInt = 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for first, second in ALTERNATIVES:
            if (getattr(self, first) is None) == (getattr(self, second) is None):
                raise ValueError(f"give either `{first}` or `{second}`.")
        if self.select == "reward" and self.objective.kind == "mle":
            raise ValueError("`select: reward` needs an objective with a reward.")
        if self.average and self.patience:
            raise ValueError("`average` needs the run's last validations, so remove `patience`.")
        return self

    def essence(self) -> Entry:
        """The settings that decide what is trained."""
        return self.model_dump(mode="json", include=Training.model_fields.keys() - OPERATIONAL)


class Run(Training):
    dataset: Name | None = None
    init: Name | None = None
    reuse: Name | None = None
    match_compute: Name | None = None
    decode: Decoding = Decoding()
    paper: Paper | None = None
