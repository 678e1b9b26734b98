"""Reads the layers of a config, and lays a user's over the shipped one."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from minrisk.config.base import Entry, overlay
from minrisk.config.yaml_text import HOME, parse_yaml, shipped_config, shipped_file
from minrisk.data.lines import read_raw_lines
from minrisk.errors import UserError

log = logging.getLogger(__name__)

LOCAL_CONFIG, SHIPPED_CONFIG = Path("config.yaml"), HOME / "config.yaml"
# An entry that has all the keys of one of these sets could stand alone.
_WHOLE = {
    "datasets": [{"source", "target", "train"}, {"source", "target", "tests"}, {"like"}],
    "runs": [{"dataset"}, {"init"}, {"like"}, {"reuse"}],
    "studies": [{"runs"}],
    "downloads": [{"url"}, {"pip"}],
}
# What other entries count on, when they name one of these.
_ESSENTIALS = {"datasets": ("source", "target", "like"), "runs": ("dataset", "init", "like")}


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


def lay_over_shipped(own: Entry) -> Entry:
    """Entries merge key by key. But one in a study's own file gives way to a whole new one."""
    shipped = deepcopy(shipped_config())
    base = {key: dict(value) if key in _WHOLE else value for key, value in shipped.items()}
    for section, name, entry in _whole_entries(own, shipped):
        path, theirs = f"{section}.{name}", shipped[section][name]
        if name not in shipped_file(SHIPPED_CONFIG)[section]:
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


def read_config(path: Path) -> Entry:
    content = parse_yaml("".join(f"{line}\n" for line in read_raw_lines(path)), path)
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold a mapping, with keys such as `datasets` and `runs`.")
    sections = [key for key, value in shipped_config().items() if isinstance(value, dict)]
    emptied = [key for key in sections if content.get(key) is None]  # its entries are comments
    return {key: value for key, value in content.items() if key not in emptied}


def own_config(given: Iterable[Path] = (), last: Mapping[str, Any] | None = None) -> Entry:
    """The working folder's config, then those given, then `last`."""
    files = [LOCAL_CONFIG, *given] if LOCAL_CONFIG.exists() else given
    own = (file for file in files if file.resolve() != SHIPPED_CONFIG.resolve())
    return overlay(*map(read_config, own), last or {})


def layered_config(given: Iterable[Path] = (), last: Mapping[str, Any] | None = None) -> Entry:
    return lay_over_shipped(own_config(given, last))
