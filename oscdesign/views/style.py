"""What all pictures share: the figure and its colours."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from oscdesign.disk import PathLike, replacing
from oscdesign.values import Array

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#BBBBBB"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#F0E442")
NULLCLINES: tuple[dict[str, Any], ...] = (
    {"color": RED, "linestyle": "--"},
    {"color": PALETTE[3], "linestyle": "-."},
)


class Picture(Figure):
    """A figure that pyplot does not hold on to, and that a notebook shows by itself."""

    def __init__(self, size: tuple[float, float]) -> None:
        super().__init__(size, layout="constrained")

    def png(self, dpi: float = 100) -> bytes:
        self.savefig(buffer := BytesIO(), format="png", dpi=dpi)
        return buffer.getvalue()

    _repr_png_ = png


def colour(label: int) -> str:
    return PALETTE[label % len(PALETTE)]


def pale(colour: str) -> Array:
    """A tint for areas that lines are drawn over."""
    return 0.55 + 0.45 * np.array(to_rgb(colour))


def basin_fills(colours: Iterable[str]) -> Array:
    """Indexed by label: a tint for each attractor, then diverged and undecided."""
    return np.array([*map(pale, colours), to_rgb("#555555"), to_rgb("white")])


def saved(figure: Figure, path: PathLike | None) -> Figure:
    """Write the figure if there is a path, atomically."""
    if path is not None:
        with replacing(path) as draft:
            figure.savefig(draft, format=Path(path).suffix[1:].lower() or "png", dpi=110)
    return figure
