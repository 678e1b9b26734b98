"""Tables as TSV, Markdown and LaTeX, in which a user's text stays text."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from tabulate import LATEX_ESCAPE_RULES, tabulate

Row = dict[str, Any]

# After a row's end, LaTeX would take a bracket or a star for an argument.
_LATEX = LATEX_ESCAPE_RULES | {"[": "{[}", "*": "{*}", "|": r"\textbar{}", "±": r"$\pm$"}


def markdown_text(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so names stay as they are."""
    special = r"[\\`*>\[\]#|&$~]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def latex_tabular(columns: str, head: list[str], body: list[list[str]]) -> str:
    """`head` holds whole lines, and `body` cells. Both are LaTeX already."""
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *head, r"\midrule"]
    return "\n".join([*lines, *map(latex_row, body), r"\bottomrule", r"\end{tabular}"])


def latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def latex_comments(comments: list[str]) -> list[str]:
    return [f"% {' '.join(x.split())}" for x in ["Needs \\usepackage{booktabs}.", *comments] if x]


def cell(value: object) -> str:
    return "" if value is None else f"{value:z.2f}" if isinstance(value, float) else str(value)


def as_tsv(rows: list[Row]) -> list[str]:
    """No cell needs quoting: each is a number, or starts with a letter and holds no tab."""
    lines = ["\t".join(map(cell, row.values())) for row in rows]
    return ["\t".join(rows[0]), *lines] if rows else []


class Table(NamedTuple):
    headings: list[str]
    cells: list[list[str]]
    numeric: list[bool]

    @staticmethod
    def of(rows: list[Row], headings: dict[str, str], words: Collection[str]) -> "Table":
        """The columns that have something to show. Those in `words` are set to the left."""
        keys = [key for key in headings if any(row.get(key) is not None for row in rows)]
        cells = [[cell(row.get(key)) for key in keys] for row in rows]
        return Table([headings[key] for key in keys], cells, [key not in words for key in keys])

    def markdown(self) -> str:
        if not self.cells:
            return ""
        headings, *cells = ([markdown_text(x) for x in row] for row in [self.headings, *self.cells])
        sides = ["right" if numeric else "left" for numeric in self.numeric]
        return tabulate(cells, headings, "pipe", disable_numparse=True, colalign=sides)

    def latex(self) -> str:
        headings, *cells = ([latex_text(x) for x in row] for row in [self.headings, *self.cells])
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        return latex_tabular(columns, [latex_row(headings)], cells)
