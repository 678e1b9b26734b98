"""Plots of the scores: gains with their intervals, and BLEU by length and by beam size."""

import numpy as np
from matplotlib.figure import Figure

from minrisk.data.sequences import Ints
from minrisk.metrics.significance import bleu_of
from minrisk.report.comparisons import ROLES, Comparison
from minrisk.report.plots import colours, legend_beside, panels
from minrisk.report.results import Results
from minrisk.storage import read_json

VERDICT_COLOURS = {"helped": "#1a7f37", "hurt": "#c0392b", "cannot tell": "#666666"}
LENGTH_GROUPS = 5


def plot_gains(comparisons: list[Comparison]) -> Figure | None:
    if not comparisons:
        return None
    page, (axes,) = panels(1, 1, (9, 0.9 + 0.3 * len(comparisons)))
    axes.axvline(0, color="black", linewidth=0.8)
    labels = []
    for place, comparison in enumerate(comparisons):
        asked, found = comparison.request, comparison.difference
        colour = VERDICT_COLOURS[found.verdict]
        axes.hlines(place, found.low, found.high, color=colour, linewidth=2)
        axes.plot(found.mean, place, "o", color=colour)
        if len(found.by_seed) > 1:
            axes.plot(found.by_seed, [place] * len(found.by_seed), "|", color=colour, markersize=9)
        labels.append(f"{asked.run} against {ROLES[asked.role]}, {asked.test}")
    axes.set_yticks(range(len(labels)), labels, fontsize="small")
    axes.set(xlabel="difference in BLEU", ylim=(len(labels) - 0.5, -0.5))
    return page


def _span(lengths: Ints) -> str:
    return " to ".join(map(str, np.unique([min(lengths), max(lengths)]))) + f"\n({len(lengths)})"


def plot_lengths(results: Results) -> Figure:
    """Sentences are grouped by their first reference's length, in groups of about equal size."""
    tests: dict[tuple[str, str], dict[str, list[int]]] = {}
    for row in results.request.rows:
        tests.setdefault((row.dataset, row.test), {}).setdefault(row.run, []).append(row.seed)
    page, grid = panels(len(tests), 1, (9, 3))
    colour = colours([row.run for row in results.request.rows])
    for axes, ((dataset, test), runs) in zip(grid, tests.items(), strict=True):
        for run, seeds in runs.items():
            outputs = [results.output(run, dataset, test, seed) for seed in seeds]
            lengths = outputs[0].reference_lengths
            shares = np.arange(1, LENGTH_GROUPS + 1) / LENGTH_GROUPS
            tops = np.unique(np.quantile(lengths, shares, method="inverted_cdf"))
            groups = [np.searchsorted(tops, lengths) == place for place in range(len(tops))]
            scores = [[bleu_of(x.counts[group].sum(0)) for group in groups] for x in outputs]
            names = [_span(lengths[group]) for group in groups]
            axes.plot(names, np.mean(scores, 0), ".-", color=colour[run], linewidth=1, label=run)
        axes.set(xlabel="words in the reference (sentences)", ylabel="BLEU")
        axes.set_title(f"{dataset}, {test}", fontsize="medium")
        legend_beside(axes)
    return page


def plot_beams(results: Results) -> Figure | None:
    if not results.request.beams:
        return None
    first = [x for x in results.models if x.request.seed == results.rows[0].request.seed]
    datasets = list(dict.fromkeys(result.request.dataset for result in first))
    page, grid = panels(len(datasets), 1, (9, 2.8))
    colour = colours([row.run for row in results.request.rows])
    for result in first:
        run, dataset = result.request.run, result.request.dataset
        scores, axes = read_json(result.folder / "beams.json"), grid[datasets.index(dataset)]
        axes.plot(list(scores), list(scores.values()), ".-", color=colour[run], lw=1, label=run)
        axes.set(xlabel="beam size", ylabel="validation BLEU")
        axes.set_title(dataset, fontsize="medium")
        legend_beside(axes)
    return page
