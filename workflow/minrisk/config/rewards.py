"""Settings of a reward, and the register of the built-in ones."""

import os
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from minrisk.config import paths
from minrisk.config.base import Entry, Name, Settings
from minrisk.config.starts import Start
from minrisk.errors import suggestion

# Each name's class, which is imported only when it is used.
REWARDS = {
    "gleu": "minrisk.metrics.ngram_rewards:Gleu",
    "bleu": "minrisk.metrics.ngram_rewards:SentenceBleu",
    "chrf": "minrisk.metrics.ngram_rewards:Chrf",
    "corpus": "minrisk.metrics.corpus_rewards:CorpusBleu",  # until a study's `primary` says more
    "corpus-bleu": "minrisk.metrics.corpus_rewards:CorpusBleu",
    "corpus-chrf": "minrisk.metrics.corpus_rewards:CorpusChrf",
    "constant": "minrisk.metrics.base:Constant",
    "length": "minrisk.metrics.constraint_rewards:Length",
    "keeps": "minrisk.metrics.constraint_rewards:Keeps",
    "terms": "minrisk.metrics.constraint_rewards:Terms",
    "similarity": "minrisk.metrics.similarity:Similarity",
    "comet": "minrisk.metrics.comet:Comet",
    "round-trip": "minrisk.shipping.round_trip:RoundTrip",
    "sum": "minrisk.metrics.sum_reward:Sum",
}
CORPUS_REWARDS = {"corpus": "bleu", "corpus-bleu": "bleu", "corpus-chrf": "chrf"}  # their metrics
NGRAM_REWARDS = ("gleu", "bleu", "chrf", *CORPUS_REWARDS)
CONSTRAINTS = ("length", "keeps", "terms")
# The keys that only some rewards take.
_OWNERS = {
    "ratio": ("length",),
    "glossary": ("terms",),
    "parts": ("sum",),
    "model": ("similarity", "comet", "round-trip"),
    "references": ("similarity", "comet"),
    "safe": ("similarity", *CONSTRAINTS),
    "python": ("comet",),
    "run": ("round-trip",),
}
_REQUIRED = {"terms": "glossary", "sum": "parts"}
# By reward, and whether it reads references.
_DEFAULT_MODELS = {
    ("similarity", False): "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ("similarity", True): "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ("comet", False): "Unbabel/wmt22-cometkiwi-da",
    ("comet", True): "Unbabel/wmt22-comet-da",
}
REVERSE_SEED = 1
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
    model: Annotated[str, Field(min_length=1)] | None = None
    references: bool | None = None
    safe: bool | None = None
    python: str | None = None
    run: Name | None = None
    parts: dict[Name, "AnyReward"] = {}
    weight: float = 1.0  # as a part of a sum
    normalize: bool = (
        False  # as a part of a sum, within each group. A sum's holds for all its parts.
    )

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
        for key, owners in _OWNERS.items():
            if key in given and self.name not in owners:
                raise ValueError(f"`{key}` goes only with the reward `{'` or `'.join(owners)}`.")
        if self.name in _REQUIRED and _REQUIRED[self.name] not in given:
            raise ValueError(f"the reward `{self.name}` needs `{_REQUIRED[self.name]}`.")
        if self.name == "round-trip" and bool(self.run) == bool(self.model):
            raise ValueError(
                "the reward `round-trip` needs a model that translates back: give either its "
                "`run`, or its folder as `model`."
            )
        if self.name in CORPUS_REWARDS and self.unit == "ids":
            raise ValueError(f"the reward `{self.name}` counts text, as its metric does.")
        if self.args and not self.is_users:
            raise ValueError("`args` goes only with a function of your own, module:function.")
        return self

    def leaves(self) -> Iterator["RewardSettings"]:
        """Itself, or all that it sums."""
        for part in self.parts.values():
            yield from part.leaves()
        if not self.parts:
            yield self

    def made_safe(self) -> Self:
        """With `safe` on for each constraint that does not say otherwise."""
        changes: Entry = {"parts": {name: x.made_safe() for name, x in self.parts.items()}}
        if self.name in CONSTRAINTS and self.safe is None:
            changes["safe"] = True
        return self.model_copy(update=changes)

    def unnormalized(self) -> Self:
        parts = {name: x.unnormalized() for name, x in self.parts.items()}
        return self.model_copy(update={"parts": parts, "normalize": False})

    def following(self, primary: str) -> Self:
        """With each `corpus` in it as the slope of this metric: of chrF, or else of BLEU."""
        changes: Entry = {"parts": {name: x.following(primary) for name, x in self.parts.items()}}
        if self.name == "corpus":
            changes["name"] = "corpus-chrf" if primary.startswith("chrf") else "corpus-bleu"
        return self.model_copy(update=changes)

    @property
    def is_users(self) -> bool:
        return self.name not in REWARDS

    @property
    def is_normalized(self) -> bool:
        """Whether what a sample earns in training depends on its source's other samples."""
        return self.normalize or any(part.is_normalized for part in self.parts.values())

    @property
    def is_safe(self) -> bool:
        """Whether it gives nothing to a line that does not look like a translation."""
        return self.name == "similarity" if self.safe is None else self.safe

    @property
    def reads_files(self) -> bool:
        """Whether it rests on a user's code or glossary."""
        return any(x.is_users or x.glossary for x in self.leaves())

    @property
    def needs_references(self) -> bool:
        """A user's function says so itself, by its parameters."""
        if self.parts:
            return any(x.needs_references for x in self.leaves())
        if self.references is not None:
            return self.references
        if self.name == "comet":
            return not re.search(r"kiwi|[-_]qe\b", self.model or "", re.IGNORECASE)
        return self.name in NGRAM_REWARDS

    @property
    def goes_beyond_bleu(self) -> bool:
        """Whether it may ask for something that validation BLEU would not show."""
        return bool({x.name for x in self.leaves()} - {*NGRAM_REWARDS, "constant"})

    @property
    def scoring_model(self) -> Start | None:
        """The model of `similarity` or `comet`, which the pipeline fetches."""
        default = _DEFAULT_MODELS.get((self.name, self.needs_references))
        return Start(pretrained=self.model or default) if default else None

    @property
    def reverse_model(self) -> str:
        """The folder of the model of `round-trip`. All of a study's seeds share it."""
        if self.run:
            return f"{paths.run_folder(self.run, REVERSE_SEED)}/model"
        return os.path.expanduser(str(self.model))  # noqa: PTH111


AnyReward = Annotated[RewardSettings, BeforeValidator(spell_out)]
RewardSettings.model_rebuild()
