"""A study's table as TSV, Markdown and LaTeX."""

import re
from typing import Any

from tabulate import tabulate

Row = dict[str, Any]

RESULT_HEADINGS = {
    "run": "Run",
    "test": "Test",
    "seed": "Seed",
    "bleu": "BLEU",
    "chrf": "chrF",
    "paper_bleu": "Paper's way",
    "paper_scale": "on",
    "published": "Published",
    "steps": "Steps",
    "best_step": "Best step",
}
SPLIT_HEADINGS = {
    "dataset": "Dataset",
    "split": "Split",
    "pairs": "Pairs",
    "published_pairs": "Published",
    "dropped": "Dropped",
}


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _render(rows: list[Row], headings: dict[str, str], style: str) -> str:
    """The columns that have something to show. Names that look like numbers stay as they are."""
    keys = [key for key in headings if any(row[key] is not None for row in rows)]
    numeric = [any(isinstance(row[key], int | float) for row in rows) for key in keys]
    return tabulate(
        [[_cell(row[key]) for key in keys] for row in rows],
        [headings[key] for key in keys],
        style,
        disable_numparse=True,
        colalign=["right" if is_numeric else "left" for is_numeric in numeric],
    )


def _signatures(rows: list[Row]) -> list[str]:
    metrics = (("BLEU", "bleu_signature"), ("chrF", "chrf_signature"))
    return list(dict.fromkeys(f"{name}: `{row[key]}`" for name, key in metrics for row in rows))


def as_tsv(rows: list[Row]) -> list[str]:
    """No cell needs quoting: names start with a letter or a digit, and hold no white space."""
    return ["\t".join(rows[0]), *("\t".join(map(_cell, row.values())) for row in rows)]


def as_markdown(study: str, note: str, rows: list[Row], splits: list[Row]) -> list[str]:
    plain_note = re.sub(r"([\\`*_<>\[\]#|])", r"\\\1", " ".join(note.split()))
    blocks = [
        f"# {study}",
        plain_note,
        _render(splits, SPLIT_HEADINGS, "pipe") if splits else "",
        _render(rows, RESULT_HEADINGS, "pipe"),
        "\n".join(f"- {signature}" for signature in _signatures(rows)),
    ]
    return ["\n\n".join(filter(None, blocks))]


def as_latex(note: str, rows: list[Row]) -> list[str]:
    comments = ["Needs \\usepackage{booktabs}.", " ".join(note.split()), *_signatures(rows)]
    table = _render(rows, RESULT_HEADINGS, "latex_booktabs")
    return [*(f"% {comment}" for comment in comments if comment), table]
