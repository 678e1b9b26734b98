"""Which two columns of a table hold the pair. Its first rows decide, or `columns` is asked for."""

import re
from difflib import SequenceMatcher
from pathlib import Path
from statistics import mean, mode

from minrisk.config.corpora import Corpus
from minrisk.data.formats import headings
from minrisk.data.formats.headings import by_language, by_role
from minrisk.data.formats.rows import Row, shown
from minrisk.data.language_check import CERTAIN, judge
from minrisk.data.lines import Pair
from minrisk.errors import UserError, suggestion

TITLE_ROWS = 10
_NUMBER = re.compile(r"[-+#]?[\d.,]+")
_IDENTIFIER = re.compile(r"[!-~]*(\d|_|\w[/:@.]+\w)[!-~]*")  # or an address, or a file's name
_TERSE = re.compile(r"(?!.{25})(\S+ ){0,2}\S+(?<![.!?\u3002])")  # as a heading is


def _is_numeric(cells: list[str]) -> bool:
    return any(cells) and all(map(_NUMBER.fullmatch, filter(None, cells)))


def _size(cells: list[str]) -> float:
    return mean([len(cell.encode()) for cell in cells if cell] or [0])


class Layout:
    """A table's `header`, if it has one, its `width`, and the `columns` of the pair."""

    def __init__(self, path: Path, rows: list[Row], languages: Pair, corpus: Corpus) -> None:
        self.path, self.languages, self.corpus = path, languages, corpus
        self.named = corpus.format in ("jsonl", "parquet")  # their first row is always a header
        self.rows = rows = rows if self.named or corpus.header is False else self._untitled(rows)
        self.first, width = rows[0].cells, mode(len(row.cells) for row in rows)
        headed = (self.named or self._has_header(width)) if corpus.header is None else corpus.header
        self.header, self.body = (self.first, rows[1:]) if headed else ([], rows)
        self.width = max(len(self.header) or width, len(corpus.columns))
        self.cells = [[row.cell(n) for row in self.body] for n in range(max(self.width, 2))]
        self.columns = self._given() if corpus.columns else self._guessed()

    def _doubt(self, reason: str) -> UserError:
        labels = ", ".join(["other"] * (len(self.first) - 2) + list(self.languages))
        header = ", and `header: true` or `false` for whether the first row is a header"
        return UserError(
            f"{self.path}: {reason}, so give `columns`. Name each column in order, as in "
            f"{{files: {self.path}, columns: [{labels}]}}{'' if self.named else header}. Its first "
            f"row is: {'; the next is: '.join(shown(row.cells) for row in self.rows[:2])}"
        )

    def _is_header(self, cells: list[str], rows: list[Row]) -> bool:
        """Where most rows name the languages, they do so in columns of language codes."""
        given = self.corpus.columns
        names = [given[code].casefold() for code in self.languages if isinstance(given, dict)]
        if not all(map(str.isdecimal, names)) and set(names) <= set(map(str.casefold, cells)):
            return True
        others = [x.cells for x in rows[:TITLE_ROWS] if x.cells != cells and len(cells) > 3]
        coded = 2 * sum(bool(by_language(x, self.languages)) for x in others) > len(others)
        return bool(by_role(cells) or (by_language(cells, self.languages) and not coded))

    def _untitled(self, rows: list[Row]) -> list[Row]:
        """A sheet may have a title above its header. No row that could be a pair is lost."""
        headers = (n for n, row in enumerate(rows[:TITLE_ROWS]) if self._is_header(row.cells, rows))
        above = [list(filter(None, row.cells)) for row in rows[: next(headers, 0)]]
        if not (pairs := [(cells[-2], cells[-1]) for cells in above if len(cells) > 1]):
            return rows[len(above) :]
        if abs(judge(pairs, self.languages).order) > 2 * CERTAIN:
            return rows
        raise UserError(
            f"{self.path}, {rows[len(above)].place}: this looks like a header, but rows stand "
            "above it. Remove them, or if it is a pair, set `header: false`."
        )

    def _has_header(self, width: int) -> bool:
        hints = [headings.hints_at_header(row.cells, self.languages) for row in self.rows[:2]]
        columns = ([row.cell(n) for row in self.rows] for n in range(width if width > 2 else 0))
        above_numbers = any(x and not _is_numeric([x]) and _is_numeric(y) for x, *y in columns)
        return hints[0] > any(hints[1:]) or above_numbers or self._is_header(self.first, self.rows)

    def _given(self) -> tuple[int, int]:
        given = self.corpus.columns
        source, target = (
            given.index(x) if isinstance(given, list) else self._place(given[x])
            for x in self.languages
        )
        relabelled = self.corpus.format == "tsv" and len(given) == len(self.first)
        headed = by_language(self.header, self.languages)
        if isinstance(given, list) and headed not in (None, (source, target)) and not relabelled:
            raise UserError(
                f"{self.path}: `columns` labels each column in order, and the headings differ: "
                f"{shown(self.first)}. Remove it, or give each language its column's number."
            )
        if source == target or max(source, target) >= max(len(row.cells) for row in self.rows):
            raise UserError(f"{self.path}: `columns` must name two of: {shown(self.first)}")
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

    def _guessed(self) -> tuple[int, int]:
        if not (pair := by_language(self.header, self.languages)):
            if self.width > 2 and not headings.codes_agree(self.cells, self.languages):
                raise self._doubt(f"its language codes do not all put {self.languages[0]} first")
            pair = by_role(self.header) or self._first_two()
        if len(self.body) > 2 and sum(_is_numeric(self.cells[n]) for n in pair) == 1:
            which = "a column with a language's heading" if self.header else "one side"
            raise self._doubt(f"{which} holds numbers")
        for place in range(self.width):
            if place not in pair and self._is_rival(place, pair):
                name = f"'{self.header[place]}'" if self.header else place + 1
                raise self._doubt(f"its column {name} may also hold one of the languages")
        return pair

    def _is_label(self, place: int) -> bool:
        """Whether a column holds ids, dates, credits, addresses or categories."""
        filled = list(filter(None, self.cells[place]))
        most = min(len(filled), max(len(set(cells)) for cells in self.cells))
        coded = all(re.search(r"\d", cell) or _IDENTIFIER.fullmatch(cell) for cell in filled)
        return coded or len(set(filled)) <= max(most // 4, most > 1)

    def _is_rival(self, place: int, pair: tuple[int, int]) -> bool:
        """Whether a further column may be the one that is meant, as a post-edit may."""
        own, source, target = (self.cells[n] for n in (place, *pair))
        if 0 < 2 * _size(own) < min(_size(source), _size(target)):
            return False
        headed = by_language(self.header, self.languages) or by_role(self.header)
        if headed and (said := headings.is_version(self.header[place], self.languages)) is not None:
            return said and not (any(own) and all(map(_IDENTIFIER.fullmatch, filter(None, own))))
        both = [(x[:200], y[:200]) for x, y in zip(own, target, strict=True) if x]
        if own in (source, target) or self._is_label(place):
            return False
        alike = mean(SequenceMatcher(None, x, y, False).ratio() for x, y in both[:20]) > 0.5
        same_language = len(set(judge(both, self.languages).found)) == 1
        return (alike and same_language) or (not headed and 2 * len(both) > len(own))

    def _first_two(self) -> tuple[int, int]:
        """Without telling headings, the pair is the first two columns that are not numbers."""
        texts = [n for n, cells in enumerate(self.cells) if any(cells) and not _is_numeric(cells)]
        if len(texts) == 1 and texts[0] + 1 < self.width and not any(self.cells[texts[0] + 1]):
            texts.append(texts[0] + 1)  # an untranslated side
        if len(texts) < 2 < self.width:
            raise self._doubt("fewer than two of its columns hold words")
        source, target, *others = texts if len(texts) > 1 else (0, 1)
        verdict = judge(((x.cell(source), x.cell(target)) for x in self.body), self.languages)
        sure = verdict.order > 2 * CERTAIN
        terse = [all(_TERSE.fullmatch(row.cell(n)) for n in texts) for row in self.rows]
        unsure = self.header or (len(terse) > 5 and terse[0] and not any(terse[1:]))
        hinted = headings.hints_at_header(self.header, self.languages)
        if (hinted and not sure) or (unsure and self.corpus.header is None):
            raise self._doubt("its first row does not say which column is which")
        if others and not sure and any(map(self._is_label, (source, target))):
            raise self._doubt("its first two columns do not both look like sentences")
        if verdict.foreign and self.corpus.check_languages:
            raise self._doubt(verdict.describe(self.languages))
        name = "." + re.sub("[-_]", ".", self.path.name)
        shown_by_text = abs(verdict.order) > CERTAIN and len(self.body) > 2
        if ".{1}.{0}.".format(*self.languages) in name and not shown_by_text:
            raise self._doubt(f"its name puts {self.languages[1]} first")
        return source, target
