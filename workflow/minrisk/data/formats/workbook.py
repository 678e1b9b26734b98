"""Excel workbooks."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from minrisk.config.base import look_up
from minrisk.config.corpora import Corpus
from minrisk.data.archives import scan
from minrisk.data.formats import table
from minrisk.data.formats.columns import TITLE_ROWS
from minrisk.data.formats.headings import by_language, by_role
from minrisk.data.formats.number_formats import formatted
from minrisk.data.formats.rows import NotText, Row
from minrisk.data.lines import Pair, normalize, opened
from minrisk.data.notices import warn_once
from minrisk.errors import UserError


class _Unshown(str):
    """A value whose number format is not known."""


# XML parsers raise a SyntaxError, and openpyxl a KeyError for a part that the zip lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, KeyError, ValueError)
UNSHOWN = _Unshown("0")  # a number, so that its column is still seen to hold numbers


def _cell(computed: Any, typed: Any) -> str:
    """A program that writes text starting with `=` makes it a formula that was never computed."""
    from openpyxl.utils.escape import unescape

    value = computed.value
    if value is None and typed.data_type == "f" and computed.data_type != "str":
        value = typed.value
    if computed.data_type == "e":
        return NotText(f"the cell {computed.coordinate} holds the error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float | datetime.date | datetime.time | datetime.timedelta):
        text = formatted(value, computed.number_format)
        return UNSHOWN if text is None else normalize(text)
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
    headed = [x for x in filled if any(by_language(y, languages) or by_role(y) for _, y in tops[x])]
    if not (fitting := headed or filled):
        raise UserError(f"{path}: no sheet has two columns.")
    if len(fitting) > 1:
        raise UserError(
            f"{path}: the sheets {', '.join(fitting)} could each be meant. Name one, as in "
            f'{{files: {path}, sheet: "{fitting[0]}"}}, or list one such corpus for each.'
        )
    return fitting[0]


def _check_size(path: Path, stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream) as zipped:
        for name in zipped.namelist():
            if name.endswith(".xml"):
                with zipped.open(name) as part:
                    scan(part, path, lambda block: b"<" not in block)


def _shown_only(path: Path, pairs: Iterator[Pair]) -> Iterator[Pair]:
    """A row that is left out stays as an empty pair, so that a test set keeps its lines."""
    left_out = 0
    for pair in pairs:
        unshown = any(cell is UNSHOWN for cell in pair)
        left_out += unshown
        yield ("", "") if unshown else pair
    if left_out:
        warn_once(
            f"{path}: left out, as a cell's number format is not known: {left_out:,} of its rows. "
            "To keep them, save the sheet as CSV."
        )


def _pairs(path: Path, languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise UserError(f'{path}: XLSX needs: pip install "minrisk[tables]"') from None
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and extensions that it skips
    with opened(path) as stream:
        try:
            _check_size(path, stream)
            books = [load_workbook(stream, read_only=True, data_only=x) for x in (True, False)]
            rows = _rows(books, _sheet(path, books, languages, corpus))
            yield from _shown_only(path, table.pairs(path, rows, languages, corpus))
        except _DAMAGE as error:
            raise UserError(
                f"{path} is not a whole XLSX workbook, or has a password: {error}."
            ) from None


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    for path in files:
        yield from _pairs(path, languages, corpus)
