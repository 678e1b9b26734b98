"""Which two columns of a table hold the pair. In doubt, it asks for `columns`."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from minrisk.config.corpora import Corpus
from minrisk.config.languages import base_language
from minrisk.data.formats import headings
from minrisk.data.lines import Pair
from minrisk.errors import UserError, suggestion

SAMPLE_ROWS = 200
TITLE_ROWS = 10
_NUMBER = re.compile(r"[-+#]?[\d.,]+")
_IDENTIFIER = re.compile(r"[!-~]*(\d|_|\w[/:@.]+\w)[!-~]*")  # or an address, or a file's name


class Row(NamedTuple):
    place: str  # such as "line 3"
    cells: list[str]  # normalised


class Layout(NamedTuple):
    columns: tuple[int, int]  # the source's and the target's
    header: bool
    width: int


def is_header(cells: list[str], languages: Pair) -> bool:
    return bool(headings.by_language(cells, languages) or headings.by_role(cells))


def shown(cells: list[str]) -> str:
    return " | ".join(cell if len(cell) <= 60 else f"{cell[:57]}..." for cell in cells)


def _is_label(cells: list[str], most_distinct: int) -> bool:
    """Whether a column holds ids, dates, addresses or categories."""
    filled, text = [cell for cell in cells if cell], "".join(cells)
    distinct = len(set(filled))
    return (
        2 * len(filled) <= len(cells)
        or all(map(_IDENTIFIER.fullmatch, filled))
        or 2 * sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))
        or distinct == 1 < most_distinct
        or 4 * distinct <= most_distinct
    )


def _is_credit(cells: list[str]) -> bool:
    """As Tatoeba's third column is: one opening, then numbers."""
    numbered = all(re.search(r"\d", cell) for cell in cells)
    return numbered and len({cell[:4] for cell in cells}) == 1 < len(cells)


def _has_code_columns(rows: list[Row], languages: Pair) -> bool:
    """Whether the rows name their own languages, so that one which does so is no header."""
    naming = {tuple(x.cells) for x in rows if headings.may_name_both(x.cells, languages)}
    naming = {x for x in naming if len(x) > 3 and headings.by_language(list(x), languages)}
    return len(naming) > 1 and 2 * len(naming) > len({tuple(row.cells) for row in rows})


