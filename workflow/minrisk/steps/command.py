"""What the steps share: their options, which are their request's fields, and their log."""

import argparse
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any, get_origin

from minrisk.config.base import Entry, Settings
from minrisk.config.yaml_text import parse_yaml
from minrisk.errors import UserError

log = logging.getLogger("minrisk")

_SET_BY_THE_PLANNER = (
    *("reads", "results", "trial", "key_in_store"),
    *("for_pretrained", "is_pretrained", "with_raw", "raw_text"),
)


def _parsed(text: str) -> object:
    """JSON's values have their types already."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return parse_yaml(text, "the text")


def _settings(text: str) -> Entry:
    try:
        entry = _parsed(text)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not isinstance(entry, dict):
        raise argparse.ArgumentTypeError("expected a mapping, such as '{key: value}'")
    return entry


def default_threads() -> int:
    """OMP_NUM_THREADS where it is set, else the cores that this process may use."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # it may be a list
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def step_parser(description: str | None, request: type[Settings]) -> argparse.ArgumentParser:
    """An option that is not given is left out of what it parses."""
    parser = argparse.ArgumentParser(description=description, argument_default=argparse.SUPPRESS)
    parser.add_argument("--job", type=Path, help="a folder of the store, in place of all others")
    for name, field in request.model_fields.items():
        kind: dict[str, Any] = {}
        if name in ("settings", "for_text", "decode"):
            kind = {"type": _settings, "metavar": "YAML"}
        elif field.annotation is bool:
            kind = {"action": "store_true"}
        elif get_origin(field.annotation) is list:
            kind = {"nargs": "*"}
        if name not in _SET_BY_THE_PLANNER:
            parser.add_argument(f"--{name.replace('_', '-')}", help=field.description, **kind)
    return parser


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        if record.levelno >= logging.ERROR:
            return record.message
        if record.levelno == logging.WARNING:
            record.message = f"WARNING: {record.message}"
        return super().formatMessage(record)


def log_to_terminal(label: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(label)s: %(message)s", defaults={"label": label}))
    handler.setLevel(logging.INFO)
    log.handlers = [handler]
    log.setLevel(logging.DEBUG)
    log.propagate = False


def log_to_file(path: Path) -> None:
    logging.raiseExceptions = False  # on a full disk, the step's own write gives the message
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(_Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
