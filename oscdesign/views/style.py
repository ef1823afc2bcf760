"""What all pictures share."""

from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from oscdesign.disk import PathLike, replacing
from oscdesign.models.net import Net
from oscdesign.values import Array

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#BBBBBB"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#F0E442")


def pale(colour: str) -> Array:
    """A tint for areas that lines are drawn over."""
    return 0.55 + 0.45 * np.array(to_rgb(colour))


def channel_label(net: Net, channel: int) -> str:
    """Its name, with its unit where the model has one."""
    name, units = net.channels[channel], net.notes.get("units")
    return f"{name} ({units[name]})" if isinstance(units, dict) and name in units else name


def saved(figure: Figure, path: PathLike | None) -> Figure:
    """Write the figure if there is a path, atomically."""
    if path is not None:
        with replacing(path) as draft:
            figure.savefig(draft, format=Path(path).suffix[1:].lower() or "png", dpi=110)
    return figure
