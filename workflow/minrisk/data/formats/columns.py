"""Which two columns of a table hold the pair. Its first rows decide, or `columns` is asked for."""

import re
from difflib import SequenceMatcher
from pathlib import Path
from statistics import mean, mode

from minrisk.config.corpora import Corpus
from minrisk.data.formats.headings import are_headings, by_language, by_role, code_in, words
from minrisk.data.formats.rows import Row, shown
from minrisk.data.language_check import CERTAIN, judge
from minrisk.data.lines import Pair
from minrisk.data.notices import warn_once
from minrisk.errors import UserError, suggestion

TITLE_ROWS = 10
_NUMBER = re.compile(r"[-+#]?[\d.,]+")
_LABEL = re.compile(r".*\d.*|[!-~]*(_|\w[/:@.]+\w)[!-~]*")  # an id, date, credit or address
_TERSE = re.compile(r".{0,24}(?<![.!?\u3002])")  # as a heading is
_EDITED = re.compile(r"\b(post ?edit\w*|pe|edited|correct(ed|ion)|revised|reviewed|final|gold)\b")
_ASIDE = re.compile(r"\b(notes?|comments?|context|description|title|key|id|mt|machine)\b")


def _is_numeric(cells: list[str]) -> bool:
    return any(cells) and all(map(_NUMBER.fullmatch, filter(None, cells)))


