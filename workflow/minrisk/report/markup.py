"""Tables as TSV, Markdown and LaTeX, in which a user's text stays text."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from tabulate import LATEX_ESCAPE_RULES, tabulate

Row = dict[str, Any]

# After a row's end, LaTeX would take a bracket or a star for an argument.
_LATEX = LATEX_ESCAPE_RULES | {"[": "{[}", "*": "{*}", "|": r"\textbar{}", "±": r"$\pm$"}
_WHOLE_PART = re.compile(r"\(?[+-]?\d+(?=$|[.e )])")
_DEVIATION = re.compile(r"(?<=± )\d+")
_LATEX_DEVIATION = re.compile(r"(?<=\\pm\$ )\d+")
DECIMAL = "r@{}l"  # two columns of LaTeX that meet at the decimal point, with no package


def markdown_text(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so names stay as they are."""
    special = r"[\\`*>\[\]#|&$~]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def at_point(text: str) -> tuple[str, str]:
    """A cell that starts with a number, cut where that number's decimal point is or would be."""
    whole = _WHOLE_PART.match(text)
    return (whole[0], text[whole.end() :]) if whole else ("", text)


def latex_decimals(column: list[str]) -> list[str]:
    """Each cell as the two of a DECIMAL column. Deviations are padded to align as well."""
    digits = max((len(x) for text in column for x in _DEVIATION.findall(text)), default=0)

    def padded(deviation: re.Match[str]) -> str:
        zeros = "0" * (digits - len(deviation[0]))
        return rf"\phantom{{{zeros}}}{deviation[0]}" if zeros else deviation[0]

    return [
        f"{f'${whole}$' if whole else ''}&{_LATEX_DEVIATION.sub(padded, latex_text(rest))}"
        for whole, rest in map(at_point, column)
    ]


def latex_heading(text: str, columns: int) -> str:
    return rf"\multicolumn{{{columns}}}{{c}}{{{latex_text(text)}}}"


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

    def column(self, place: int) -> list[str]:
        return [row[place] for row in self.cells]

    def fraction_width(self, place: int) -> int:
        """The most characters from the decimal point on, in a column of decimals. Otherwise 0."""
        parts = [at_point(text) for text in self.column(place) if text]
        are_numbers = self.numeric[place] and all(whole for whole, _ in parts)
        return max((len(rest) for _, rest in parts), default=0) if are_numbers else 0

    def markdown(self) -> str:
        if not self.cells:
            return ""
        headings, *cells = ([markdown_text(x) for x in row] for row in [self.headings, *self.cells])
        sides = ["right" if numeric else "left" for numeric in self.numeric]
        return tabulate(cells, headings, "pipe", disable_numparse=True, colalign=sides)

    def latex(self) -> str:
        kinds, headings, columns = "", [], []
        for place, heading in enumerate(self.headings):
            if self.fraction_width(place):
                kinds += DECIMAL
                headings.append(latex_heading(heading, 2))
                columns.append(latex_decimals(self.column(place)))
            else:
                kinds += "r" if self.numeric[place] else "l"
                headings.append(latex_text(heading))
                columns.append(list(map(latex_text, self.column(place))))
        body = [list(row) for row in zip(*columns, strict=True)]
        return latex_tabular(kinds, [latex_row(headings)], body)
