"""The table for a paper: systems by test sets, with differences and significance marks."""

from itertools import groupby
from typing import NamedTuple

from minrisk.config.metrics import metric_title
from minrisk.metrics.scorers import shown
from minrisk.report.comparisons import CONTROLS, Finding
from minrisk.report.markup import Table, latex_row, latex_tabular, latex_text
from minrisk.report.tables import Summary, spread

LATEX_MARKS = {"*": r"\ast", "†": r"\dagger"}


class Cell(NamedTuple):
    score: str = ""
    difference: str = ""
    marks: str = ""

    @property
    def text(self) -> str:
        return f"{self.score} ({self.difference}){self.marks}" if self.difference else self.score

    @property
    def latex(self) -> str:
        marks = (
            "^{" + " ".join(LATEX_MARKS[mark] for mark in self.marks) + "}" if self.marks else ""
        )
        return latex_text(self.score) + (
            f" $({self.difference}){marks}$" if self.difference else ""
        )


class PaperTable:
    def __init__(self, summary: Summary, findings: list[Finding]) -> None:
        self._results, self._findings = summary.results, findings
        self._cells = {
            (run, (group[0]["test_set"], metric)): self._cell(
                run,
                test,
                metric,
                spread(metric, [row[metric] for row in group], summary.alike[run]),
            )
            for (run, test), group in summary.groups.items()
            for metric in self._results.metrics
            if group[0][metric] is not None
        }
        self._systems = list(dict.fromkeys(run for run, _ in self._cells))
        columns = list(dict.fromkeys(column for _, column in self._cells))
        order = [test_set for test_set, _ in columns]
        self._columns = sorted(columns, key=lambda column: order.index(column[0]))

    def _cell(self, run: str, test: str, metric: str, score: str) -> Cell:
        own = [
            (finding, x)
            for finding in self._findings
            for x in finding.comparisons
            if (x.request.run, x.request.test, finding.metric) == (run, test, metric)
        ]
        to_baseline = [x for _, x in own if x.request.baseline == self._results.request.baseline]
        to_origin = [x for _, x in own if x.request.role in ("start", "decoding", "members")]
        against = next(iter(to_baseline + to_origin), None)
        if against is None or against.unlike_seeds:
            return Cell(score)
        helped = any(x.request.role in CONTROLS and whole.verdict == "helped" for whole, x in own)
        marks = "*" * (against.outcome != "cannot tell") + "†" * helped
        return Cell(score, shown(metric, against.difference.mean, "+"), marks)

    def _row(self, system: str) -> list[Cell]:
        return [self._cells.get((system, column), Cell()) for column in self._columns]

    @property
    def caption(self) -> str:
        if not any(cell.difference for cell in self._cells.values()):
            return ""
        against = "the model that it started from"
        if baseline := self._results.request.baseline:
            against = f"{self._results.name(baseline)} (for an added control, from its start)"
        return (
            f"In brackets, a system's difference from {against}. * marks a significant one, at 5% "
            "after correction. † marks a run that beats its start and all its controls."
        )

    @property
    def plain(self) -> Table:
        headings = [f"{test_set} {metric_title(metric)}" for test_set, metric in self._columns]
        cells = [[self._results.name(x), *(y.text for y in self._row(x))] for x in self._systems]
        return Table(["System", *headings], cells, [False, *(True for _ in headings)])

    def latex(self) -> str:
        spans, rules, first = [""], [], 2
        for test_set, columns in groupby(self._columns, key=lambda column: column[0]):
            width = len(list(columns))
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(test_set)}}}")
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
            first += width
        titles = ["System", *(latex_text(metric_title(metric)) for _, metric in self._columns)]
        body = [
            [latex_text(self._results.name(system)), *(cell.latex for cell in self._row(system))]
            for system in self._systems
        ]
        head = [latex_row(spans), " ".join(rules), latex_row(titles)]
        return latex_tabular("l" * (1 + len(self._columns)), head, body)
