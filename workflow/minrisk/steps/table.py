"""Write a study's tables, comparisons, plots, report and provenance into the folder OUTPUT."""

from argparse import Namespace
from pathlib import Path

from minrisk.config.base import parse
from minrisk.provenance import environment
from minrisk.report import breakdowns, curves, page, plots, tables
from minrisk.report.comparisons import Comparison, compare_runs
from minrisk.report.results import Results, TableRequest
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import write_json, write_lines


def _plot(results: Results, comparisons: list[Comparison], folder: Path) -> dict[str, Path]:
    title = ". ".join(filter(None, (results.request.study, results.request.note)))
    pages = {
        "gains": breakdowns.plot_gains(comparisons),
        "diagnostics": curves.plot_diagnostics(results.models),
        "lengths": breakdowns.plot_lengths(results),
        "beams": breakdowns.plot_beams(results),
    }
    saved = {name: plots.save(x, folder / "plots" / name) for name, x in pages.items() if x}
    return saved | {
        "curves": plots.save(curves.plot_curves(title, results.models), folder / "curves")
    }


def table(arguments: Namespace) -> None:
    request, folder = parse(TableRequest, arguments.settings, "settings"), arguments.output
    results = Results(request)
    rows, splits = [result.row() for result in results.rows], results.split_rows()
    comparisons = compare_runs(results)
    records = [
        {**result.request.model_dump(), "scores": result.scores, "model": result.provenance}
        for result in results.rows
    ]
    record = {**environment(), "splits": splits, "rows": records}
    write_json(folder / "provenance.json", record)
    pictures = _plot(results, comparisons, folder)
    write_lines(folder / "report.html", [page.render(results, comparisons, pictures, record)])
    compared, findings = [x.row() for x in comparisons], [x.sentence for x in comparisons]
    write_lines(folder / "comparisons.tsv", tables.as_tsv(compared) if compared else [])
    write_lines(
        folder / "table.md", tables.as_markdown(request.study, request.note, rows, splits, findings)
    )
    write_lines(folder / "table.tex", tables.as_latex(request.note, rows))
    write_lines(folder / "table.tsv", tables.as_tsv(rows))
    log.info("%d rows, %d comparisons", len(rows), len(comparisons))


if __name__ == "__main__":
    example = "{study: NAME, rows: [{run: NAME, dataset: NAME, test: NAME}, ...]}"
    run_step(table, step_parser(__doc__, example))
