"""The table for a paper: systems by test sets, with differences and significance marks."""

from itertools import groupby
from typing import NamedTuple

from minrisk.config.metrics import metric_title
from minrisk.metrics.scorers import shown
from minrisk.report.comparisons import ORIGINS, POOLED, Comparison
from minrisk.report.judgements import Judgement
from minrisk.report.markup import (
    DECIMAL,
    Table,
    latex_decimals,
    latex_heading,
    latex_row,
    latex_tabular,
    latex_text,
)
from minrisk.report.names import KEPT_START
from minrisk.report.tables import Summary, spread

LATEX_MARKS = {"*": r"\ast", "†": r"\dagger"}


class Cell(NamedTuple):
    score: str = ""
    difference: str = ""  # in brackets
    marks: str = ""

    @property
    def text(self) -> str:
        return f"{self.score} {self.difference}{self.marks}".rstrip()

    @property
    def latex_marks(self) -> str:
        return f"$^{{{' '.join(LATEX_MARKS[mark] for mark in self.marks)}}}$" if self.marks else ""


def _latex_column(cells: list[Cell]) -> tuple[list[str], list[str]]:
    """The scores, and the differences that go under them."""
    differences = zip(latex_decimals([cell.difference for cell in cells]), cells, strict=True)
    scores = latex_decimals([cell.score for cell in cells])
    return scores, [difference + cell.latex_marks for difference, cell in differences]


class PaperTable:
    def __init__(
        self, summary: Summary, comparisons: list[Comparison], judgements: list[Judgement]
    ) -> None:
        self._results, self._comparisons = summary.results, comparisons
        self._helped = {
            id(x) for judged in judgements if judged.beat_controls for x in judged.rivals
        }
        self._has_seen_lines = any(judgement.seen for judgement in judgements)
        self._cells = {
            (run, (group[0]["test_set"], metric)): self._cell(
                run, (test,), metric, spread(metric, [row[metric] for row in group])
            )
            for (run, test), group in summary.groups.items()
            for metric in self._results.metrics
            if group[0][metric] is not None
        }
        for rival in (x for judged in judgements for x in judged.rivals if len(x.tests) > 1):
            self._add_pooled(rival)
        self._systems = list(dict.fromkeys(run for run, _ in self._cells))
        columns = list(dict.fromkeys(column for _, column in self._cells))
        order = [test_set for test_set, _ in columns]
        self._columns = sorted(columns, key=lambda column: order.index(column[0]))

    def _add_pooled(self, rival: Comparison) -> None:
        """The scores that a verdict rests on."""
        asked, metric, found = rival.request, rival.metric, rival.difference
        own = self._cell(asked.run, rival.tests, metric, shown(metric, found.score))
        self._cells[asked.run, (POOLED, metric)] = own
        other = Cell(shown(metric, found.baseline_score))
        self._cells.setdefault((asked.baseline, (POOLED, metric)), other)

    def _cell(self, run: str, tests: tuple[str, ...], metric: str, score: str) -> Cell:
        own = [
            x
            for x in self._comparisons
            if (x.request.run, x.tests, x.metric) == (run, tests, metric)
        ]
        candidates = [x for x in own if x.request.baseline == self._results.request.baseline]
        candidates += (
            x for role in (*ORIGINS, "tuned-search") for x in own if x.request.role == role
        )
        if not candidates:
            return Cell(score)
        against = candidates[0]
        if self._results.kept_start(run) and not any(against.difference.by_seed):
            return Cell(score)
        marks = "*" * against.is_significant + "†" * any(id(x) in self._helped for x in own)
        return Cell(score, f"({shown(metric, against.difference.mean, '+')})", marks)

    def _name(self, system: str) -> str:
        return self._results.name(system) + f" ({KEPT_START})" * self._results.kept_start(system)

    def _row(self, system: str) -> list[Cell]:
        return [self._cells.get((system, column), Cell()) for column in self._columns]

    @property
    def caption(self) -> str:
        if not any(cell.difference for cell in self._cells.values()):
            return ""
        against = "the model that it started from"
        if baseline := self._results.request.baseline:
            against = f"{self._results.name(baseline)} (for an added control, from its start)"
        unseen = " Differences and pooled scores leave out the lines that were seen in training."
        return (
            f"In brackets, a system's difference from {against}. * marks one whose interval leaves "
            "out 0, and † a run that beats its start and all its controls."
        ) + unseen * self._has_seen_lines

    @property
    def plain(self) -> Table:
        headings = [f"{test_set} {metric_title(metric)}" for test_set, metric in self._columns]
        cells = [[self._name(x), *(cell.text for cell in self._row(x))] for x in self._systems]
        return Table(["System", *headings], cells, [False, *(True for _ in headings)])

    def _latex_head(self) -> list[str]:
        spans, rules, first = [""], [], 2
        for test_set, columns in groupby(self._columns, key=lambda column: column[0]):
            width = 2 * len(list(columns))
            spans.append(latex_heading(test_set, width))
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
            first += width
        titles = ["System", *(latex_heading(metric_title(key), 2) for _, key in self._columns)]
        return [latex_row(spans), " ".join(rules), latex_row(titles)]

    def latex(self) -> str:
        """A system's differences take a second line, so that several test sets fit a page."""
        rows, body = list(map(self._row, self._systems)), []
        columns = [_latex_column(list(cells)) for cells in zip(*rows, strict=True)]
        for place, system in enumerate(self._systems):
            body.append([latex_text(self._name(system)), *(scores[place] for scores, _ in columns)])
            if any(cell.difference for cell in rows[place]):
                body.append(["", *(differences[place] for _, differences in columns)])
        return latex_tabular("l" + DECIMAL * len(columns), self._latex_head(), body)
