"""Finds the workflow's files, and reads the layers of its config."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from minrisk.config.base import Entry, overlay
from minrisk.config.yaml_text import HOME as HOME
from minrisk.config.yaml_text import parse_yaml, shipped_config
from minrisk.data.lines import read_raw_lines
from minrisk.errors import UserError
from minrisk.planning.layers import lay_over

LOCAL_CONFIG = Path("config.yaml")


def read_config(path: Path) -> Entry:
    content = parse_yaml("".join(f"{line}\n" for line in read_raw_lines(path)), path)
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold a mapping, with keys such as `datasets` and `runs`.")
    sections = [key for key, value in shipped_config().items() if isinstance(value, dict)]
    emptied = [key for key in sections if content.get(key) is None]  # its entries are comments
    return {key: value for key, value in content.items() if key not in emptied}


def layered_config(given: Iterable[Path] = (), last: Mapping[str, Any] | None = None) -> Entry:
    """The shipped config, then the working folder's, then those given, then `last`."""
    files = [LOCAL_CONFIG, *given] if LOCAL_CONFIG.exists() else given
    own = (file for file in files if file.resolve() != (HOME / "config.yaml").resolve())
    return lay_over(deepcopy(shipped_config()), overlay(*map(read_config, own), last or {}))


def workflow_config(workflow: Any) -> Entry:
    """The config of a Snakemake run. Its own reader is of YAML 1.1, and names no line."""
    given = workflow.config_settings
    return layered_config(map(Path, given.configfiles), given.config)
