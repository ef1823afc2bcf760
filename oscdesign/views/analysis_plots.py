"""Pictures of an analysis. Each `plot_` function draws on the given axes, and returns them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oscdesign.analysis.analyze import Analysis
from oscdesign.analysis.region import Grid
from oscdesign.numerics.arrays import wrapped
from oscdesign.values import Array
from oscdesign.views.basin_plots import plot_attractors, plot_flow
from oscdesign.views.labels import channel_label, label_plane, legend, state_name, time_label
from oscdesign.views.style import BLUE, GREEN, GREY, NULLCLINES, PALETTE, RED, Picture, colour

_ISOCHRONS = 12
_LISTED = 8


def analysis_figure(analysis: Analysis, plane: Sequence[int] | None = None) -> Figure:
    net, cycle = analysis.model, analysis.cycle
    if cycle is None or not cycle.has_phase:
        figure = Picture((7, 7.2))
        plot_plane(figure.subplots(), analysis, plane)
        return figure
    figure = Picture((13, 7.2))
    panels = figure.subplot_mosaic("PC;PR;PM", width_ratios=[1.15, 1])
    plot_plane(panels["P"], analysis, plane)
    _plot_states(panels["C"], cycle.states, [state_name(net, k) for k in range(net.size)])
    panels["C"].set(title=f"The cycle, period {cycle.period:.6g}", ylabel="state")
    plot_phase_response(panels["R"], analysis)
    plot_multipliers(panels["M"], analysis)
    return figure


def plot_plane(axes: Axes, analysis: Analysis, plane: Sequence[int] | None = None) -> Axes:
    """The attractors and isochrons. For two states, also flow, nullclines and unstable points."""
    net, cycle = analysis.model, analysis.cycle
    if net.size == 1:
        plot_attractors(axes, analysis.attractors, (0, 1)).set(yticks=[])
        label_plane(axes, net, (0, 1))
        return axes
    plane = Grid.of(net, 2, plane=plane).plane
    bounds = _view(analysis, plane)
    if net.size == 2:
        plot_flow(axes, analysis.rollout, Grid.of(net, 2, bounds, plane))
        for k, curves in enumerate(analysis.nullclines(bounds[list(plane)])):
            for curve in curves:
                label = f" {state_name(net, k)} nullcline"
                axes.plot(*curve.T[list(plane)], label=label, **NULLCLINES[k])
        for point in analysis.unstable_points:
            x, y = point.states[0, list(plane)]
            axes.plot(x, y, "wo", markeredgecolor="black", zorder=5, label=f"{point.verdict} point")
    if cycle is not None and cycle.has_phase:
        x, y, phase = analysis.isochrons(None, plane, bounds, 96 if net.size <= 16 else 36)
        for level in np.arange(_ISOCHRONS) / _ISOCHRONS:
            # Phase wraps round, so each contour sees only the phases near its own.
            offset = wrapped(phase.T - level)
            near = np.ma.masked_where(~(np.abs(offset) < 0.25), offset)
            axes.contour(x, y, near, [0], colors=GREEN, linewidths=0.9)
        label = f"isochrons, 1/{_ISOCHRONS} cycle apart"
        axes.plot([], [], color=GREEN, linewidth=0.9, label=label)
    plot_attractors(axes, analysis.attractors, plane)
    axes.set(xlim=bounds[0], ylim=bounds[1])
    label_plane(axes, net, plane)
    isochrons = "; isochrons in the plane through phase 0" if cycle else ""
    axes.set_title("Phase plane" if net.size == 2 else f"Attractors, projected{isochrons}")
    handles, labels = axes.get_legend_handles_labels()
    keys = dict(list(dict(zip(labels, handles, strict=True)).items())[: 2 * _LISTED])
    legend(axes, "below", keys.values(), keys, ncols=3)
    return axes


def plot_phase_response(axes: Axes, analysis: Analysis) -> Axes:
    axes.axhline(0, color=GREY, linewidth=0.8)
    advance = analysis.phase_response().advance
    sizes = np.abs(advance).max(axis=0)
    felt = np.flatnonzero(sizes > 1e-6 * sizes.max())  # a pacemaker feels none of its followers
    _plot_states(axes, advance[:, felt], [state_name(analysis.model, k) for k in felt.tolist()])
    rest = "; kicks to the other states have none" if len(felt) < len(sizes) else ""
    axes.set(title=f"Phase response{rest}", ylabel="cycles per unit kick")
    return axes


def plot_multipliers(axes: Axes, analysis: Analysis) -> Axes:
    """Their sizes. Where the cycle has a phase, the first is its 1. The rest must be under 1."""
    assert analysis.cycle is not None and analysis.cycle.multipliers is not None
    sizes = np.abs(analysis.cycle.multipliers)
    axes.axhline(1, color=RED, linestyle="--", linewidth=1)
    axes.plot(np.arange(len(sizes)) + 1, sizes, "o", color=colour(0))
    axes.set(title="Floquet multipliers", xlabel="rank", ylabel="size")
    axes.set(xlim=(0.5, len(sizes) + 0.5), ylim=(-0.06, 1.1))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return axes


def plot_outputs(axes: Axes, analysis: Analysis) -> Axes:
    """Over one turn of the model's own cycle."""
    net, cycle = analysis.model, analysis.cycle
    assert cycle is not None
    names = [channel_label(net, channel) for channel in range(len(net.channels))]
    _plot_states(axes, net.outputs(cycle.states), names).set_ylabel("output")
    return axes


