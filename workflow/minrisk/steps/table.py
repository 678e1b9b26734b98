"""Write a study's tables, comparisons, plots, report and provenance into the folder OUTPUT."""

import warnings
from pathlib import Path

from matplotlib import rc_context

from minrisk.config.evaluation_paths import EVIDENCE
from minrisk.jobs.tables import UNDECIDED, TableJobRequest
from minrisk.provenance import environment
from minrisk.report import breakdowns, curves, lengths, page, plots
from minrisk.report.evidence import write_evidence
from minrisk.report.judgements import comparison_rows, verdict_lines
from minrisk.report.markup import as_tsv
from minrisk.report.sentences import sentence_lines
from minrisk.report.study import StudyReport
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import write_json, write_lines


def _plot(report: StudyReport, gains: list[lengths.Gain], folder: Path) -> dict[str, plots.Saved]:
    results = report.results
    title = ". ".join(filter(None, (report.request.study, report.request.note)))
    pages = {
        "gains": breakdowns.plot_gains(results, report.comparisons.main),
        "compute": breakdowns.plot_compute(results),
        "diagnostics": curves.plot_diagnostics(results),
        "lengths": lengths.plot_lengths(results),
        "gains-by-length": lengths.plot_gains_by_length(results, gains),
        "beams": breakdowns.plot_beams(results),
    }
    (folder / "plots").mkdir(parents=True, exist_ok=True)
    saved = {name: plots.save(x, folder / "plots" / name) for name, x in pages.items() if x}
    learning = curves.plot_curves(title, results)
    return saved | {"curves": plots.save(learning, folder / "curves")}


def _provenance(report: StudyReport) -> dict[str, object]:
    records = [
        result.request.model_dump()
        | {"scores": result.scores, "tuning": result.tuning}
        | {"model": result.models[0].provenance if len(result.models) == 1 else None}
        for result in report.results.rows
    ]
    return {**environment(), "splits": report.splits, "rows": records}


def table(request: TableJobRequest) -> None:
    report, folder = StudyReport(request.settings), request.output
    gains = lengths.gains_by_length(report.comparisons)
    compared = comparison_rows(report.comparisons, report.judgements)
    write_json(folder / "provenance.json", _provenance(report) | {"own_files": request.own_files})
    with rc_context(plots.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # of a name in another script
        pictures = _plot(report, gains, folder)
    files = {
        "report.html": [page.render(report, pictures, request.own_files)],
        "summary.txt": report.ending(),
        "verdicts.tsv": verdict_lines(report.judgements),
        "comparisons.tsv": as_tsv(compared),
        "lengths.tsv": as_tsv([gain.row() for gain in gains]),
        "sentences.tsv": list(sentence_lines(report.results)),
        "paper.md": report.paper_markdown(),
        "paper.tex": report.paper_latex(),
        "table.md": report.markdown(),
        "table.tex": report.latex(),
        "table.tsv": as_tsv(report.summary.by_seed),
    }
    for name, lines in files.items():
        write_lines(folder / name, lines)
    write_evidence(folder / EVIDENCE, report.judgements)
    write_json(folder / UNDECIDED, [x.asked.run for x in report.judgements if x.is_open])
    for alert in report.alerts:
        log.info("%s", alert)
    log.info("%d rows, %d comparisons", len(report.results.rows), len(compared))


if __name__ == "__main__":
    run_step(table, TableJobRequest, __doc__)
