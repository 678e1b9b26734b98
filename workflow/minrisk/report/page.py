"""A study's report: one HTML file that holds its plots and its LaTeX, and needs no network."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from minrisk.config.metrics import metric_title
from minrisk.metrics.scorers import shown
from minrisk.metrics.symptoms import DEFINITIONS
from minrisk.report.costs import costs
from minrisk.report.markup import Table, at_point
from minrisk.report.methods import language_pair, methods_table
from minrisk.report.plots import Saved
from minrisk.report.results import Results, values_text
from minrisk.report.samples import run_samples
from minrisk.report.sentences import changed_sentences
from minrisk.report.splits import split_table
from minrisk.report.study import StudyReport

GRID_HEADINGS = {"run": "Run", "seed": "Seed", "values": "Settings", "score": "Validation"}


def _validation(point: dict[str, Any], chosen: bool) -> str:
    metric, score = point["metric"], point["score"]
    figures = [] if score is None else [f"{metric_title(metric)} {shown(metric, score)}"]
    return ", ".join(figures + ["chosen"] * chosen + ["diverged"] * bool(point.get("diverged")))


def _grids(results: Results, grids: dict[tuple[str, int], list[dict[str, Any]]]) -> Table:
    """`grids` holds the points that each run and seed chose from, the winner first."""
    rows = [
        {"run": results.name(run), "seed": seed, "values": values_text(point)}
        | {"score": _validation(point, chosen=not place)}
        for (run, seed), points in grids.items()
        for place, point in enumerate(points)
    ]
    return Table.of(rows, GRID_HEADINGS, words=("run", "values", "score"))


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render(report: StudyReport, pictures: dict[str, Saved], own_files: dict[str, str]) -> str:
    """`own_files` holds the hash of each of the user's files."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    results = report.results
    models = [result.models[0] for result in results.trained]
    return pages.get_template("report.html.jinja").render(
        report=report,
        definitions=DEFINITIONS,
        models=models,
        pictures=pictures,
        sweeps=_grids(results, {(x.run, x.seed): x.sweep for x in models}),
        tunings=_grids(results, {(x.request.run, x.request.seed): x.tuning for x in results.rows}),
        changes=changed_sentences(results),
        samples=run_samples(results),
        languages=dict.fromkeys(map(language_pair, (x.dataset for x in report.request.rows))),
        methods=methods_table(results),
        own_files=own_files,
        splits=split_table(report.splits),
        costs=costs(results),
        at_point=at_point,
        data_url=_data_url,
        as_json=lambda content: json.dumps(content, indent=1, ensure_ascii=False),
    )
