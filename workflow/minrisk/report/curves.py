"""Plots how each run of a study learned."""

import textwrap
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from minrisk.report.plots import legend_beside, panels, run_colours
from minrisk.report.results import Result, Results

SPLIT_STYLES: dict[str, dict[str, Any]] = {
    "train": {"linewidth": 1, "alpha": 0.4},
    "valid": {"linewidth": 1, "marker": "."},
}
DIAGNOSTICS = (
    ("train", "reward", "reward of samples"),
    ("train", "entropy", "entropy (nats a token)"),
    ("train", "distinct", "distinct samples"),
    ("train", "length_ratio", "length ratio of samples"),
    ("valid", "bleu", "validation BLEU"),
)


def _series(result: Result, split: str, figure: str) -> tuple[list[float], list[float]]:
    points = [point for point in result.models[0].curves[split] if figure in point]
    return [point["step"] for point in points], [point[figure] for point in points]


def _label(axes: Axes, title: str) -> None:
    axes.set_title(textwrap.fill(title, 30), fontsize="medium")
    axes.set_xlabel("step")
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))


def plot_curves(title: str, results: Results) -> Figure:
    """A panel for each run's loss, its reward, or both if it trained on both."""
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results.trained:
        for figure in ("loss", "reward"):
            if _series(result, "train", figure)[0]:
                groups.setdefault((result.request.run, figure), []).append(result)
    page, grid = panels(len(groups), 4, (3.1, 2.6))
    page.suptitle(textwrap.fill(title, 38 * min(len(groups) or 1, 4)), fontsize="medium")
    colour = run_colours(results)
    for axes, ((run, figure), seeds) in zip(grid, groups.items(), strict=True):
        for result in seeds:
            for split, style in SPLIT_STYLES.items():
                axes.plot(*_series(result, split, figure), color=colour[run], **style)
        _label(axes, results.name(run))
        axes.set_ylabel("loss (nats a token)" if figure == "loss" else figure)
    if grid:  # a study may train nothing
        keys = [Line2D([], [], color="black", label=x, **SPLIT_STYLES[x]) for x in SPLIT_STYLES]
        page.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return page


def plot_diagnostics(results: Results) -> Figure | None:
    """A row of panels for each dataset's fine-tuning runs. Rewards are on their scale of 0 to 1."""
    tuned = [x for x in results.trained if x.request.init or _series(x, "train", "reward")[0]]
    datasets = list(dict.fromkeys(result.request.dataset for result in tuned))
    if not tuned:
        return None
    count, colour = len(DIAGNOSTICS), run_colours(results)
    page, grid = panels(count * len(datasets), count, (2.6, 2.6))
    for place, axes in enumerate(grid):
        split, figure, title = DIAGNOSTICS[place % count]
        own = [x for x in tuned if x.request.dataset == datasets[place // count]]
        if split == "valid" and not any(_series(x, split, figure)[0] for x in own):
            figure, title = "agreement", "chrF against the start"  # there are no references
        for result in own:
            steps, values = _series(result, split, figure)
            reward = result.models[0].provenance["settings"]["objective"].get("reward", {})
            if figure == "reward" and values:
                if result.models[0].is_unrewarded:
                    continue
                values = [value / reward["scale"] for value in values]
            if split == "train":  # one batch says more about its sentences than about the model
                values = [fmean(values[max(n - 2, 0) : n + 3]) for n in range(len(values))]
            run, name = result.request.run, results.name(result.request.run)
            label = None if name in axes.get_legend_handles_labels()[1] else name
            style = ".-" if split == "valid" else "-"
            axes.plot(steps, values, style, color=colour[run], linewidth=0.9, label=label)
        _label(axes, title)
        if split == "valid":
            legend_beside(axes)
    return page
