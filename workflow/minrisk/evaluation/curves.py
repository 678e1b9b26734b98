"""Plots how each run of a study learned."""

import math
import textwrap
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minrisk.evaluation.results import Result
from minrisk.storage import staged

COLUMNS = 4
COLOURS = {"train": "tab:orange", "valid": "tab:blue"}


def _panels(results: list[Result]) -> dict[tuple[str, str], list[Result]]:
    """A run's loss, its reward, or both if it trained on both. Each seed is drawn once."""
    panels: dict[tuple[str, str], dict[int, Result]] = {}
    for result in results:
        for figure in ("loss", "reward"):
            if any(figure in point for point in result.curves["train"]):
                panels.setdefault((result.request.run, figure), {})[result.request.seed] = result
    return {key: list(seeds.values()) for key, seeds in panels.items()}


def _draw(axes: Axes, run: str, figure: str, seeds: list[Result]) -> None:
    for result in seeds:
        for split, colour in COLOURS.items():
            points = [point for point in result.curves[split] if figure in point]
            axes.plot(
                [point["step"] for point in points],
                [point[figure] for point in points],
                color=colour,
                linewidth=1,
                marker="." if split == "valid" else None,
                label=split if result is seeds[0] else None,
            )
    axes.set_title(run, fontsize="medium")
    axes.set(xlabel="step", ylabel="loss (nats a token)" if figure == "loss" else figure)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")


def plot_curves(title: str, results: list[Result], folder: Path) -> None:
    panels = _panels(results)
    columns = min(len(panels), COLUMNS)
    rows = math.ceil(len(panels) / columns)
    page = Figure(figsize=(3.4 * columns, 2.6 * rows + 0.5), layout="constrained")
    page.suptitle(textwrap.fill(title, 42 * columns), fontsize="medium", parse_math=False)
    for number, ((run, figure), seeds) in enumerate(panels.items(), 1):
        _draw(page.add_subplot(rows, columns, number), run, figure, seeds)
    for kind in ("png", "pdf"):
        with staged(folder / f"curves.{kind}") as scratch:
            page.savefig(scratch, format=kind, dpi=100)
