"""Settings of a model that was trained elsewhere, and of how it is asked to translate."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, NonNegativeInt, field_validator

from minrisk.config.base import Name, Settings
from minrisk.errors import suggestion

SOURCE = "{source}"
_PLACEHOLDERS = ("source", "source_language", "target_language")
_BRACES = re.compile(r"\{(?:(\{\w+\})|(\w+))\}")  # {{text}}, or a {placeholder}


def filled(prompt: str, values: Mapping[str, str]) -> str:
    """Any other brace, as in a JSON example, is text already."""
    return _BRACES.sub(lambda found: found[1] or values[found[2]], prompt)


class NewLanguage(Settings):
    like: str  # a language that the model has. The new tag starts as a copy of its tag.
    pieces: NonNegativeInt = 1000  # the most to learn, beyond the characters that the model lacks
    text: Name | None = None  # the dataset that they are learned from, if not the run's own


class LanguageTokens(Settings):
    source: str | NewLanguage | None = None
    target: str | NewLanguage | None = None

    @field_validator("source", "target", mode="before")
    @classmethod
    def _a_mapping_is_a_new_language(cls, entry: object) -> object:
        return NewLanguage.model_validate(entry) if isinstance(entry, dict) else entry


def _checked_prompt(entry: Any) -> Any:
    if not isinstance(entry, str):
        return LanguageTokens.model_validate(entry)
    names = [name for escaped, name in _BRACES.findall(entry) if not escaped]
    for name in names:
        if name not in _PLACEHOLDERS:
            hint = suggestion(name, _PLACEHOLDERS)
            raise ValueError(
                f"unknown placeholder {{{name}}}. {hint} For the text itself, write {{{{{name}}}}}."
            )
    if names.count("source") > 1:
        raise ValueError(f"{SOURCE} may stand only once.")
    return entry


Prompt = Annotated[str | LanguageTokens, BeforeValidator(_checked_prompt)]


def new_languages(prompt: Prompt | None) -> dict[str, NewLanguage]:
    """By side."""
    sides = prompt if isinstance(prompt, LanguageTokens) else ()
    return {side: asked for side, asked in sides if isinstance(asked, NewLanguage)}


def _slug(name: str, *distinguishing: object) -> str:
    digest = hashlib.sha256(repr((name, *distinguishing)).encode()).hexdigest()[:6]
    return f"{re.sub('[^A-Za-z0-9_.+-]', '_', Path(name).name)[-40:]}-{digest}"


class Start(Settings):
    """What a run's `pretrained`, `revision` and `prompt` name."""

    pretrained: str
    revision: str | None = None
    prompt: Prompt | None = None

    @property
    def folder(self) -> Path | None:
        """None for a hub name."""
        path = Path(self.pretrained)
        path = Path.home().joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path
        return path if path.is_dir() else None

    @property
    def model_name(self) -> str:
        """The name of the folder that it is fetched into."""
        return _slug(self.pretrained, self.revision)

    @property
    def codec_name(self) -> str:
        """The name of its subwords with this prompt."""
        if self.prompt is None:
            return self.model_name
        return _slug(self.pretrained, self.model_dump_json())
