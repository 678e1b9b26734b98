"""From a table's rows to pairs, for every format with columns."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

from minrisk.config.corpora import Corpus
from minrisk.data.formats import packed
from minrisk.data.formats.columns import Layout
from minrisk.data.formats.headings import LONGEST_HEADING, by_language
from minrisk.data.formats.rows import SAMPLE_ROWS, NotText, Row, bounded
from minrisk.data.language_check import checked
from minrisk.data.lines import Pair, rejecting
from minrisk.errors import UserError

SPLIT = "Make the rows below a file of their own"


def _parts(
    layout: Layout, rows: Iterable[Row], delimiter: str | None
) -> Iterator[tuple[str, Pair]]:
    """Each pair, with the name of its part. A header that recurs starts a file joined on."""
    path, (source, target), part = layout.path, layout.columns, str(layout.path)
    header = [cell.casefold() for cell in layout.header if cell]
    may_recur = not layout.named and layout.corpus.header is not False
    for row in rows:
        pair = row.cell(source), row.cell(target)
        if may_recur and max(map(len, row.cells)) <= LONGEST_HEADING:
            cells = [cell.casefold() for cell in row.cells if cell]
            are_names = len(cells) == 2 and by_language(list(pair), layout.languages)
            if cells == header or are_names:
                part = f"{path}, below {row.place}"
                continue
            if sorted(cells) == sorted(header):
                raise UserError(
                    f"{path}, {row.place}: the header recurs in another order. {SPLIT}."
                )
        if delimiter:
            row.check_width(path, max(source, target) + 1, layout.width, delimiter)
        rejected = "" if layout.rejected is None else row.cell(layout.rejected)
        for cell in (*pair, rejected):
            if isinstance(cell, NotText):
                raise UserError(f"{path}, {row.place}: {cell}.")
        yield part, rejecting(pair, rejected)


def pairs(
    path: Path, rows: Iterable[Row], languages: Pair, corpus: Corpus, delimiter: str | None = None
) -> Iterator[Pair]:
    """Where a `delimiter` parts the cells, a row of another width has a stray or missing one."""
    rows = packed.unpacked(bounded(path, rows), languages)
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        return
    if delimiter and max(len(row.cells) for row in sample) < 2:
        sample[0].check_width(path, 2, 2, delimiter)
    layout = Layout(path, sample, languages, corpus)
    swapped = f"{languages[0]}: {layout.columns[1] + 1}, {languages[1]}: {layout.columns[0] + 1}"
    swap = f"Say what the columns hold, as in {{files: {path}, columns: {{{swapped}}}}}"
    for name, part in groupby(_parts(layout, chain(layout.body, rows), delimiter), itemgetter(0)):
        remedy = swap if name == str(path) else SPLIT
        yield from checked(map(itemgetter(1), part), name, languages, corpus, remedy)
