"""Settings of a model that was trained elsewhere, and of how it is asked to translate."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from minrisk.config.base import Settings
from minrisk.errors import suggestion

SOURCE = "{source}"
_PLACEHOLDERS = ("source", "source_language", "target_language")


class LanguageTokens(Settings):
    source: str | None = None
    target: str | None = None


def _checked_prompt(entry: Any) -> Any:
    if not isinstance(entry, str):
        return LanguageTokens.model_validate(entry)
    for name in re.findall(r"\{(\w+)\}", entry):
        if name not in _PLACEHOLDERS:
            raise ValueError(f"unknown placeholder {{{name}}}. {suggestion(name, _PLACEHOLDERS)}")
    if entry.count(SOURCE) > 1:
        raise ValueError(f"{SOURCE} may stand only once.")
    return entry


Prompt = Annotated[str | LanguageTokens, BeforeValidator(_checked_prompt)]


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
