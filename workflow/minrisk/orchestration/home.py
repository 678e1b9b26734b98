"""Finds the workflow's files, and reads the config outside Snakemake as Snakemake does."""

from collections.abc import Iterable
from pathlib import Path

import yaml

from minrisk.config.base import Entry, overlay
from minrisk.errors import UserError

_PACKAGE = Path(__file__).parents[1]

# The folder of the Snakefile: inside an installed package, or the root of a checkout.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
LOCAL_CONFIG = Path("config.yaml")


def read_config(path: Path) -> Entry:
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold a mapping, with keys such as `datasets` and `runs`.")
    return content


def layered_config(given: Iterable[Path] = ()) -> Entry:
    """The shipped config, then the working folder's, then those given."""
    local = [LOCAL_CONFIG] if LOCAL_CONFIG.exists() else []
    return overlay(*map(read_config, [HOME / "config.yaml", *local, *given]))
