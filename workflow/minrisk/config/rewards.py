"""Settings of a reward, and the register of the built-in ones."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from minrisk.config.base import Entry, Name, Settings
from minrisk.errors import suggestion

# Each name's class, which is imported only when it is used.
REWARDS = {
    "gleu": "minrisk.metrics.ngram_rewards:Gleu",
    "bleu": "minrisk.metrics.ngram_rewards:SentenceBleu",
    "chrf": "minrisk.metrics.ngram_rewards:Chrf",
    "constant": "minrisk.metrics.base:Constant",
    "length": "minrisk.metrics.constraint_rewards:Length",
    "keeps": "minrisk.metrics.constraint_rewards:Keeps",
    "terms": "minrisk.metrics.constraint_rewards:Terms",
    "sum": "minrisk.metrics.sum_reward:Sum",
}
# The keys that one reward alone takes, and whether it must have them.
_OWN_KEYS = {"ratio": ("length", False), "glossary": ("terms", True), "parts": ("sum", True)}
USER_FUNCTION = r"\w[\w.]*:\w+"


def spell_out(entry: Any) -> Any:
    """A bare name stands for `{name: NAME}`."""
    return {"name": entry} if isinstance(entry, str) else entry


class RewardSettings(Settings):
    name: str = "gleu"
    unit: Literal["ids", "words"] | None = None
    order: Annotated[int, Field(ge=1, le=12)] | None = None
    smoothing: Literal[1, 2, 4] = 2
    end_token: bool = True
    scale: PositiveFloat = 1.0
    args: Entry = {}
    ratio: PositiveFloat = 1.0
    glossary: str | None = None
    parts: dict[Name, "AnyReward"] = {}
    weight: float = 1.0  # as a part of a sum

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in REWARDS and not re.fullmatch(USER_FUNCTION, name):
            hint = suggestion(name, REWARDS)
            raise ValueError(f"unknown reward '{name}'. {hint} Name your own as module:function.")
        return name

    @model_validator(mode="after")
    def _has_its_own_keys(self) -> Self:
        given = self.chosen()
        for key, (owner, required) in _OWN_KEYS.items():
            if key in given and self.name != owner:
                raise ValueError(f"`{key}` goes only with the reward `{owner}`.")
            if key not in given and self.name == owner and required:
                raise ValueError(f"the reward `{owner}` needs `{key}`.")
        if self.args and not self.is_users:
            raise ValueError("`args` goes only with a function of your own, module:function.")
        return self

    @property
    def is_users(self) -> bool:
        return self.name not in REWARDS

    @property
    def reads_files(self) -> bool:
        """Whether it rests on a user's code or glossary."""
        return (
            self.is_users or bool(self.glossary) or any(x.reads_files for x in self.parts.values())
        )


AnyReward = Annotated[RewardSettings, BeforeValidator(spell_out)]
RewardSettings.model_rebuild()
