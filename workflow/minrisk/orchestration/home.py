"""Finds the workflow's files, and reads the config outside Snakemake as Snakemake does."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from minrisk.config.base import Entry, overlay
from minrisk.data.lines import read_raw_lines
from minrisk.errors import UserError

_PACKAGE = Path(__file__).parents[1]

# The folder of the Snakefile: inside an installed package, or the root of a checkout.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
LOCAL_CONFIG = Path("config.yaml")


class _Loader(yaml.SafeLoader):
    """YAML would silently keep the last of two equal keys."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


def _fault(error: yaml.MarkedYAMLError, lines: list[str]) -> str:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(lines[number : number + 1])
    advice = "Indent with spaces, not tabs." if "\t" in line else ""
    advice = "Write a path with / between its folders." if "\\" in line else advice
    return f"line {number + 1}: not valid YAML: {error.problem}. {advice}".rstrip()


def read_config(path: Path) -> Entry:
    lines = list(read_raw_lines(path))
    for number, line in enumerate(lines, 1):
        if re.match(" *\xa0|[^#]*:\xa0", line):
            raise UserError(f"{path}, line {number}: a no-break space. Type a plain one.")
    try:
        content = yaml.load("".join(f"{line}\n" for line in lines), _Loader)
    except yaml.MarkedYAMLError as error:
        raise UserError(f"{path}, {_fault(error, lines)}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold a mapping, with keys such as `datasets` and `runs`.")
    return content


def layered_config(given: Iterable[Path] = ()) -> Entry:
    """The shipped config, then the working folder's, then those given."""
    local = [LOCAL_CONFIG] if LOCAL_CONFIG.exists() else []
    return overlay(*map(read_config, [HOME / "config.yaml", *local, *given]))


def workflow_config(workflow: Any) -> Entry:
    """The config of a Snakemake run. Its own reader names no line, and lets a repeated key pass."""
    given = workflow.config_settings
    return overlay(layered_config(map(Path, given.configfiles)), given.config)
