"""TSV and CSV, either as they stand or quoted as a spreadsheet saves them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from minrisk.config.corpora import Corpus
from minrisk.data.formats import table
from minrisk.data.formats.rows import SAMPLE_ROWS, Row, bounded, shown
from minrisk.data.lines import MAX_LINE_BYTES, Pair, normalize, read_raw_lines
from minrisk.errors import UserError

DELIMITERS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=(.)"?')  # a first line that tells Excel the delimiter


def _records(path: Path, delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str], str]]:
    """The first line's number, the cells and the raw text of each row that is not blank."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in read_raw_lines(path):
            taken.append(line)
            yield line + "\n"

    csv.field_size_limit(MAX_LINE_BYTES)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    spaced = delimiter not in " \t"  # people type a space after a comma
    reader = csv.reader(
        lines(), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=spaced
    )
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not (
                number == 1 and _DECLARATION.fullmatch(taken[0])
            ):
                yield number, cells, "\n".join(taken)
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise csv.Error(f"{path}, line {number}: its quotation marks do not pair up") from error


def _rows(path: Path, delimiter: str, quoted: bool) -> Iterator[Row]:
    for number, cells, _ in _records(path, delimiter, quoted):
        yield Row(f"line {number}", list(map(normalize, cells)))


def _is_quoted(path: Path) -> bool:
    """Whether quotation marks delimit cells. If they may be the sentences' own, they are kept."""
    escaped = bare = spans_lines = False
    widths = set()
    try:
        for _, cells, raw in _records(path, "\t", quoted=True):
            widths.add(len(cells))
            for cell in cells if '"' in raw else ():
                if "\n" in cell and "\t" in cell:  # an open quotation swallowed whole rows
                    return False
                delimited = '"{}"'.format(cell.replace('"', '""')) in raw
                spans_lines |= "\n" in cell
                escaped |= delimited and any(sign in cell for sign in '"\t\n')
                bare |= '"' in cell and not delimited
    except csv.Error:
        return False
    return not (spans_lines and len(widths) > 1) and (escaped or not bare)


def _evidence(path: Path, delimiter: str, quoted: bool) -> int:
    """How many of the first rows a delimiter cuts alike."""
    widths = Counter[int]()
    with suppress(csv.Error):
        for row in islice(bounded(path, _rows(path, delimiter, quoted)), SAMPLE_ROWS):
            widths[len(row.cells)] += len(row.cells) > 1
    return max(widths.values(), default=0)


def _delimiter(path: Path, quoted: bool) -> str:
    first = next(read_raw_lines(path), "")
    if declared := _DECLARATION.fullmatch(first):
        return declared[1]
    evidence = {sign: _evidence(path, sign, quoted) for sign in DELIMITERS}
    best = [sign for sign in DELIMITERS if evidence[sign] == max(evidence.values())]
    if len(best) > 1 and evidence[best[0]]:
        raise UserError(
            f"{path}: either {best[0]!r} or {best[1]!r} could part its columns. Say which, as in "
            f'{{files: {path}, delimiter: "{best[0]}"}}. Its first row is: {shown([first])}'
        )
    return best[0]


def _pairs(path: Path, languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    delimiter = "\t"
    if corpus.format == "csv":
        delimiter = corpus.delimiter or _delimiter(path, corpus.quoted is not False)
    quoted = (delimiter != "\t" or _is_quoted(path)) if corpus.quoted is None else corpus.quoted
    return table.pairs(path, _rows(path, delimiter, quoted), languages, corpus, delimiter)


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    try:
        for path in files:
            yield from _pairs(path, languages, corpus)
    except csv.Error as error:
        advice = "Mend them, or if they are the sentences' own, set `quoted: false`."
        raise UserError(f"{error}. {advice}") from None
