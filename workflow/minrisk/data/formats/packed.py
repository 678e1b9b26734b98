"""Cells that hold a whole record, as pandas writes a hub dataset's `{'en': …, 'fr': …}`."""

import ast
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from minrisk.data.formats.headings import by_language
from minrisk.data.formats.rows import NotText, Row
from minrisk.data.lines import Pair, normalize


def _record(cell: str) -> dict[str, object]:
    for parse in (json.loads, ast.literal_eval) if cell.startswith("{") else ():
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),  # of escapes that Python does not know
        ):
            if isinstance(record := parse(cell), dict):
                return {str(key): value for key, value in record.items()}
    return {}


def _field(record: dict[str, object], key: str) -> str:
    value = record.get(key, ...)
    if value is None:
        return ""
    if isinstance(value, str) and value.encode(errors="ignore").decode() == value:
        return normalize(value)
    return NotText(f"its record holds no text for '{key}'")


def unpacked(rows: Iterator[Row], languages: Pair) -> Iterator[Row]:
    """If the first record names both languages, each of its fields becomes a column."""
    top = list(islice(rows, 2))
    cells = ((n, place, x) for n, row in enumerate(top) for place, x in enumerate(row.cells))
    records = ((n, place, list(_record(cell))) for n, place, cell in cells)
    found = next((x for x in records if by_language(x[2], languages)), None)
    if not found or (found[0] and by_language(top[0].cells, languages)):
        yield from chain(top, rows)
        return
    start, place, keys = found
    header = top[0].cells if start else [""] * len(top[0].cells)
    yield Row(top[0].place, [*header[:place], *keys, *header[place + 1 :]])
    for row in chain(top[start:], rows):
        record = _record(row.cell(place))
        fields = [_field(record, key) for key in keys]
        yield Row(row.place, [*map(row.cell, range(place)), *fields, *row.cells[place + 1 :]])
