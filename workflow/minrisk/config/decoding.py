"""Settings of the search for translations."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from minrisk.config.base import Fraction, Settings
from minrisk.config.objectives import Samples
from minrisk.config.rewards import AnyReward, RewardSettings

Beam = Annotated[int, Field(ge=1, le=1000)]


class Mbr(Settings):
    samples: Samples = 32
    epsilon: Fraction = 0.02
    reward: AnyReward = RewardSettings()


class Decoding(Settings):
    beam: Beam = 5
    length_penalty: Literal["power", "gnmt"] = "power"
    alpha: NonNegativeFloat = 1.0
    batch_tokens: PositiveInt = 2048
    mbr: Mbr | None = None

    @field_validator("mbr", mode="before")
    @classmethod
    def _a_switch(cls, entry: object) -> object:
        return {} if entry is True else None if entry is False else entry
