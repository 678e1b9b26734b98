"""Reads YAML 1.2, and keeps every name as it was typed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from minrisk.errors import UserError

_PACKAGE = Path(__file__).parents[1]
# The folder of the Snakefile: inside an installed package, or the root of a checkout.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

MAX_DEPTH, MAX_VALUES = 50, 200_000
# Their values are names or paths, so `init: 1.10` is not the run 1.1.
TEXT_KEYS = frozenset(
    """like init reuse dataset run runs baseline name model objective pretrained source target train
    valid tests prefix files downloads references parts columns sheet mirror sha256 note revision
    match_compute glossary prompt python""".split()
)
SWITCHES = ("references", "source_only")  # each is true or false in some places, else a path
_TAG = "tag:yaml.org,2002:"


def _stays_text(node: ScalarNode, keys: tuple[str, ...]) -> bool:
    kind = str(node.tag).removeprefix(_TAG)
    if kind in ("timestamp", "value"):  # YAML 1.1's, which the library still knows
        return True
    if kind not in ("int", "float", "bool") or not keys or "args" in keys[2:]:
        return False
    if kind == "bool" and keys[-1] in SWITCHES:
        return False
    return keys[-1] in TEXT_KEYS or keys[-1] in SWITCHES or keys[-2:-1] == ("controls",)


def _fault(problem: str, node: Node) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _as_text(node: Node) -> ScalarNode:
    return ScalarNode(f"{_TAG}str", node.value, node.start_mark, node.end_mark)


class _Copier:
    """Copies a document with its aliases written out, and its keys and names as text."""

    def __init__(self) -> None:
        self.values = 0

    def copy(self, node: Node, keys: tuple[str, ...] = (), above: tuple[Node, ...] = ()) -> Node:
        self.values += 1
        if any(node is outer for outer in above):
            raise _fault(f"the anchor &{node.anchor} refers to itself", node)
        if len(above) > MAX_DEPTH:
            raise _fault(f"it is nested over {MAX_DEPTH} deep", node)
        if self.values > MAX_VALUES:
            raise _fault(f"it holds over {MAX_VALUES:,} values", node)
        if isinstance(node, ScalarNode):
            return _as_text(node) if _stays_text(node, keys) else node
        if isinstance(node, SequenceNode):
            items = [self.copy(item, keys, (*above, node)) for item in node.value]
            return SequenceNode(node.tag, items, node.start_mark, node.end_mark)
        pairs: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise _fault("a key must be a name, not a list or a mapping", key)
            if key.value in pairs:
                raise _fault(f"the key '{key.value}' is given twice; keep one", key)
            merges = str(key.tag) == f"{_TAG}merge"
            inner = self.copy(value, keys if merges else (*keys, key.value), (*above, node))
            pairs[key.value] = key if merges else _as_text(key), inner
        return MappingNode(node.tag, list(pairs.values()), node.start_mark, node.end_mark)


def _located(error: MarkedYAMLError, lines: list[str]) -> str:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(lines[number : number + 1])
    advice = "Indent with spaces, not tabs." if "\t" in line else ""
    advice = "Write a path with / between its folders." if "\\" in line else advice
    problem = error.problem if "found another document" not in str(error) else "a second document"
    return f"line {number + 1}: not valid YAML: {problem}. {advice}".rstrip()


def parse_yaml(text: str, name: object) -> Any:
    """`name` is what errors call the text."""
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if re.match(" *\xa0|[^#]*:\xa0", line):
            raise UserError(f"{name}, line {number}: a no-break space. Type a plain one.")
    reader = YAML(typ="safe", pure=True)
    try:
        document = reader.compose(text)
        return document and reader.constructor.construct_document(_Copier().copy(document))
    except MarkedYAMLError as error:
        raise UserError(f"{name}, {_located(error, lines)}") from None
    except RecursionError:
        raise UserError(f"{name} is not valid YAML: it is nested over {MAX_DEPTH} deep.") from None
    except (YAMLError, ValueError, KeyError, AssertionError) as error:  # as for `!!bool maybe`
        raise UserError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None


@cache
def shipped_file(path: Path) -> dict[str, Any]:
    """Not to be changed in place."""
    return dict(parse_yaml(path.read_text(encoding="utf-8"), path.name))


def shipped_config() -> dict[str, Any]:
    """The entries of config.yaml and of each study's own file. No two files share a name."""
    config: dict[str, Any] = {}
    for path in [HOME / "config.yaml", *sorted(HOME.glob("workflow/studies/*.yaml"))]:
        for key, x in shipped_file(path).items():
            config[key] = config.get(key, {}) | x if isinstance(x, dict) else x
    return config
