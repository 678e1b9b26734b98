"""A study's table as TSV, Markdown and LaTeX."""

import re
import statistics
from datetime import timedelta
from typing import Any, NamedTuple

from tabulate import tabulate

Row = dict[str, Any]

RESULT_HEADINGS = {
    "run": "Run",
    "test": "Test",
    "seeds": "Seeds",
    "bleu": "BLEU",
    "chrf": "chrF",
    "paper_bleu": "Paper's way",
    "paper_scale": "on",
    "published": "Published",
    "steps": "Steps",
    "best_step": "Best step",
    "time": "Training time",
    "collapsed": "Collapsed",
}
SPLIT_HEADINGS = {
    "dataset": "Dataset",
    "split": "Split",
    "pairs": "Pairs",
    "published_pairs": "Published",
    "in_training": "Source is in training",
    "dropped": "Dropped",
}


class Table(NamedTuple):
    headings: list[str]
    cells: list[list[str]]
    numeric: list[bool]

    @staticmethod
    def of(rows: list[Row], headings: dict[str, str]) -> "Table":
        """The columns that have something to show."""
        keys = [key for key in headings if any(row[key] is not None for row in rows)]
        words = ("run", "test", "dataset", "split", "paper_scale", "dropped", "stage", "values")
        cells = [[_cell(row[key]) for key in keys] for row in rows]
        return Table([headings[key] for key in keys], cells, [key not in words for key in keys])

    def render(self, style: str) -> str:
        sides = ["right" if numeric else "left" for numeric in self.numeric]
        return tabulate(self.cells, self.headings, style, disable_numparse=True, colalign=sides)


def _cell(value: object) -> str:
    return "" if value is None else f"{value:z.2f}" if isinstance(value, float) else str(value)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _spread(values: list[float]) -> str:
    deviation = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.2f}{deviation}"


def over_seeds(rows: list[Row]) -> Table:
    """One row a run and test set, with the mean and the sample standard deviation."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["run"], row["test"]), []).append(row)
    summaries = []
    for group in groups.values():
        summary = group[0] | {"seeds": len(group)}
        for key in ("bleu", "chrf", "paper_bleu"):
            summary[key] = None if summary[key] is None else _spread([row[key] for row in group])
        for key in ("steps", "best_step"):
            summary[key] = round(statistics.mean(row[key] for row in group))
        summary["time"] = duration(statistics.mean(row["training_seconds"] for row in group))
        collapsed = sum(row["collapsed_at"] is not None for row in group)
        summary["collapsed"] = f"{collapsed} of {len(group)}" if collapsed else None
        summaries.append(summary)
    return Table.of(summaries, RESULT_HEADINGS)


def signatures(rows: list[Row]) -> list[tuple[str, str]]:
    metrics = (("BLEU", "bleu_signature"), ("chrF", "chrf_signature"))
    return list(dict.fromkeys((name, row[key]) for name, key in metrics for row in rows))


def as_tsv(rows: list[Row]) -> list[str]:
    """No cell needs quoting: names start with a letter or a digit, and hold no white space."""
    return ["\t".join(rows[0]), *("\t".join(map(_cell, row.values())) for row in rows)]


def as_markdown(
    study: str, note: str, rows: list[Row], splits: list[Row], findings: list[str]
) -> list[str]:
    blocks = [
        f"# {study}",
        re.sub(r"([\\`*_<>\[\]#|&])", r"\\\1", " ".join(note.split())),
        Table.of(splits, SPLIT_HEADINGS).render("pipe") if splits else "",
        over_seeds(rows).render("pipe"),
        "\n".join(f"- {finding}" for finding in findings),
        "  \n".join(f"{name}: `{signature}`" for name, signature in signatures(rows)),
    ]
    return ["\n\n".join(filter(None, blocks))]


def as_latex(note: str, rows: list[Row]) -> list[str]:
    comments = ["Needs \\usepackage{booktabs}.", " ".join(note.split())]
    comments += map(": ".join, signatures(rows))
    table = over_seeds(rows).render("latex_booktabs").replace("±", r"$\pm$")
    return [*(f"% {comment}" for comment in comments if comment), table]
