"""The table of what `diversity` runs write in their styles, beside plain samples."""

from pathlib import Path
from statistics import fmean

from minrisk.config import evaluation_paths
from minrisk.report.markup import Row, Table
from minrisk.report.results import Results
from minrisk.storage import read_json

HEADINGS = {
    "run": "Run",
    "test": "Test",
    "outputs": "Translations",
    "mean_bleu": "Mean BLEU",
    "best_bleu": "BLEU of the best",
    "mutual_bleu": "BLEU against each other",
    "differing": "Lines that differ (%)",
}
EXPLANATION = (
    "The best is chosen line by line, with the reference, so it bounds what a reader could pick. "
    "Samples are drawn in style 0. Each figure is the mean over the seeds."
)


def styles_table(results: Results) -> Table:
    groups: dict[tuple[str, str, str], list[Row]] = {}
    for row in (x for x in results.request.rows if x.styled):
        found = read_json(Path(evaluation_paths.styles(row.run, row.seed, row.test)))
        for name, figures in found.items():
            outputs = f"{figures.pop('count')} {name}"
            groups.setdefault((results.name(row.run), row.label, outputs), []).append(figures)
    lines = [
        {"run": run, "test": test, "outputs": outputs}
        | {key: fmean(seed[key] for seed in seeds) for key in seeds[0]}
        for (run, test, outputs), seeds in groups.items()
    ]
    return Table.of(lines, HEADINGS, words=("run", "test", "outputs"))
