"""A run that gives lists of values stands for a grid of runs, one for each combination.

Lists under `decode` train nothing: they make a grid of searches, which each model tries itself.
"""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from minrisk.config.base import Entry, overlay
from minrisk.errors import UserError

MAX_GRID = 256
# The winner is chosen by comparing validations, so these must be the same all over the grid.
FIXED = (
    *("dataset", "init", "pretrained", "revision", "prompt", "match_compute", "paper"),
    *("select", "valid_beam", "valid_sentences"),
)

Axes = dict[tuple[str, ...], list[Any]]  # each list, by the keys that lead to it


class Point(NamedTuple):
    values: Entry  # by dotted key
    entry: Entry


def _axes(entry: Entry, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    for key, value in entry.items():
        if key == "args":  # a user's function may take lists
            continue
        if isinstance(value, dict):
            yield from _axes(value, (*keys, str(key)))
        elif isinstance(value, list) and (key != "betas" or any(type(x) is list for x in value)):
            yield (*keys, str(key)), value


def _nested(keys: tuple[str, ...], value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def lists_in(entry: Entry) -> Entry:
    """The entry without the keys that have one value."""
    return overlay(*(_nested(keys, values) for keys, values in _axes(entry)))


def _label(key: str, value: object) -> str:
    """Named by its values, a point keeps its trained model when the grid gains another."""
    plain = re.sub(r"[^A-Za-z0-9_.+-]+", "_", str(value)).strip("_")[:24]
    if plain != str(value):
        plain += "-" + hashlib.sha256(str(value).encode()).hexdigest()[:6]
    return f".{key}-{plain}"


def _points(name: str, entry: Entry, axes: Axes) -> dict[str, Point]:
    for keys, values in axes.items():
        if keys[0] in FIXED or not values:
            cause = "this key takes one value, not a list" if values else "the list is empty"
            raise UserError(f"runs.{name}.{'.'.join(keys)}: {cause}.")
    if (size := math.prod(map(len, axes.values()))) > MAX_GRID:
        raise UserError(
            f"runs.{name}: its lists make a grid of {size} runs, and the limit is {MAX_GRID}. "
            "Sweep fewer settings at a time."
        )
    points = {}
    for chosen in itertools.product(*axes.values()):
        label, point = name, entry
        for keys, value in zip(axes, chosen, strict=True):
            label += _label(keys[-1], value)
            point = overlay(point, _nested(keys, value))
        points[label] = Point(dict(zip(map(".".join, axes), chosen, strict=True)), point)
    return points


def grid(name: str, entry: Entry) -> dict[str, Point]:
    """The run's points by their names, or nothing if it gives no list outside `decode`."""
    axes = {keys: values for keys, values in sorted(_axes(entry)) if keys[0] != "decode"}
    return _points(name, entry, axes) if axes else {}


def decoding_grid(name: str, decode: Any) -> list[Any]:
    """The settings that a run's `decode` stands for: itself, if it holds no list."""
    if isinstance(decode, list):
        raise UserError(f"runs.{name}.decode: give the list for a key, as in {{alpha: [1, 2]}}.")
    entry = {"decode": decode}
    return [point.entry["decode"] for point in _points(name, entry, dict(_axes(entry))).values()]
