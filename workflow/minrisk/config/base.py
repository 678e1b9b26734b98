"""What all settings share: strict keys, layering, and errors that name the key's path."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from minrisk.errors import UserError, suggestion

Entry = dict[str, Any]  # settings as written, before they are checked

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.+-]*"

# What other toolkits call a setting, so that the error can name ours.
SYNONYMS = {
    "learning_rate": "lr",
    "batch_size": "batch_tokens",
    "max_steps": "steps",
    "vocab_size": "size",
    "src": "source",
    "tgt": "target",
    "dev": "valid",
}


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError("a name starts with a letter or digit, and holds only those and _ . + -")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, entry: Any) -> Any:
        if not isinstance(entry, Mapping):
            return entry
        for key in entry:
            if key not in cls.model_fields:
                synonyms = {old: new for old, new in SYNONYMS.items() if new in cls.model_fields}
                hint = suggestion(key, [*cls.model_fields, *synonyms])
                for old, new in synonyms.items():
                    hint = hint.replace(f"'{old}'", f"'{new}'").replace(f"{old}, ", "")
                raise PydanticCustomError("key", "unknown key. {hint}", {"key": key, "hint": hint})
        return entry

    def chosen(self, exclude: set[str] | None = None) -> Entry:
        """The settings that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=exclude)


S = TypeVar("S", bound=Settings)


def parse(kind: type[S], entry: object, path: str) -> S:
    """Check `entry`, which stands at the dotted `path` of the config."""
    try:
        return kind.model_validate(entry)
    except ValidationError as failure:
        error = failure.errors()[0]
    context = error.get("ctx", {})
    keys = [path, *(key for key in error["loc"] if key != "[key]"), context.get("key", "")]
    where = ".".join(str(key) for key in keys if key != "") or "config"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "literal_error" and (names := re.findall("'(.*?)'", context["expected"])):
        message = f"unknown value {error['input']!r}. {suggestion(error['input'], names)}"
    elif error["type"] == "missing":
        message = "this key is required."
    elif error["type"] in ("model_type", "dict_type"):
        message = f"expected a mapping of keys to values, not {error['input']!r}."
    elif error["type"] not in ("key", "value_error"):
        message = f"{message.replace('Input', 'the value')}, not {error['input']!r}."
    raise UserError(f"{where}: {message}")


def look_up(name: object, table: Mapping[str, Any], what: str, path: str) -> Any:
    if not isinstance(name, str | int) or str(name) not in table:
        raise UserError(f"{path}: unknown {what} {name!r}. {suggestion(name, table)}")
    return table[str(name)]


def overlay(*layers: Mapping[str, Any]) -> Entry:
    """Merge mappings, nested ones too. Later layers win."""
    merged: Entry = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = overlay(merged[key], value) if both else value
    return merged


def difference(entry: Mapping[str, Any], base: Mapping[str, Any]) -> Entry:
    """The parts of `entry` that differ from `base`."""
    changed: Entry = {}
    for key, value in entry.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            if inner := difference(value, base[key]):
                changed[key] = inner
        elif value != base.get(key):
            changed[key] = value
    return changed
