"""From a table's rows to pairs, for every format with columns."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

from minrisk.config.corpora import Corpus
from minrisk.data.formats import headings, packed
from minrisk.data.formats.columns import Layout
from minrisk.data.formats.rows import SAMPLE_ROWS, NotText, Row, bounded
from minrisk.data.language_check import CERTAIN, checked, judge
from minrisk.data.lines import Pair
from minrisk.errors import UserError


def _parts(
    layout: Layout, rows: Iterable[Row], delimiter: str | None
) -> Iterator[tuple[Row | None, Pair]]:
    """Each pair, after the last row before it that could head a file that was joined on."""
    path, (source, target), above = layout.path, layout.columns, None
    header = sorted(map(str.casefold, filter(None, layout.header)))
    may_recur = not layout.named and layout.corpus.header is not False
    for row in rows:
        pair = row.cell(source), row.cell(target)
        if may_recur and max(map(len, row.cells)) <= headings.LONGEST_HEADING:
            repeated = sorted(map(str.casefold, filter(None, row.cells))) == header
            if repeated or headings.by_language(list(pair), layout.languages):
                above = row
                continue
        if delimiter:
            row.check_width(path, max(source, target) + 1, layout.width, delimiter)
        if isinstance(pair[0], NotText) or isinstance(pair[1], NotText):
            raise UserError(f"{path}, {row.place}: {pair[not isinstance(pair[0], NotText)]}.")
        yield above, pair


def _checked(layout: Layout, above: Row | None, pairs: Iterator[Pair]) -> Iterator[Pair]:
    """The columns never change. Below the header in another order, the text must show as much."""
    path, languages = layout.path, layout.languages
    if not above:
        source, target = (place + 1 for place in layout.columns)
        swapped = f"{{{languages[0]}: {target}, {languages[1]}: {source}}}"
        remedy = f"Say what the columns hold, as in {{files: {path}, columns: {swapped}}}"
        return checked(pairs, path, languages, layout.corpus, remedy)
    name, remedy = f"{path}, below {above.place}", "Make those rows a file of their own"
    first, again = ([x.casefold() for x in cells if x] for cells in (layout.header, above.cells))
    if first != again and sorted(first) == sorted(again):
        sample = list(islice(pairs, SAMPLE_ROWS))
        if len(first) > 2 or judge(sample, languages).order < 1 - CERTAIN:
            raise UserError(f"{name}: the header has recurred in another order. {remedy}.")
        pairs = chain(sample, pairs)
    return checked(pairs, name, languages, layout.corpus, remedy)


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
    for above, part in groupby(_parts(layout, chain(layout.body, rows), delimiter), itemgetter(0)):
        yield from _checked(layout, above, map(itemgetter(1), part))
