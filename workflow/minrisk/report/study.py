"""All that a study found, and that as Markdown and LaTeX."""

from minrisk.metrics.significance import family_size, scope
from minrisk.metrics.symptoms import DEFINITIONS
from minrisk.report.alerts import alerts
from minrisk.report.comparisons import Finding, find, worth_saying
from minrisk.report.markup import latex_comments, markdown_text
from minrisk.report.paper import PaperTable
from minrisk.report.request import TableRequest
from minrisk.report.results import Results
from minrisk.report.splits import split_row, split_table
from minrisk.report.styles import EXPLANATION, styles_table
from minrisk.report.tables import Summary


def _blocks(*blocks: str) -> list[str]:
    return ["\n\n".join(filter(None, blocks))]


def findings_markdown(findings: list[Finding]) -> str:
    lines = []
    for finding in worth_saying(findings):
        lines.append(f"- {markdown_text(finding.headline)}")
        lines += (f"  - {markdown_text(comparison.sentence)}" for comparison in finding.details)
    return "\n".join(lines)


class StudyReport:
    def __init__(self, request: TableRequest) -> None:
        self.request, self.results = request, Results(request)
        self.summary, self.findings = Summary(self.results), find(self.results)
        self.paper = PaperTable(self.summary, self.findings)
        self.splits = list(map(split_row, request.splits))
        self.alerts = alerts(self.results, self.splits)
        self.styles, self.styles_note = styles_table(self.results), EXPLANATION
        self.seeds = len({row.seed for row in request.rows})

    @property
    def scope(self) -> str:
        differences = [x.difference for finding in self.findings for x in finding.comparisons]
        return scope(self.seeds, family_size(differences)) if differences else ""

    @property
    def _signatures(self) -> str:
        return "  \n".join(f"{name}: `{signature}`" for name, signature in self.summary.signatures)

    @property
    def _symptoms(self) -> str:
        definitions = "  \n".join(f"{name}: {meaning}" for name, meaning in DEFINITIONS.items())
        return f"{self.summary.symptoms.markdown()}\n\n{definitions}"

    def markdown(self) -> list[str]:
        return _blocks(
            f"# {self.request.study}",
            markdown_text(self.request.note),
            split_table(self.splits).markdown(),
            self.summary.scores.markdown(),
            self._symptoms,
            self.styles.markdown(),
            self.styles_note if self.styles.cells else "",
            "\n".join(f"- **Warning:** {markdown_text(alert)}" for alert in self.alerts),
            findings_markdown(self.findings),
            self.scope,
            self._signatures,
        )

    def paper_markdown(self) -> list[str]:
        notes = (self.paper.caption, self.scope, *self.alerts)
        return _blocks(
            self.paper.plain.markdown(),
            *map(markdown_text, notes),
            self._symptoms,
            self._signatures,
        )

    def _comments(self, *own: str) -> list[str]:
        signatures = map(": ".join, self.summary.signatures)
        return latex_comments([self.request.note, *own, *self.alerts, *signatures])

    def latex(self) -> list[str]:
        return [*self._comments(), self.summary.scores.latex()]

    def paper_latex(self) -> list[str]:
        return [*self._comments(self.paper.caption, self.scope), self.paper.latex()]
