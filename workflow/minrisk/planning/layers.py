"""Lays a user's config over the shipped one, and tells them where they reuse a shipped name."""

import logging
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from minrisk.config.base import Entry, overlay

log = logging.getLogger(__name__)

# An entry that has all the keys of one of these sets could stand alone.
_WHOLE = {
    "datasets": [{"source", "target", "train"}, {"source", "target", "tests"}, {"like"}],
    "runs": [{"dataset"}, {"init"}, {"like"}, {"reuse"}],
    "studies": [{"runs"}],
    "downloads": [{"url"}, {"pip"}],
}
# What other entries count on, when they name one of these.
_ESSENTIALS = {"datasets": ("source", "target", "like"), "runs": ("dataset", "init", "like")}


@cache
def _first_names() -> frozenset[str]:
    """The entries that version 1 shipped, as SECTION.NAME."""
    return frozenset(Path(__file__).with_name("first_names.txt").read_text("utf-8").split())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(inner)
    elif isinstance(value, str):
        yield value.partition("/")[0]  # a test set is DATASET/TEST


def _leave_out(shipped: Entry, name: str) -> None:
    """Removes the shipped entries that rest on a name which now means something else."""
    for section in ("datasets", "runs", "studies"):
        for other in [x for x, entry in shipped[section].items() if name in _strings(entry)]:
            if shipped[section].pop(other, None) is not None and section != "studies":
                _leave_out(shipped, other)


def _whole_entries(own: Entry, shipped: Entry) -> Iterator[tuple[str, str, Entry]]:
    """Those under a shipped name. What is wrong in other ways is left for the checks to name."""
    for section, forms in _WHOLE.items():
        entries = own.get(section)
        for name, entry in entries.items() if isinstance(entries, Mapping) else ():
            whole = isinstance(entry, dict) and any(form <= entry.keys() for form in forms)
            if whole and shipped[section].get(name, entry) != entry:
                yield section, name, entry


def lay_over(shipped: Entry, own: Entry) -> Entry:
    """Entries merge key by key. But a name that a later release took stays the user's own."""
    base = {key: dict(value) if key in _WHOLE else value for key, value in shipped.items()}
    for section, name, entry in _whole_entries(own, shipped):
        path, theirs = f"{section}.{name}", shipped[section][name]
        if path not in _first_names():
            log.warning("%s: minrisk ships one of this name too, and yours replaces it.", path)
            base[section].pop(name, None)
            if any(entry.get(key) != theirs.get(key) for key in _ESSENTIALS.get(section, ())):
                _leave_out(base, name)
        elif section != "downloads":  # another address for a shipped file
            taken = [f"`{key}`" for key in theirs if overlay(theirs, entry)[key] != entry.get(key)]
            log.warning(
                "%s: minrisk ships one of this name, and yours is laid over it%s. For one of "
                "your own, choose another name.",
                path,
                f", so it takes the shipped {', '.join(taken)}" if taken else "",
            )
    return overlay(base, own)