class Sample:
    """The first rows of a table, and which of its columns they show to be the pair."""

    def __init__(self, path: Path, sample: list[Row], languages: Pair, corpus: Corpus) -> None:
        self.path, self.languages, self.corpus = path, languages, corpus
        self.named = corpus.format in ("jsonl", "parquet")  # their first row is always a header
        self.has_codes = _has_code_columns(sample, languages)
        self.rows = sample if self.named or corpus.header is False else self._below_title(sample)
        self.first = self.rows[0].cells

    def _headed(self, cells: list[str]) -> bool:
        if isinstance(given := self.corpus.columns, dict):
            names = {given[code].casefold() for code in self.languages}
            if not all(map(str.isdecimal, names)) and names <= set(map(str.casefold, cells)):
                return True
        return bool(self.by_language(cells) or headings.by_role(cells))

    def by_language(self, cells: list[str]) -> tuple[int, int] | None:
        return None if self.has_codes else headings.by_language(cells, self.languages)

    def _below_title(self, rows: list[Row]) -> list[Row]:
        """A sheet may have a title above its header. No row that could be a pair is lost."""
        for number, row in enumerate(rows[:TITLE_ROWS]):
            if self._headed(row.cells):
                if any(sum(map(bool, above.cells)) > 1 for above in rows[:number]):
                    raise UserError(
                        f"{self.path}, {row.place}: this looks like a header, but rows stand above "
                        "it. Remove them, or if it is a pair, set `header: false`."
                    )
                return rows[number:]
        return rows

    def _column(self, place: int, start: int = 0) -> list[str]:
        return ["".join(row.cells[place : place + 1]) for row in self.rows[start:]]

    def _doubt(self, reason: str, maybe_header: bool = False) -> UserError:
        source, target = self.languages
        labels = ", ".join(["other"] * (len(self.first) - 2) + [source, target])
        rows = f"Its first row is: {shown(self.first)}"
        if (self.named or maybe_header) and len(self.rows) > 1:
            rows += f"; the next is: {shown(self.rows[1].cells)}"
        advice = f"Name each column in order, as in {{files: {self.path}, columns: [{labels}]}}."
        if maybe_header and not self.named:
            advice += " Add `header: true` if that row is a header, or `header: false` if not."
        return UserError(f"{self.path}: {reason}, so give `columns`. {advice} {rows}")

    def _given(self) -> tuple[int, int]:
        if isinstance(given := self.corpus.columns, list):
            source, target = map(given.index, self.languages)
            relabelled = self.corpus.format == "tsv" and len(given) == len(self.first)
            headed = self.corpus.header is not False and self.by_language(self.first)
            if headed and headed != (source, target) and not relabelled:
                raise UserError(
                    f"{self.path}: `columns` labels each column in order, and the headings differ: "
                    f"{shown(self.first)}. Remove it, or give each language its column's number."
                )
        else:
            source, target = (self._place(given[code]) for code in self.languages)
        if source == target or max(source, target) >= max(len(row.cells) for row in self.rows):
            raise UserError(
                f"{self.path}: `columns` must name two of its columns. Its first row is: "
                f"{shown(self.first)}"
            )
        return source, target

    def _place(self, name: str) -> int:
        """The column with this heading or, failing that, this number."""
        places = [n for n, cell in enumerate(self.first) if cell.casefold() == name.casefold()]
        if name.isdecimal() and int(name) and not (places and self.named):
            return int(name) - 1
        if len(places) != 1:
            hint = "Give its number." if places else suggestion(name, self.first)
            raise UserError(f"{self.path}: {len(places)} columns are headed '{name}'. {hint}")
        return places[0]

    def _stands_out(self, texts: list[int]) -> bool:
        """Whether the first row alone is of a few words, with no full stop."""
        terse = [
            all(len(x.split()) <= 3 and len(x) < 25 and x[-1:] not in ".!?\u3002" for x in cells)
            for cells in zip(*map(self._column, texts), strict=True)
        ]
        return len(terse) > 5 and terse[0] and not any(terse[1:])

    def _check_order(self, texts: list[int]) -> None:
        """The file's name, or columns of language codes, may say that the target comes first."""
        source, target = self.languages
        if f".{target}.{source}." in f".{re.sub('[-_]', '.', self.path.name)}.":
            raise UserError(
                f"{self.path}: its name puts {target} first, but the source is {source}. Say what "
                f"the columns hold, as in {{files: {self.path}, columns: [{target}, {source}]}}. "
                f"Its first row is: {shown(self.first)}"
            )
        pair = set(map(base_language, self.languages))
        codes = (set(map(base_language, self._column(place, 1))) for place in texts)
        leading = next((x for x in codes if x and x <= pair), None)
        if len(texts) > 2 and leading and leading != {base_language(source)}:
            raise self._doubt(f"its language codes do not all put {source} first", True)

    def _first_two(self, texts: list[int], start: int) -> tuple[int, int]:
        """Without headings, the pair is the first two columns, unless another could be in it."""
        if len(texts) < 2 < len(self.first):
            raise self._doubt("fewer than two of its columns hold words")
        if len(texts) < 2:
            return 0, 1
        columns = [self._column(place, start) for place in texts]
        most, sizes = max(len(set(x)) for x in columns), [len("".join(x).encode()) for x in columns]
        if len(texts) > 2 and any(_is_label(cells, most) for cells in columns[:2]):
            raise self._doubt("its first two columns do not both look like sentences")
        for cells, size in zip(columns[2:], sizes[2:], strict=True):
            if 2 * size > min(sizes[:2]) and not _is_label(cells, most) and not _is_credit(cells):
                raise self._doubt("more than two of its columns look like sentences")
        return texts[0], texts[1]

    def _numeric(self, width: int) -> list[int]:
        """The columns with only numbers, or nothing, below the first row."""
        places = range(width if width > 2 and len(self.rows) > 1 else 0)
        return [n for n in places if all(map(_NUMBER.fullmatch, filter(None, self._column(n, 1))))]

    def _heads_numbers(self, numeric: list[int]) -> bool:
        """Whether the first row has a word above a column of numbers."""
        columns = (self._column(place) for place in numeric)
        return any(top and not _NUMBER.fullmatch(top) and any(rest) for top, *rest in columns)

    def _hints_at_header(self) -> bool:
        hints = [headings.hints_at_header(row.cells, self.languages) for row in self.rows[:2]]
        return hints[0] and not any(hints[1:])

    def layout(self) -> Layout:
        corpus, first, hinted = self.corpus, self.first, self._hints_at_header()
        width = Counter(len(row.cells) for row in self.rows).most_common(1)[0][0]
        numeric = self._numeric(width)
        texts = [place for place in range(width) if place not in numeric]
        found = self.named or self._headed(first) or self._heads_numbers(numeric)
        header = found or hinted if corpus.header is None else corpus.header
        width = len(first) if header else width
        if corpus.columns:
            return Layout(self._given(), header, max(width, len(corpus.columns)))
        if header and (columns := self.by_language(first)):
            if self._heads_numbers([x for x in columns if x in numeric]) and len(texts) > 1:
                raise self._doubt("a column with a language's heading holds numbers", True)
            return Layout(columns, header, width)
        columns = headings.by_role(first) if header else None
        unsure = corpus.header is None and (header or self._stands_out(texts))
        if width > 1 and not columns and (unsure or (header and hinted)):
            raise self._doubt("its first row does not say which column is which", True)
        self._check_order(texts)
        return Layout(columns or self._first_two(texts, header), header, width)
