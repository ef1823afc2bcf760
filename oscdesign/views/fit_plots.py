"""Pictures of a fit. Each `plot_` function draws on the axes it is given, and returns them."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from oscdesign.analysis.performance import LAPS, matching_outputs
from oscdesign.errors import SolveError
from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.commands import at_command
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.limbs import Limbs
from oscdesign.training.result import FitResult
from oscdesign.values import Array
from oscdesign.views.channel_sheet import ChannelSheet
from oscdesign.views.labels import channel_label, legend, short, time_label
from oscdesign.views.limb_plots import plot_gait, plot_limb_recovery
from oscdesign.views.style import BLUE, GREEN, GREY, ORANGE, RED, Picture, colour


def fit_figure(result: FitResult) -> Figure:
    """Target against result for each channel, the phase portrait and the learning curve."""
    sheet = ChannelSheet(len(result.target.channels))
    has_limbs = result.cycle is not None and Limbs.of(result.model) is not None
    heights = [sheet.height + 0.6, 3.8, *([3.2] if has_limbs else [])]
    figure = Picture((12, sum(heights) + 0.4))
    verdict = "" if result.passed else "MISSED: "
    outcome = "no cycle" if result.error is None else f"error {100 * result.error:.3g}%"
    figure.suptitle(f"{verdict}{result.neurons} neurons by {result.method}, {outcome}", size=14)

    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    sheet.finish(top, plot_channels(sheet.panels(top), result))

    plots = [plot_portrait, *learning_plots(result)]
    for plot, axes in zip(plots, bottom.subplots(1, len(plots)), strict=True):
        plot(axes, result)
    if has_limbs:
        left, right = figure.add_subfigure(grid[2]).subplots(1, 2)
        plot_gait(left, result)
        plot_limb_recovery(right, result)
    return figure


def learning_plots(result: FitResult) -> list[Callable[..., Axes]]:
    """Those that this fit's history can fill."""
    extra = {plot_weights: result.history.weights, plot_checkpoints: result.history.p_ss}
    return [plot_learning, *(plot for plot, values in extra.items() if values is not None)]


def _label(result: FitResult, name: str) -> str:
    channels = result.model.channels
    return channel_label(result.model, channels.index(name)) if name in channels else short(name)


def plot_channels(panels: Sequence[Axes], result: FitResult) -> Sequence[Axes]:
    """The target and the free run over one period, a channel to a panel, at each command."""
    target, phase = result.target, np.linspace(0, 1, 513)
    if result.cycle:
        period, states = result.period or 0, _lap(result)
    else:
        period = target.period
        states = np.array_split(_free_run(result, result.model.start), LAPS)[-1]
    times = np.linspace(0, period, len(states))
    shown = [(target, result.model, 1.0, BLUE, "free run")]
    if result.commands:
        shown = [
            (
                at.target,
                at_command(result, at.command),
                at.period / period,
                colour(k),
                f"{at.command:g}",
            )
            for k, at in enumerate(result.commands)
        ]
    for k, (asked, model, stretch, color, label) in enumerate(shown):
        wanted, found = asked.at(phase), matching_outputs(model, asked, states)
        for channel, axes in enumerate(panels):
            named = None if k else "target"
            axes.plot(
                asked.period * phase, wanted[:, channel], c=GREY, lw=4.5, zorder=1, label=named
            )
            axes.plot(stretch * times, found[:, channel], color=color, linewidth=1.4, label=label)
    for channel, axes in enumerate(panels):
        axes.set_title(_label(result, target.channels[channel]), size=9, parse_math=False)
        axes.set_xlabel(time_label(result.model), parse_math=False)
    return panels


def plot_portrait(axes: Axes, result: FitResult) -> Axes:
    """The first two moving outputs against each other, or the only one against its rate."""
    net, target = result.model, result.target
    dt = net.dt if net.discrete else 1e-6 * target.period

    def plane(states: Array) -> Array:
        outputs = net.outputs(states)[:, shown]
        if len(shown) == 1:
            later = net.outputs(net.advance(states, dt))[:, shown]
            outputs = np.c_[outputs, (later - outputs) / dt]
        return outputs.T

    shown = np.flatnonzero(net.moving)[:2].tolist() or [0]
    labels = (*(net.channels[k] for k in shown), f"rate of {net.channels[shown[0]]}")[:2]
    if set(labels) <= set(target.channels):
        wanted = target.at(np.linspace(0, 1, 513))[:, [target.channels.index(n) for n in labels]]
        axes.plot(*wanted.T, color=GREY, linewidth=4.5, label="target")
    approach = plane(_free_run(result, net.near_origin(target)))
    if result.cycle:
        axes.plot(*plane(_lap(result)), color=BLUE, linewidth=1.4, label="limit cycle", zorder=3)
    if result.on_sinusoids:
        axes.set_aspect("equal", adjustable="datalim")
    elif result.cycle:
        # Fix the view on the cycle, which a wide first swing would otherwise dwarf.
        axes.margins(0.2)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    axes.plot(*approach, color=ORANGE, linewidth=0.8, label="from near the origin")
    axes.plot(*approach[:, :1], "o", color=ORANGE, markersize=4)
    axes.set_title("Phase portrait")
    axes.set_xlabel(_label(result, labels[0]), parse_math=False)
    axes.set_ylabel(_label(result, labels[1]), parse_math=False)
    legend(axes, "below", bbox_to_anchor=(0.5, -0.17), ncols=3, fontsize=8)
    return axes


