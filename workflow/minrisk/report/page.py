"""A study's report: one HTML file that holds its pictures and runs no script."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from minrisk.report import tables
from minrisk.report.comparisons import Comparison
from minrisk.report.costs import costs
from minrisk.report.examples import most_changed
from minrisk.report.results import Results

SWEEP_HEADINGS = {"run": "Run", "seed": "Seed", "values": "Settings", "score": "Validation"}


def _sweeps(results: Results) -> tables.Table:
    rows = [
        {
            "run": model.request.run,
            "seed": model.request.seed,
            "values": ", ".join(f"{key}: {value}" for key, value in point["values"].items()),
            "score": f"{'chosen, ' * (not place)}{point['metric']} {point['score']:.2f}",
        }
        for model in results.models
        for place, point in enumerate(model.sweep)
    ]
    return tables.Table.of(rows, SWEEP_HEADINGS)


def render(
    results: Results,
    comparisons: list[Comparison],
    pictures: dict[str, Path],
    record: dict[str, Any],
) -> str:
    """`record` is the study's provenance."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    rows = [result.row() for result in results.rows]
    starts = [x.request for x in comparisons if x.request.role == "start"]
    return pages.get_template("report.html.jinja").render(
        study=results.request,
        table=tables.over_seeds(rows),
        comparisons=comparisons,
        models=results.models,
        pictures={name: base64.b64encode(x.read_bytes()).decode() for name, x in pictures.items()},
        sweeps=_sweeps(results),
        changes=[(asked, *most_changed(results, asked)) for asked in starts],
        splits=tables.Table.of(record["splits"], tables.SPLIT_HEADINGS),
        costs=costs(results),
        signatures=tables.signatures(rows),
        record=record,
        as_json=lambda content: json.dumps(content, indent=1, ensure_ascii=False),
    )
