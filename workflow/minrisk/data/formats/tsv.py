"""Columns with tabs between them, either as they stand or quoted as a spreadsheet saves them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from minrisk.config.corpora import Corpus
from minrisk.config.languages import base_language, language_names
from minrisk.data.lines import MAX_LINE_BYTES, Pair, normalize, read_raw_lines
from minrisk.errors import UserError

SAMPLE_ROWS = 200
TITLE_ROWS = 10
ROLE_HEADINGS = (
    {"source", "src", "original", "input", "sentence"},
    {"target", "tgt", "trg", "translation", "output", "reference"},
)
_NUMBER = re.compile(r"[-+#]?[\d.,]+")


class Row(NamedTuple):
    line: int  # its first
    cells: list[str]
    raw: str


class Layout(NamedTuple):
    columns: tuple[int, int]  # the source's and the target's
    header: bool
    width: int


def _rows(path: Path, quoted: bool) -> Iterator[Row]:
    """All but the blank rows."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in read_raw_lines(path):
            taken.append(line)
            yield line + "\n"

    csv.field_size_limit(MAX_LINE_BYTES)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    number = 1
    try:
        for cells in csv.reader(lines(), delimiter="\t", quoting=quoting, strict=True):
            if any(map(str.strip, cells)):
                yield Row(number, cells, "\n".join(taken))
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise csv.Error(f"{path}, line {number}: its quotation marks do not pair up") from error


def _is_quoted(path: Path) -> bool:
    """Whether quotation marks delimit cells. If they may be the sentences' own, they are kept."""
    escaped = bare = spans_lines = False
    widths = set()
    try:
        for row in _rows(path, quoted=True):
            widths.add(len(row.cells))
            for cell in row.cells if '"' in row.raw else ():
                if "\n" in cell and "\t" in cell:  # an open quotation swallowed whole rows
                    return False
                delimited = '"{}"'.format(cell.replace('"', '""')) in row.raw
                spans_lines |= "\n" in cell
                escaped |= delimited and any(sign in cell for sign in '"\t\n')
                bare |= '"' in cell and not delimited
    except csv.Error:
        return False
    return not (spans_lines and len(widths) > 1) and (escaped or not bare)


def _naming(cells: list[str], code: str) -> list[int]:
    """The columns whose heading is like `de`, `de-DE`, `German`, `Deutsch` or `text_de`."""
    if exact := [n for n, cell in enumerate(cells) if cell.casefold() == code.casefold()]:
        return exact
    base, names = base_language(code), language_names(code)
    headings = ([*re.findall(r"[^\s_()-]+", cell.casefold()), cell.casefold()] for cell in cells)
    return [
        place
        for place, words in enumerate(headings)
        if len(words) <= 3 and any(x in names or base_language(x) == base for x in words)
    ]


def _headed(cells: list[str], languages: Pair) -> tuple[int, int] | None:
    """The two columns, if this row is a header."""
    words = [set(re.split(r"[\s_-]+", cell.casefold())) - {"text"} for cell in cells]
    by_role = [[n for n, x in enumerate(words) if x and x <= role] for role in ROLE_HEADINGS]
    for source, target in ([_naming(cells, code) for code in languages], by_role):
        if len(source) == len(target) == 1 and source != target:
            return source[0], target[0]
    return None


def _below_title(path: Path, rows: list[Row], languages: Pair) -> list[Row]:
    """A sheet may have a title above its header. Rows there that could be pairs are never lost."""
    for place, row in enumerate(rows[:TITLE_ROWS]):
        if _headed(list(map(normalize, row.cells)), languages):
            if any(sum(map(bool, map(normalize, above.cells))) > 1 for above in rows[:place]):
                raise UserError(
                    f"{path}, line {row.line}: this looks like a header, but rows stand above it. "
                    "Remove them, or if it is a pair, set `header: false`."
                )
            return rows[place:]
    return rows


def _layout(path: Path, sample: list[list[str]], languages: Pair, corpus: Corpus) -> Layout:
    width = Counter(map(len, sample)).most_common(1)[0][0]
    headed = None if corpus.header is False else _headed(sample[0], languages)
    numeric = [
        place
        for place in range(width if width > 2 and len(sample) > 1 else 0)
        if all(_NUMBER.fullmatch(row[place]) for row in sample[1:] if any(row[place : place + 1]))
    ]
    titled = any(not _NUMBER.fullmatch(x) for n, x in enumerate(sample[0]) if n in numeric and x)
    header = bool(headed or titled) if corpus.header is None else corpus.header
    width = max(len(sample[0]) if header else width, len(corpus.columns))
    if corpus.columns:
        source, target = map(corpus.columns.index, languages)
        return Layout((source, target), header, width)
    if headed:
        return Layout(headed, header, width)
    if f".{languages[1]}.{languages[0]}." in f".{re.sub('[-_]', '.', path.name)}.":
        raise UserError(
            f"{path}: its name puts {languages[1]} first, but the source is {languages[0]}. Say "
            f"what the columns hold: {{files: {path}, columns: [{languages[1]}, {languages[0]}]}}."
        )
    texts = [place for place in range(width) if place not in numeric]
    return Layout((texts[0], texts[1]) if len(texts) > 1 else (0, 1), header, width)


def _pairs(path: Path, languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    rows = _rows(path, _is_quoted(path) if corpus.quoted is None else corpus.quoted)
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        return
    if corpus.header is not False:
        sample = _below_title(path, sample, languages)
    layout = _layout(path, [list(map(normalize, row.cells)) for row in sample], languages, corpus)
    for line, cells, _ in chain(sample[layout.header :], rows):
        if len(cells) <= max(layout.columns):
            raise UserError(
                f"{path}, line {line}: too few columns ({len(cells)}). Put a tab, not a comma, a "
                "semicolon or spaces, between a sentence and its translation."
            )
        if any(map(str.strip, cells[layout.width :])):
            raise UserError(
                f"{path}, line {line}: {len(cells)} columns, where {layout.width} are expected. "
                "Remove the stray tab, or name every column in `columns`."
            )
        yield normalize(cells[layout.columns[0]]), normalize(cells[layout.columns[1]])


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    try:
        for path in files:
            yield from _pairs(path, languages, corpus)
    except csv.Error as error:
        raise UserError(f"{error}. Mend them, or remove `quoted: true`.") from None
