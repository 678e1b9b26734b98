"""From a table's rows to pairs, for every format with columns."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from minrisk.config.corpora import Corpus
from minrisk.data.formats import headings
from minrisk.data.formats.columns import SAMPLE_ROWS, Layout, Row, Sample
from minrisk.data.lines import Pair
from minrisk.errors import UserError


class NotText(str):
    """A cell that holds no sentence. Its value says what is wrong with it."""


def _text(path: Path, row: Row, place: int) -> str:
    cell = row.cells[place] if place < len(row.cells) else ""
    if isinstance(cell, NotText):
        raise UserError(f"{path}, {row.place}: {cell}.")
    return cell


def _check_width(path: Path, row: Row, layout: Layout, delimiter: str) -> None:
    name = {"\t": "tab", ",": "comma", ";": "semicolon"}.get(delimiter, f"'{delimiter}'")
    if len(row.cells) <= max(layout.columns):
        raise UserError(
            f"{path}, {row.place}: too few columns ({len(row.cells)}). Put a {name}, and no other "
            "sign, between a sentence and its translation."
        )
    if any(row.cells[layout.width :]):
        raise UserError(
            f"{path}, {row.place}: {len(row.cells)} columns, where {layout.width} are expected. "
            f"Remove the stray {name}, quote its cell, or name every column in `columns`."
        )


def pairs(
    path: Path, rows: Iterable[Row], languages: Pair, corpus: Corpus, delimiter: str | None = None
) -> Iterator[Pair]:
    """Where a `delimiter` parts the cells, a row of another width has a stray or missing one."""
    rows = iter(rows)
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        return
    top = Sample(path, sample, languages, corpus)
    if delimiter and max(len(row.cells) for row in sample) < 2:
        _check_width(path, sample[0], Layout((0, 1), False, 2), delimiter)
    layout = top.layout()
    header = [cell.casefold() for cell in top.first if cell] if layout.header else None
    first_layout = layout
    may_recur = not top.named and corpus.header is not False
    for row in chain(top.rows[layout.header :], rows):
        if may_recur and max(map(len, row.cells)) <= headings.LONGEST_HEADING:
            # Files that were joined end to end each bring their header, in their own order.
            if [cell.casefold() for cell in row.cells if cell] == header:
                layout = first_layout
                continue
            named = headings.may_name_both(row.cells, languages)
            if named and (columns := top.by_language(row.cells)):
                layout = Layout(columns, True, len(row.cells))
                continue
        if delimiter:
            _check_width(path, row, layout, delimiter)
        yield _text(path, row, layout.columns[0]), _text(path, row, layout.columns[1])
