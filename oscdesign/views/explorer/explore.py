"""Open the explorer."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from oscdesign.analysis.region import Grid
from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.views.explorer.sliders import Vary, sliders_for

if TYPE_CHECKING:
    from oscdesign.views.explorer.window import Explorer

SIZE = (12.5, 7.2)  # inches


def explore(
    model: ModelLike,
    vary: Vary | None = None,
    *,
    plane: Sequence[int] | None = None,
    bounds: ArrayLike | None = None,
    at: ArrayLike | None = None,
    output: PathLike = "explored.json",
    block: bool = True,
) -> "Explorer":
    """Open a window on a model's phase plane, with sliders. Its `net` is as they were left.

    Args:
        vary: The sliders, by the names that `sweep` takes, or as {name: (low, high)}.
        plane: The two states to show, from 0. By default the first two.
        bounds: The first view. By default the model's own range.
        at: The other states. By default those of the model's start.
        output: Where the key s saves. A name that is taken gets a number.
        block: Wait until the window is closed.
    """
    model = as_system(model)
    grid = Grid.of(model, 2, bounds, plane, model.start if at is None else at)
    sliders = sliders_for(model, grid.plane, vary)

    from matplotlib import pyplot
    from matplotlib.backends import BackendFilter, backend_registry  # type: ignore[attr-defined]

    try:
        figure = pyplot.figure(figsize=SIZE)
    except ImportError:  # the backend that was asked for has no screen
        figure = None
    windowless = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)  # type: ignore[no-untyped-call]
    backend = pyplot.get_backend().lower() if figure else ""
    if figure is None or backend in windowless or "inline" in backend:
        if figure:
            pyplot.close(figure)
        raise InputError(
            "there is no display for a window, or Python has neither Tk nor Qt: "
            "`oscdesign basins --plot` and `oscdesign report` write the same pictures to files"
        )
    from oscdesign.views.explorer.window import Explorer

    if figure.canvas.manager:
        figure.canvas.manager.set_window_title("oscdesign explore")
    explorer = Explorer(figure, model, grid, sliders, Path(output))
    pyplot.show(block=block)
    return explorer
