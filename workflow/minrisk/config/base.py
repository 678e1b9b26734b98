"""What all settings share: strict keys, layering, and errors that name the key's path."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from minrisk.config.yaml_text import shipped_config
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
_SWITCHES = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError("a name starts with a letter or digit, and holds only those and _ . + -")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


def _choices(annotation: Any) -> set[Any]:
    """The types and the literal values that a setting takes."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _choices(arguments[0])
    if origin in (Union, UnionType):
        return set().union(*map(_choices, arguments))
    if origin is list and _choices(arguments[0]) <= {int, float}:
        return {list} | _choices(arguments[0])
    return set(arguments) if origin is Literal else {origin or annotation}


@cache
def _choices_of(kind: type[BaseModel], key: str) -> set[Any]:
    return _choices(kind.model_fields[key].annotation)


def _as_meant(key: str, value: Any, choices: set[Any]) -> Any:
    """`none` lifts a limit, `1e4` is a whole number, and `true` is no number at all."""
    if isinstance(value, list) and list in choices:
        return [_as_meant(key, item, choices - {list}) for item in value]
    if isinstance(value, bool) and choices & {int, float} and bool not in choices:
        context = {"key": key, "value": str(value).lower()}
        raise PydanticCustomError("key", "expected a number, not {value}.", context)
    if str in choices or not isinstance(value, str | float) or value in choices:
        return value
    word = str(value).lower()
    if NoneType in choices and word in ("none", "null", "~"):
        return None
    if word in _SWITCHES and not choices & {int, float}:
        return _SWITCHES[word] if bool in choices or NoneType in choices else value
    with suppress(ValueError):
        if int in choices and float not in choices and ("e" in word or isinstance(value, float)):
            return int(float(value)) if float(value).is_integer() else value
    return value


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_meant(cls, entry: Any) -> Any:
        if not isinstance(entry, Mapping):
            return entry
        for key in entry:
            if key not in cls.model_fields:
                synonyms = {old: new for old, new in SYNONYMS.items() if new in cls.model_fields}
                hint = suggestion(key, [*cls.model_fields, *synonyms])
                for old, new in synonyms.items():
                    hint = hint.replace(f"'{old}'", f"'{new}'").replace(f"{old}, ", "")
                raise PydanticCustomError("key", "unknown key. {hint}", {"key": key, "hint": hint})
        return {key: _as_meant(key, value, _choices_of(cls, key)) for key, value in entry.items()}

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
        sections = (shipped_config()[x] for x in ("datasets", "runs", "studies", "downloads"))
        shipped = next((x for x in sections if 2 * len(x.keys() & table.keys()) > len(x)), ())
        raise UserError(f"{path}: unknown {what} {name!r}. {suggestion(name, table, shipped)}")
    return table[str(name)]


def overlay(*layers: Mapping[str, Any]) -> Entry:
    """Merge mappings, nested ones too. Later layers win."""
    merged: Entry = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = overlay(merged[key], value) if both else value
    return merged
