"""Excel workbooks."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from minrisk.config.base import look_up
from minrisk.config.corpora import Corpus
from minrisk.data.formats import table
from minrisk.data.formats.columns import TITLE_ROWS, Row, is_header
from minrisk.data.lines import Pair, normalize, opened
from minrisk.errors import UserError

# XML parsers raise a SyntaxError, and openpyxl a KeyError for a part that the zip lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, KeyError, ValueError)


def _cell(computed: Any, typed: Any) -> str:
    """A program that writes text starting with `=` makes it a formula that was never computed."""
    from openpyxl.utils.escape import unescape

    value = computed.value
    if value is None and typed.data_type == "f" and computed.data_type != "str":
        value = typed.value
    if computed.data_type == "e":
        return table.NotText(f"the cell {computed.coordinate} holds the error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        percent = computed.number_format.endswith("%")
        return f"{100 * value:.15g}%" if percent else f"{value:.15g}"
    if isinstance(value, datetime.datetime | datetime.time):
        text = str(value).removesuffix(" 00:00:00")
        return text if "ss" in computed.number_format else text.removesuffix(":00")
    return "" if value is None else normalize(unescape(str(value)))


def _rows(books: list[Any], name: str) -> Iterator[Row]:
    """All but the blank rows. `books` is the workbook with computed values, and with formulas."""
    sheets = [book[name] for book in books]
    for sheet in sheets:
        sheet.reset_dimensions()  # not every program records them rightly
    for number, (computed, typed) in enumerate(zip(*sheets, strict=True), 1):
        if any(cells := list(map(_cell, computed, typed))):
            while not cells[-1]:
                cells.pop()
            yield Row(f"row {number}", cells)


def _sheet(path: Path, books: list[Any], languages: Pair, corpus: Corpus) -> str:
    """The one that is named, or that holds anything, or whose header names the pair."""
    if corpus.sheet is not None:
        look_up(corpus.sheet, {x.title: x for x in books[0].worksheets}, "sheet", str(path))
        return corpus.sheet
    names = [sheet.title for sheet in books[0].worksheets if sheet.sheet_state == "visible"]
    tops = {name: list(islice(_rows(books, name), TITLE_ROWS)) for name in names}
    filled = [name for name in names if any(len(row.cells) > 1 for row in tops[name])]
    headed = [x for x in filled if any(is_header(row.cells, languages) for row in tops[x])]
    if not (fitting := headed or filled):
        raise UserError(f"{path}: no sheet has two columns.")
    if len(fitting) > 1:
        raise UserError(
            f"{path}: the sheets {', '.join(fitting)} could each be meant. Name one, as in "
            f'{{files: {path}, sheet: "{fitting[0]}"}}, or list one such corpus for each.'
        )
    return fitting[0]


def _pairs(path: Path, languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise UserError(f'{path}: XLSX needs: pip install "minrisk[tables]"') from None
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and extensions that it skips
    with opened(path) as stream:
        try:
            books = [load_workbook(stream, read_only=True, data_only=x) for x in (True, False)]
            rows = _rows(books, _sheet(path, books, languages, corpus))
            yield from table.pairs(path, rows, languages, corpus)
        except _DAMAGE as error:
            raise UserError(
                f"{path} is not a whole XLSX workbook, or has a password: {error}."
            ) from None


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    for path in files:
        yield from _pairs(path, languages, corpus)
