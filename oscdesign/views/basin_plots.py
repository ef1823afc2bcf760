"""Pictures of a basin scan. Each `plot_` function draws on the given axes, and returns them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from oscdesign.analysis.basins.scan import Basins
from oscdesign.analysis.region import Grid
from oscdesign.orbits.attractor import CYCLE, DIVERGED, FIXED_POINT, UNDECIDED, Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array
from oscdesign.views.attractor_summary import headline, percent
from oscdesign.views.labels import label_plane, legend, time_label
from oscdesign.views.style import Picture, basin_fills, colour

_PIXELS, _DOTS = 1024, 20_000  # more starts than these are thinned
_LISTED = 12


def basins_figure(basins: Basins, times: bool = False) -> Figure:
    figure = Picture((13 if times else 7, 7.2))
    panels = figure.subplots(1, 2 if times else 1, squeeze=False)[0]
    plot_basins(panels[0], basins)
    if times:
        plot_times(panels[1], basins)
    return figure


def plot_basins(axes: Axes, basins: Basins) -> Axes:
    """Each start in its attractor's colour. Over a grid of a two-neuron net, the flow too."""
    net, starts, count = basins.model, basins.starts, len(basins.attractors)
    fills = basin_fills(map(colour, range(count)))
    plane = _paint(axes, basins, fills[basins.labels[_thinning(basins)]])
    if isinstance(starts, Grid) and net.size == 2:
        plot_flow(axes, basins.scanner.finder.rollout, starts)
    plot_attractors(axes, basins.attractors, plane)

    names = [f"{k}: {headline(found)}" for k, found in enumerate(basins.attractors[:_LISTED])]
    listed = [*enumerate(names), (UNDECIDED, "undecided"), (DIVERGED, "diverged")]
    keys = []
    for k, name in listed:
        if share := basins.counts[k] / basins.labels.size:
            keys.append(Patch(fc=fills[k], ec="black", lw=0.5, label=f"{name} ({percent(share)})"))
    more = f"{count - _LISTED} more attractors are not listed" if count > _LISTED else None
    legend(axes, "below", handles=keys, title=more)
    projected = ", with the attractors projected" if net.size > 2 else ""
    axes.set_title(f"Basins of attraction{projected}")
    return axes


def plot_times(axes: Axes, basins: Basins) -> Axes:
    times = basins.times[_thinning(basins)]
    highest = np.quantile(times[np.isfinite(times)], 0.99) if np.isfinite(times).any() else 1
    _paint(axes, basins, times, cmap="viridis", vmin=0, vmax=highest)
    painted = [*axes.images, *axes.collections][0]
    axes.figure.colorbar(painted, ax=axes, label=time_label(basins.model), extend="max")
    axes.set_title("Time to converge")
    return axes


def plot_attractors(axes: Axes, attractors: Sequence[Attractor], plane: Sequence[int]) -> Axes:
    for k, found in enumerate(attractors):
        states = np.c_[found.states, 0 * found.states]  # a lone state is drawn along a line
        x, y = np.vstack([states, states[:1]])[:, list(plane)].T
        style: dict[str, Any] = {"color": colour(k), "zorder": 4, "label": headline(found)}
        if found.has_phase:
            axes.plot(x, y, color="black", linewidth=3.6, zorder=4)
            axes.plot(x, y, linewidth=2, **style)
        elif found.kind in (FIXED_POINT, CYCLE):
            axes.plot(x, y, "o", markersize=9, markeredgecolor="black", **style)
        else:
            axes.plot(x, y, ".", markersize=1.5, **style)
    return axes


def plot_flow(axes: Axes, rollout: Rollout, view: Grid) -> Axes:
    """Streamlines of two states. For a map they follow the direction of its step."""
    cells = Grid.of(rollout.system, 64, [view.x[[0, -1]], view.y[[0, -1]]], view.plane)
    rates = rollout.velocity(cells.all_states()).T[list(view.plane)]
    u, v = rates.reshape(2, 64, 64).mT
    axes.streamplot(cells.x, cells.y, u, v, color="0.4", linewidth=0.5, arrowsize=0.7, density=0.9)
    return axes


def _thinning(basins: Basins) -> tuple[slice, ...]:
    if isinstance(basins.starts, Grid):
        return (slice(None, None, -(-len(basins.labels) // _PIXELS)),) * 2
    return (slice(_DOTS),)


def _paint(axes: Axes, basins: Basins, values: Array, **style: Any) -> tuple[int, int]:
    """Colour the starts, and fix the view on them. Returns the plane shown."""
    starts = basins.starts
    if isinstance(starts, Grid):
        plane, box = starts.plane, (*starts.x[[0, -1]], *starts.y[[0, -1]])
        style |= {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        axes.imshow(values.swapaxes(0, 1), extent=box, **style)
    else:
        plane, points = (0, 1), starts.points[:_DOTS]
        heights = points[:, 1] if basins.model.size > 1 else 0 * points
        axes.scatter(points[:, 0], heights, 8, values, **style)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    label_plane(axes, basins.model, plane)
    return plane
