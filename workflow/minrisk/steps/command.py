"""What the steps share: their common options, their log, and how they fail."""

import argparse
import json
import logging
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.config.datasets import TEST_PREFIX, split_label
from minrisk.config.yaml_text import parse_yaml
from minrisk.errors import UserError, describe
from minrisk.provenance import host_megabytes
from minrisk.storage import naming_full_disk, write_json

log = logging.getLogger("minrisk")


def _parsed(text: str) -> object:
    """The workflow writes JSON, whose values have their types already."""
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


def default_threads() -> int | None:
    """OMP_NUM_THREADS where it is set, else the cores that this process may use."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # it may be a list
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


def step_parser(description: str | None, settings: str | None) -> argparse.ArgumentParser:
    """`settings` says which part of a config the step takes, if any."""
    parser = argparse.ArgumentParser(description=description)
    if settings:
        text = f"{settings}, as YAML or JSON"
        parser.add_argument("--settings", type=_settings, default={}, help=text)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--allow-cpu", action="store_true", help="go on if the GPU cannot be used")
    parser.add_argument("--log", type=Path, help="a file that gets the messages too")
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
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False


def log_to_file(path: Path) -> None:
    logging.raiseExceptions = False  # on a full disk, the step's own write gives the message
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(_Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)


def _label(output: Path) -> str:
    """What a job's lines begin with: its output, where the folder test-news is `test news`."""
    *folders, name = output.parts[2:] or output.parts or (".",)
    if name.startswith(TEST_PREFIX) and folders[-1:] in (["tokenized"], ["binary"]):
        name = split_label(name)
    return "/".join([*folders, name])


def run_step(step: Callable[[argparse.Namespace], None], parser: argparse.ArgumentParser) -> None:
    arguments = parser.parse_args()
    log_to_terminal(_label(arguments.output))
    if os.environ.get("RANK", "0") != "0":  # under torchrun, the first process speaks for all
        log.setLevel(logging.ERROR)
    try:
        if arguments.log:
            log_to_file(arguments.log)
        started = time.monotonic()
        with naming_full_disk(arguments.output):
            step(arguments)
        if arguments.log and os.environ.get("RANK", "0") == "0":
            usage = {"seconds": round(time.monotonic() - started, 1), "host": host_megabytes()}
            write_json(paths.usage(arguments.log), usage)
    except (UserError, OSError) as error:
        log.error(describe(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        log.exception("minrisk: unexpected failure")
        sys.exit(1)
