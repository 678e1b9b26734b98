"""A table's rows, in any format, and the limits on their size."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from minrisk.errors import UserError

SAMPLE_ROWS = 200
HUGE_ROW = 100_000  # characters
FEW_HUGE_ROWS = 10


class NotText(str):
    """A cell that holds no sentence. Its value says what is wrong with it."""


class Row(NamedTuple):
    place: str  # such as "line 3"
    cells: list[str]  # normalised

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""

    def check_width(self, path: Path, least: int, most: int, delimiter: str) -> None:
        if len(self.cells) >= least and not any(self.cells[most:]):
            return
        name = {"\t": "tab", ",": "comma", ";": "semicolon"}.get(delimiter, f"'{delimiter}'")
        if len(self.cells) < least:
            raise UserError(
                f"{path}, {self.place}: too few columns ({len(self.cells)}). Put a {name}, and no "
                "other sign, between a sentence and its translation."
            )
        raise UserError(
            f"{path}, {self.place}: {len(self.cells)} columns, where {most} are expected. "
            f"Remove the stray {name}, quote its cell, or name every column in `columns`."
        )


def shown(cells: list[str]) -> str:
    return " | ".join(cell if len(cell) <= 60 else f"{cell[:57]}..." for cell in cells)


def too_large(place: object) -> UserError:
    return UserError(
        f"{place}: its rows hold over {HUGE_ROW:,} characters each. Give one sentence a row, and "
        "leave out columns of whole documents."
    )


def bounded(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """Cleaning drops a stray huge row. Where one row in a hundred is huge, the file is refused."""
    huge = 0
    for number, row in enumerate(rows):
        huge += sum(map(len, row.cells)) > HUGE_ROW
        if huge > FEW_HUGE_ROWS + number // 100:
            raise too_large(f"{path}, up to {row.place}")
        yield row