def plot_learning(axes: Axes, result: FitResult) -> Axes:
    """The training error as learning went on, beside the free run's error."""
    history = result.history
    axes.semilogy(history.time, 100 * history.error, color=BLUE, label="in training")
    if history.shape_cost is not None:
        h = np.sqrt(2 * history.shape_cost)
        axes.plot(history.time, 100 * h, color=GREEN, label="shape, h")
    if history.neurons is not None:
        grown = np.flatnonzero(np.diff(history.neurons, append=0))
        # At most one label to each twentieth of the axis, where they would otherwise overlap.
        places = (len(history.time) - 1 - grown[::-1]) * 20 // len(history.time)
        for step in grown[::-1][np.unique(places, return_index=True)[1]]:
            point = (history.time[step], 100 * history.error[step])
            axes.plot(*point, "o", color=BLUE, markersize=3)
            size = f"{history.neurons[step]:g}"
            axes.annotate(size, point, (3, 4), textcoords="offset points", size=8)
    if result.error is not None:
        axes.axhline(100 * result.error, color=RED, linestyle="--", linewidth=1, label="free run")
    axes.set_xlabel("cycles" if history.neurons is None else "steps, marked with the net's size")
    axes.set(title="Learning curve", ylabel="RMS error, %")
    axes.margins(y=0.1)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(LogFormatter())
    axes.legend(frameon=False, fontsize=8)
    return axes


def plot_weights(axes: Axes, result: FitResult) -> Axes:
    """Each weight during teacher forcing. Dots mark the final net, after any polish."""
    time, weights = result.history.time, result.history.weights
    assert weights is not None, "only teacher forcing keeps the weights' history"
    assert isinstance(result.model, ContinuousNet)
    for k, (i, j) in enumerate(np.ndindex(result.model.W.shape)):
        color = (BLUE, ORANGE, GREEN, RED)[k % 4]
        axes.plot(time, weights[:, i, j], color=color, linewidth=1, label=f"w{i + 1},{j + 1}")
        axes.plot(time[-1], result.model.W[i, j], "o", color=color, markersize=4)
    axes.set(title="Weights (dots: the final net)", xlabel="cycles", ylabel="weight")
    if result.neurons == 2:
        axes.legend(frameon=False, fontsize=8, ncols=2)
    return axes


def plot_checkpoints(axes: Axes, result: FitResult) -> Axes:
    """P_ss of a discrete net's free run as it trained, which need not follow the training error."""
    history = result.history
    assert history.p_ss is not None, "only a discrete net is run free as it trains"
    axes.plot(history.time, history.p_ss, color=BLUE, linewidth=1, label="in training")
    if history.kept is not None:
        kept = np.interp(history.kept, history.time, history.p_ss)
        axes.plot(history.kept, kept, "o", color=ORANGE, label="checkpoint kept")
    axes.axhline(result.p_ss, color=RED, linestyle="--", linewidth=1, label="final net")
    axes.set(title="P_ss of the free run", xlabel="cycles", ylabel="P_ss", ylim=(-3, 103))
    axes.legend(frameon=False, fontsize=8)
    return axes


def _lap(result: FitResult) -> Array:
    assert result.cycle is not None
    return np.vstack([result.cycle.states, result.cycle.states[:1]])


def _free_run(result: FitResult, start: Array) -> Array:
    """The states over ten periods, or as many as can be had."""
    net, period = result.model, result.target.period
    try:
        dt = net.dt if net.discrete else min(Rollout(net).time_step(period), period / 128)
    except SolveError:
        return np.empty((0, net.size))
    states = np.vstack([start, Rollout(net).run(start, dt, LAPS * round(period / dt))])
    return states[np.abs(states).max(axis=1) < RUNAWAY]
