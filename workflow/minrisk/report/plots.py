"""What all plots share: their panels, their look, and how they are saved."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from minrisk.report.results import Results
from minrisk.storage import staged

STYLE: Any = {
    "text.parse_math": False,  # a dollar in a user's name or note is a dollar
    "figure.constrained_layout.h_pad": 0.08,  # inches: a title keeps clear of the panel above
    "pdf.fonttype": 42,  # TrueType: publishers reject the default, Type 3
}


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """`size` is a panel's, in inches."""
    columns = min(count, columns) or 1
    rows = math.ceil(count / columns) or 1
    page = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    grid = [page.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return page, grid


def run_colours(results: Results) -> dict[str, ColorType]:
    """The same in every plot of a study: ten strong colours, then their pale forms."""
    palette, runs = colormaps["tab20"], (result.request.run for result in results.rows)
    return {run: palette(2 * n % 20 + n // 10 % 2) for n, run in enumerate(dict.fromkeys(runs))}


def legend_beside(axes: Axes) -> None:
    axes.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


class Saved(NamedTuple):
    pdf: Path
    png: Path


def save(page: Figure, stem: Path) -> Saved:
    saved = Saved(stem.with_suffix(".pdf"), stem.with_suffix(".png"))
    if layout := page.get_layout_engine():  # once, since that takes longer than the drawing
        layout.execute(page)
        page.set_layout_engine(None)
    for kind, path in saved._asdict().items():
        with staged(path) as scratch:
            page.savefig(scratch, format=kind, dpi=100)
    return saved
