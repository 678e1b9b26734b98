"""A study's report: one HTML file that holds its pictures, and needs no network."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from minrisk.config.metrics import metric_title
from minrisk.metrics.scorers import shown
from minrisk.metrics.symptoms import DEFINITIONS
from minrisk.report.comparisons import worth_saying
from minrisk.report.costs import costs
from minrisk.report.markup import Table
from minrisk.report.results import Results, values_text
from minrisk.report.sentences import changed_sentences
from minrisk.report.splits import split_table
from minrisk.report.study import StudyReport

GRID_HEADINGS = {"run": "Run", "seed": "Seed", "values": "Settings", "score": "Validation"}


def _validation(point: dict[str, Any], chosen: bool) -> str:
    remarks = ["chosen"] * chosen + ["diverged"] * bool(point.get("diverged"))
    if point["score"] is not None:
        remarks.append(f"{metric_title(point['metric'])} {shown(point['metric'], point['score'])}")
    return ", ".join(remarks)


def _grids(results: Results, grids: dict[tuple[str, int], list[dict[str, Any]]]) -> Table:
    """`grids` holds the points that each run and seed chose from, the winner first."""
    rows = [
        {"run": results.name(run), "seed": seed, "values": values_text(point)}
        | {"score": _validation(point, chosen=not place)}
        for (run, seed), points in grids.items()
        for place, point in enumerate(points)
    ]
    return Table.of(rows, GRID_HEADINGS, words=("run", "values"))


def render(report: StudyReport, pictures: dict[str, Path]) -> str:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    results = report.results
    models = [result.models[0] for result in results.trained]
    return pages.get_template("report.html.jinja").render(
        report=report,
        findings=worth_saying(report.findings),
        definitions=DEFINITIONS,
        models=models,
        pictures={name: base64.b64encode(x.read_bytes()).decode() for name, x in pictures.items()},
        sweeps=_grids(results, {(x.run, x.seed): x.sweep for x in models}),
        tunings=_grids(results, {(x.request.run, x.request.seed): x.tuning for x in results.rows}),
        changes=changed_sentences(results),
        splits=split_table(report.splits),
        costs=costs(results),
        as_json=lambda content: json.dumps(content, indent=1, ensure_ascii=False),
    )
