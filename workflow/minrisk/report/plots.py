"""What all plots share: their panels, their look, and how they are saved."""

import math
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from minrisk.storage import staged

STYLE: Any = {"text.parse_math": False}  # a dollar in a user's name or note is a dollar


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """`size` is a panel's, in inches."""
    columns = min(count, columns) or 1
    rows = math.ceil(count / columns) or 1
    page = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    grid = [page.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return page, grid


def colours(runs: list[str]) -> dict[str, ColorType]:
    """Ten strong colours, then their pale forms."""
    palette = colormaps["tab20"]
    return {run: palette(2 * n % 20 + n // 10 % 2) for n, run in enumerate(dict.fromkeys(runs))}


def legend_beside(axes: Axes) -> None:
    axes.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def save(page: Figure, stem: Path) -> Path:
    """As PDF and as PNG. Returns the PNG's path."""
    for kind in ("pdf", "png"):
        with staged(path := stem.with_suffix(f".{kind}")) as scratch:
            page.savefig(scratch, format=kind, dpi=100)
    return path
