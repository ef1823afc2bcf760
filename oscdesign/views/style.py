"""What all pictures share."""

from pathlib import Path

from matplotlib.figure import Figure

from oscdesign.files.disk import PathLike, replacing

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#BBBBBB"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#F0E442")


def saved(figure: Figure, path: PathLike | None) -> Figure:
    """Write the figure if there is a path, atomically."""
    if path is not None:
        with replacing(path) as draft:
            figure.savefig(draft, format=Path(path).suffix[1:].lower() or "png", dpi=110)
    return figure