def plot_recovery(axes: Axes, analysis: Analysis) -> Axes:
    """How far from the cycle the states are, after random kicks of 10% to each."""
    times, distances = analysis.kick_distances()
    low, middle, high = 100 * np.quantile(distances.clip(1e-4, 1e3), [0.05, 0.5, 0.95], axis=1)
    axes.fill_between(times, low, high, color=BLUE, alpha=0.2, linewidth=0, label="90% of kicks")
    axes.semilogy(times, middle, color=BLUE, label="median")
    axes.set(title="Recovery from a kick", ylabel="distance, % of the swing", xlim=times[[0, -1]])
    axes.set_xlabel(time_label(analysis.model, "time since the kick"), parse_math=False)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    return axes


def _plot_states(axes: Axes, values: Array, names: Sequence[str]) -> Axes:
    phase, closed = np.linspace(0, 1, len(values) + 1), np.vstack([values, values[:1]])
    for k, name in enumerate(names[: len(PALETTE)]):
        # A label that starts with an underscore would be left out.
        axes.plot(phase, closed[:, k], color=colour(k), zorder=3, linewidth=1.3, label=f" {name}")
    if rest := axes.plot(phase, closed[:, len(PALETTE) :], color=GREY, linewidth=1.3):
        rest[0].set_label("the rest")
    axes.set(xlabel="phase, in cycles", xlim=(0, 1))
    legend(axes, "right")
    return axes


def _view(analysis: Analysis, plane: Sequence[int]) -> Array:
    """Bounds that hold every attractor with room to spare, and for two states every fixed point."""
    shown = [*analysis.attractors, *(analysis.unstable_points if analysis.model.size == 2 else ())]
    box = analysis.model.box.part(plane, None)
    states = np.vstack([found.states[:, list(plane)] for found in shown] or [box.centre])
    low, high = states.min(axis=0), states.max(axis=0)
    room = np.where(high - low > 1e-3 * box.half, 0.4 * (high - low), box.half)
    # Beyond its own range a model may mean nothing, as with a negative concentration.
    least, most = np.minimum(box.ends[0], low - room / 8), np.maximum(box.ends[1], high + room / 8)
    return np.c_[np.maximum(low - room, least), np.minimum(high + room, most)]
