"""All that a study found, and that as Markdown and LaTeX."""

from minrisk.metrics.significance import scope
from minrisk.metrics.symptoms import DEFINITIONS
from minrisk.report.alerts import alerts
from minrisk.report.comparisons import Comparisons, comparison_table
from minrisk.report.judgements import Judgement
from minrisk.report.markup import latex_comments, markdown_text
from minrisk.report.paper import PaperTable
from minrisk.report.request import TableRequest
from minrisk.report.results import Results
from minrisk.report.splits import split_row, split_table
from minrisk.report.styles import EXPLANATION, styles_table
from minrisk.report.tables import Summary


def _blocks(*blocks: str) -> list[str]:
    return ["\n\n".join(filter(None, blocks))]


def _verdicts_markdown(judgements: list[Judgement]) -> str:
    lines = []
    for judgement in judgements:
        lines.append(f"- {markdown_text(judgement.headline)}")
        lines += (f"  - {markdown_text(detail)}" for detail in judgement.details)
    return "\n".join(lines)


class StudyReport:
    def __init__(self, request: TableRequest) -> None:
        self.request, self.results = request, Results(request)
        self.summary, self.comparisons = Summary(self.results), Comparisons(self.results)
        self.judgements = [Judgement(asked, self.comparisons) for asked in request.verdicts]
        self.intervals = comparison_table(self.comparisons.main)
        self.paper = PaperTable(self.summary, self.comparisons.all, self.judgements)
        self.splits = [split_row(self.results, split) for split in request.splits]
        self.alerts = alerts(self.results, self.splits)
        self.styles, self.styles_note = styles_table(self.results), EXPLANATION
        self.seeds = len({row.seed for row in request.rows})

    @property
    def scope(self) -> str:
        if not self.comparisons.all:
            return ""
        seeds = max(len(x.difference.by_seed) for x in self.comparisons.all)
        return scope(seeds, len(self.judgements), len(self.request.looks))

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
            _verdicts_markdown(self.judgements),
            self.intervals.markdown(),
            self.scope,
            self._signatures,
        )

    def ending(self) -> list[str]:
        """What the command prints: the scores, any warnings, and a line for each judged run."""
        return _blocks(
            self.summary.scores.markdown(),
            " ".join(self.request.note.split()),
            "\n".join(f"Warning: {alert}" for alert in self.alerts),
            "\n".join(judgement.headline for judgement in self.judgements),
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