def _are_labels(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return all(map(_LABEL.fullmatch, filled)) or len(set(filled)) <= (len(filled) + 3) // 4


class Layout:
    """A table's `header`, if it has one, its `width`, and the `columns` of the pair."""

    def __init__(self, path: Path, rows: list[Row], languages: Pair, corpus: Corpus) -> None:
        self.path, self.languages, self.corpus = path, languages, corpus
        self.named = corpus.format in ("jsonl", "parquet")  # their first row is always a header
        self.rows = rows = rows if self.named or corpus.header is False else self._untitled(rows)
        self.first, width = rows[0].cells, mode(len(row.cells) for row in rows)
        headed = (self.named or self._has_header(rows)) if corpus.header is None else corpus.header
        self.header, self.body = (self.first, rows[1:]) if headed else ([], rows)
        self.width = max(len(self.header) or width, len(corpus.columns), 2)
        self.cells = [[row.cell(n) for row in self.body] for n in range(self.width)]
        self.rejected = self._rejected(corpus.rejected) if corpus.rejected else None
        self.columns = self._given() if corpus.columns else self._guessed()
        if self.rejected in self.columns:
            raise self._doubt("its `rejected` column is also taken for a side of the pair")

    def _doubt(self, reason: str) -> UserError:
        labels = ", ".join(["other"] * (len(self.first) - 2) + list(self.languages))
        header = ", and `header: true` or `false` for whether the first row is a header"
        return UserError(
            f"{self.path}: {reason}, so give `columns`. Name each column in order, as in "
            f"{{files: {self.path}, columns: [{labels}]}}{'' if self.named else header}. Its first "
            f"row is: {'; the next is: '.join(shown(row.cells) for row in self.rows[:2])}"
        )

    def _has_header(self, rows: list[Row]) -> bool:
        """Where the next row reads like headings too, a column holds language names or codes."""
        given, first = self.corpus.columns, rows[0].cells
        names = [given[code].casefold() for code in self.languages if isinstance(given, dict)]
        if not all(map(str.isdecimal, names)) and set(names) <= set(map(str.casefold, first)):
            return True
        second = rows[1].cells if len(rows) > 1 else []
        if by_language(first, self.languages):
            return len(first) < 4 or not by_language(second, self.languages)
        differs = are_headings(first, self.languages) > are_headings(second, self.languages)
        return differs or bool(by_role(first))

    def _untitled(self, rows: list[Row]) -> list[Row]:
        """A title is the first rows that fill only one cell, where most rows fill more."""
        full = [n for n, row in enumerate(rows) if sum(map(bool, row.cells)) > 1]
        start = full[0] if full else 0
        if start and not self._has_header(rows[start:]):
            if self.corpus.source_only or start > min(len(full), TITLE_ROWS):
                return rows
            warn_once(
                f"{self.path}: what stands above {rows[start].place} is skipped as a title. "
                "`header: false` keeps it."
            )
        return rows[start:]

    def _given(self) -> tuple[int, int]:
        given = self.corpus.columns
        source, target = (
            given.index(x) if isinstance(given, list) else self._place(given[x])
            for x in self.languages
        )
        agree = by_language(self.header, self.languages) in (None, (source, target))
        if isinstance(given, list) and len(given) != len(self.first) and not agree:
            raise self._doubt("its headings contradict these labels")
        if source == target or max(source, target) >= max(len(row.cells) for row in self.rows):
            raise UserError(f"{self.path}: `columns` must name two of: {shown(self.first)}")
        return source, target

    def _rejected(self, name: str) -> int:
        labels = self.corpus.columns
        if isinstance(labels, list) and name in labels:
            return labels.index(name)
        if (place := self._place(name)) >= self.width:
            raise UserError(f"{self.path}: `rejected` must name one of: {shown(self.first)}")
        return place

    def _place(self, name: str) -> int:
        """The column with this heading or, failing that, this number."""
        places = [n for n, cell in enumerate(self.first) if cell.casefold() == name.casefold()]
        if name.isdecimal() and int(name) and not (places and self.named):
            return int(name) - 1
        if len(places) != 1:
            hint = "Give its number." if places else suggestion(name, self.first)
            raise UserError(f"{self.path}: {len(places)} columns are headed '{name}'. {hint}")
        return places[0]

    def _guessed(self) -> tuple[int, int]:
        if not (pair := by_language(self.header, self.languages)):
            if any(set(cells) == set(self.languages) for cells in self.cells):
                raise self._doubt("its rows go in both directions")
            pair = by_role(self.header) or self._first_two()
        if len(self.body) > 2 and sum(_is_numeric(self.cells[n]) for n in pair) == 1:
            raise self._doubt("one side holds numbers")
        for place in range(self.width):
            if place not in (*pair, self.rejected) and self._is_rival(place, pair[1]):
                name = f"'{self.header[place]}'" if self.header else place + 1
                raise self._doubt(f"its column {name} may also hold one of the languages")
        return pair

    def _is_rival(self, place: int, target: int) -> bool:
        """Whether a further column may be the one that is meant, as a post-edit may."""
        own, heading = self.cells[place], self.header[place] if self.header else ""
        if _are_labels(own) and not (heading and any(map(str.isspace, "".join(own)))):
            return False
        if not heading or _EDITED.search(" ".join(words(heading))):
            return bool(heading) or 2 * sum(map(bool, own)) > len(own)
        if _ASIDE.search(" ".join(words(heading))) or code_in(heading, *self.languages[::-1]):
            return False
        both = [(x[:200], y[:200]) for x, y in zip(own, self.cells[target], strict=True) if x]
        alike = mean(SequenceMatcher(None, x, y, False).ratio() for x, y in both[:20])
        return alike > 0.5 and len(set(judge(both, self.languages).found)) == 1

    def _first_two(self) -> tuple[int, int]:
        """Without headings, the pair is the first two columns that are not numbers."""
        terse = [all(map(_TERSE.fullmatch, row.cells)) for row in self.rows]
        stands_out = len(terse) > 5 and terse[0] and not any(terse[1:])
        stands_out |= any(by_language(row.cells, self.languages) for row in self.rows[1:4])
        if self.header or (stands_out and self.corpus.header is None):
            raise self._doubt("its first row does not say which column is which")
        texts = [n for n, cells in enumerate(self.cells) if any(cells) and not _is_numeric(cells)]
        if len(texts) == 1 and texts[0] + 1 < self.width and not any(self.cells[texts[0] + 1]):
            texts.append(texts[0] + 1)  # an untranslated side
        if len(texts) < 2 < self.width:
            raise self._doubt("fewer than two of its columns hold words")
        source, target, *others = texts if len(texts) > 1 else (0, 1)
        verdict = judge(zip(self.cells[source], self.cells[target], strict=True), self.languages)
        if abs(verdict.order) > 2 * CERTAIN and len(self.body) > 2:
            return source, target
        if others and _are_labels(self.cells[source]):
            raise self._doubt("its first column does not look like sentences")
        if ".{1}.{0}.".format(*self.languages) in "." + re.sub("[-_]", ".", self.path.name):
            raise self._doubt(f"its name puts {self.languages[1]} first")
        return source, target
