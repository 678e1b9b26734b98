"""Plots of the scores: gains with their intervals, and scores against compute and beam size."""

from matplotlib.figure import Figure

from minrisk.config.metrics import metric_title
from minrisk.report.comparisons import Comparison
from minrisk.report.names import KEPT_START
from minrisk.report.plots import legend_beside, panels, run_colours
from minrisk.report.results import Model, Result, Results
from minrisk.report.splits import dataset_name
from minrisk.storage import read_json


def plot_gains(results: Results, shown: list[Comparison]) -> Figure | None:
    """A panel for each metric."""
    by_metric: dict[str, list[Comparison]] = {}
    for comparison in shown:
        by_metric.setdefault(comparison.metric, []).append(comparison)
    if not by_metric:
        return None
    height = 0.9 + 0.3 * max(map(len, by_metric.values()))
    page, grid = panels(len(by_metric), 1, (9, height))
    colours = run_colours(results)
    for axes, (metric, comparisons) in zip(grid, by_metric.items(), strict=True):
        axes.axvline(0, color="black", linewidth=0.8)
        labels = []
        for place, comparison in enumerate(comparisons):
            found, colour = comparison.difference, colours[comparison.request.run]
            axes.hlines(place, found.low, found.high, color=colour, linewidth=2)
            if (seeds := len(found.by_seed)) > 1:
                axes.plot(found.by_seed, [place] * seeds, "|", color=colour, markersize=9)
            fill = colour if comparison.is_significant else "white"
            axes.plot(found.mean, place, "o", color=colour, markerfacecolor=fill)
            kept = results.kept_start(comparison.request.run)
            run = comparison.names[0] + f" ({KEPT_START})" * kept
            labels.append(f"{run} against {comparison.opponent}, {comparison.test_set}")
        axes.set_yticks(range(len(labels)), labels, fontsize="small")
        axes.set(xlabel=f"difference in {metric_title(metric)}", ylim=(len(labels) - 0.5, -0.5))
    return page


def _compared_by(model: Model) -> list[str]:
    """Unlike rewards cannot share a panel, so the metrics that all runs have stand in."""
    if model.select not in ("reward", "last"):
        return [model.select]
    return ["chrf", "bleu"] if "bleu" in model.curves["valid"][0] else [model.select]


def plot_compute(results: Results) -> Figure | None:
    """Runs share a panel if they have the same start and validation score."""
    plots: dict[tuple[str, str, str], list[Result]] = {}
    for result in results.trained:
        (model,), asked = result.models, result.request
        first = next(iter(model.curves["valid"]), {})
        if model.provenance["steps"] and "operations" in first:
            for metric in (x for x in _compared_by(model) if x in first):
                plots.setdefault((asked.dataset, asked.init or "", metric), []).append(result)
    if not plots:
        return None
    page, grid = panels(len(plots), 1, (9, 2.8))
    colour = run_colours(results)
    for axes, ((dataset, start, metric), own) in zip(grid, plots.items(), strict=True):
        for result in own:
            run, points = result.request.run, result.models[0].curves["valid"]
            name = results.name(run)
            axes.plot(
                *([point[key] for point in points] for key in ("operations", metric)),
                ".-",
                color=colour[run],
                linewidth=1,
                label=None if name in axes.get_legend_handles_labels()[1] else name,
            )
        axes.set(xlabel="training operations", ylabel=f"validation {metric_title(metric)}")
        origin = f", from {results.name(start)}" if start else ""
        axes.set_title(dataset_name(dataset) + origin, fontsize="medium")
        legend_beside(axes)
    return page


def plot_beams(results: Results) -> Figure | None:
    seed = results.rows[0].request.seed
    first = [x for x in results.trained if x.request.seed == seed and not x.request.no_beams]
    if not first or not results.request.beams:
        return None
    datasets = list(dict.fromkeys(dataset_name(result.request.dataset) for result in first))
    page, grid = panels(len(datasets), 1, (9, 2.8))
    colour = run_colours(results)
    for result in first:
        run, dataset = result.request.run, dataset_name(result.request.dataset)
        scores, axes = read_json(result.folder / "beams.json"), grid[datasets.index(dataset)]
        label = results.name(run)
        axes.plot(list(scores), list(scores.values()), ".-", color=colour[run], lw=1, label=label)
        axes.set(xlabel="beam size", ylabel="validation BLEU")
        axes.set_title(dataset, fontsize="medium")
        legend_beside(axes)
    return page
