"""Settings of the search for translations."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from minrisk.config.base import Fraction, Settings
from minrisk.config.objectives import Samples
from minrisk.config.rewards import AnyReward, RewardSettings
from minrisk.errors import UserError

Beam = Annotated[int, Field(ge=1, le=1000)]
Precision = Literal["auto", "float32", "bfloat16"]


class Mbr(Settings):
    samples: Samples = 32
    epsilon: Fraction = 0.02
    reward: AnyReward = RewardSettings()


class Decoding(Settings):
    beam: Beam = 5
    length_penalty: Literal["power", "gnmt"] = "power"
    alpha: NonNegativeFloat = 1.0
    batch_tokens: PositiveInt = 2048
    precision: Precision | None = None  # by default, that of the weights
    mbr: Mbr | None = None
    rerank: AnyReward | None = None
    style: NonNegativeInt = 0
    split: bool | None = None  # by default, unless the model has learned to take such a line whole

    @field_validator("mbr", mode="before")
    @classmethod
    def _a_switch(cls, entry: object) -> object:
        return {} if entry is True else None if entry is False else entry

    @field_validator("rerank")
    @classmethod
    def _is_safe(cls, reward: RewardSettings | None) -> RewardSettings | None:
        return reward and reward.made_safe()

    @model_validator(mode="after")
    def _can_rerank(self) -> Self:
        if self.rerank and (self.mbr or self.beam == 1):
            raise ValueError("`rerank` chooses among the beam: it needs a `beam` over 1, no `mbr`.")
        if self.rerank and self.rerank.needs_references:
            raise ValueError("`rerank` needs a reward that reads no references.")
        return self

    def check_style(self, styles: int) -> None:
        """Against the number that the model has."""
        if self.style >= styles > 1:
            raise UserError(f"there is no style {self.style}: the model has 0 to {styles - 1}.")
        if self.style >= styles:
            raise UserError("the model has no styles. The objective `diversity` gives it some.")

    @property
    def reward(self) -> RewardSettings | None:
        """What chooses among the candidates, if their probability does not."""
        return self.mbr.reward if self.mbr else self.rerank
