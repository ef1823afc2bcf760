"""Pictures of a sweep. Each `plot_` function draws on the given axes, and returns them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from oscdesign.analysis.sweeps.sweep import Sweep
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, OTHER
from oscdesign.values import Array
from oscdesign.views.labels import channel_label, legend, time_label
from oscdesign.views.style import BLUE, GREEN, GREY, ORANGE, PALETTE, Picture, pale

_COLOURS = {FIXED_POINT: ORANGE, CYCLE: BLUE, OTHER: GREEN}
_LABELS = {"period": "period", "floquet": "Floquet multiplier", "share": "share of the starts"}


def sweep_figure(sweep: Sweep) -> Figure:
    if len(sweep.shape) == 2:
        figure = Picture((13, 6.2))
        left, right = figure.subplots(1, 2)
        plot_regimes(left, sweep)
        plot_period_map(right, sweep)
        return figure
    figure = Picture((12, 6.2))
    mosaic: Any = [["diagram", name] for name in _LABELS]
    panels = figure.subplot_mosaic(mosaic, width_ratios=[1.4, 1], sharex=True)
    plot_bifurcations(panels["diagram"], sweep)
    for name in _LABELS:
        plot_figure(panels[name], sweep, name)
        panels[name].xaxis.label.set_visible(name == "share")
    return figure


def plot_bifurcations(axes: Axes, sweep: Sweep, channel: int | None = None) -> Axes:
    """Each attractor's range in one channel: by default the first that is not constant."""
    if channel is None:
        channel = int(sweep.model.moving.argmax())
    for values, rows, style in _branches(sweep):
        low, high = rows["low"][:, channel], rows["high"][:, channel]
        axes.fill_between(values, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(values, np.c_[low, high], **style)
    kinds = [kind for kind in _COLOURS if kind in sweep.rows["kind"]]
    keys = [Line2D([], [], c=_COLOURS[k], label=k.replace(OTHER, "torus or chaos")) for k in kinds]
    placing: Any = ("data", "axes fraction"), "offset points"
    for value in _event_values(sweep):
        axes.annotate(f"{value:.4g}", (value, 0.01), (3, 0), *placing, size=8, rotation=90)
    axes.margins(y=0.16)  # room for those labels, and the legend
    axes.legend(handles=keys, frameon=False, loc="upper left", ncols=3)
    axes.set_title("Bifurcation diagram")
    axes.set_ylabel(channel_label(sweep.model, channel), parse_math=False)
    return _frame(axes, sweep)


def plot_figure(axes: Axes, sweep: Sweep, name: str) -> Axes:
    """The attractors' "period", "floquet" or "share"."""
    for values, rows, style in _branches(sweep):
        axes.plot(values, rows[name], **style)
    if name != "period":
        axes.set_ylim(-0.05, 1.05)
    label = time_label(sweep.model, name) if name == "period" else _LABELS[name]
    axes.set_ylabel(label, parse_math=False)
    return _frame(axes, sweep)


def plot_regimes(axes: Axes, sweep: Sweep) -> Axes:
    names, index = sweep.regimes
    fills = np.array([*map(pale, PALETTE), pale(GREY)])
    axes.pcolormesh(*sweep.values, fills[np.minimum(index.T, len(PALETTE))], rasterized=True)
    shown = [*names[: len(PALETTE)], "rarer mixtures"] if len(names) > len(PALETTE) else names
    keys = [Patch(fc=fills[k], ec="black", label=name) for k, name in enumerate(shown)]
    legend(axes, "below", handles=keys)
    return _plane(axes, sweep, "Regimes")


def plot_period_map(axes: Axes, sweep: Sweep) -> Axes:
    """The period of the cycle with the largest share, over the regimes' borders."""
    if np.isfinite(sweep.period).any():
        low, high = np.nanquantile(sweep.period, [0, 0.99])
        scale = (LogNorm if high > 4 * low else Normalize)(low, high)
        mesh = axes.pcolormesh(*sweep.values, sweep.period.T, norm=scale, rasterized=True)
        bar = axes.figure.colorbar(mesh, ax=axes, label="period", extend="max", format="{x:g}")
        bar.minorformatter = bar.formatter
    names, index = sweep.regimes
    if min(sweep.shape) > 1 and len(names) > 1:
        for k in range(len(names)):
            axes.contour(*sweep.values, k == index.T, [0.5], colors="black", linewidths=0.6)
    return _plane(axes, sweep, "Period (white: no cycle)")


def _branches(sweep: Sweep) -> Iterator[tuple[Array, Array, dict[str, Any]]]:
    for branch in np.unique(sweep.rows["branch"]):
        rows = sweep.rows[sweep.rows["branch"] == branch]
        style = {"color": _COLOURS[rows["kind"][0]], "marker": ".", "markersize": 3}
        yield sweep.values[0][rows["cell"]], rows, style


def _event_values(sweep: Sweep) -> list[float]:
    """Those far enough apart to label."""
    kept: list[float] = []
    for event in sweep.events:
        if not kept or event.value - kept[-1] > np.ptp(sweep.values[0]) / 40:
            kept.append(event.value)
    return kept


def _frame(axes: Axes, sweep: Sweep) -> Axes:
    for event in sweep.events:
        axes.axvline(event.value, color=GREY, linewidth=0.8, zorder=0)
    axes.set_xlabel(sweep.names[0])
    return axes


def _plane(axes: Axes, sweep: Sweep, title: str) -> Axes:
    axes.set(title=title, xlabel=sweep.names[0], ylabel=sweep.names[1])
    return axes
