"""Write a study's tables, curves and provenance into the folder OUTPUT."""

from argparse import Namespace

from minrisk.config.base import parse
from minrisk.evaluation import tables
from minrisk.evaluation.curves import plot_curves
from minrisk.evaluation.results import Result, TableRequest, split_row
from minrisk.provenance import environment
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import write_json, write_lines


def table(arguments: Namespace) -> None:
    request, folder = parse(TableRequest, arguments.settings, "settings"), arguments.output
    results = [Result.load(row) for row in request.rows]
    rows, splits = [result.row() for result in results], list(map(split_row, request.splits))
    records = [
        {**result.request.model_dump(), "scores": result.scores, "model": result.provenance}
        for result in results
    ]
    write_json(folder / "provenance.json", {**environment(), "splits": splits, "rows": records})
    plot_curves(". ".join(filter(None, (request.study, request.note))), results, folder)
    write_lines(folder / "table.md", tables.as_markdown(request.study, request.note, rows, splits))
    write_lines(folder / "table.tex", tables.as_latex(request.note, rows))
    write_lines(folder / "table.tsv", tables.as_tsv(rows))
    log.info("%d rows", len(rows))


if __name__ == "__main__":
    run_step(table, step_parser(__doc__, "{study: NAME, rows: [{run: NAME, test: NAME}, ...]}"))
