"""The report's sections, in order."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from oscdesign.analysis.analyze import Analysis
from oscdesign.analysis.basins.scan import scan_basins
from oscdesign.systems.commands import Commands
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.model_file import as_net
from oscdesign.training.result import FitResult
from oscdesign.views import analysis_plots, fit_plots, net_plots
from oscdesign.views.attractor_summary import audit_text, headline, percent
from oscdesign.views.basin_plots import plot_basins
from oscdesign.views.channel_sheet import ChannelSheet
from oscdesign.views.limb_plots import plot_gait, plot_limb_recovery
from oscdesign.views.report import markup
from oscdesign.views.report.origin import command
from oscdesign.views.report.verdict import changes_since_fit, key_figures, verdict
from oscdesign.views.style import Picture

_LISTED = 12


def sections(analysis: Analysis, fit: FitResult | None) -> Iterator[str]:
    net, cycle = as_net(analysis.model, "a report"), analysis.cycle
    yield markup.verdict(*verdict(analysis, fit))
    yield markup.table(key_figures(net, analysis, fit))
    if fit is not None:
        yield _target(fit)
    elif cycle is not None:
        text = "The model has no target. These are its outputs over one cycle."
        outputs = partial(analysis_plots.plot_outputs, analysis=analysis)
        yield _pictured("Outputs", text, (12, 3.4), outputs)
    if Limbs.of(net) and cycle is not None and (fit is None or fit.cycle):
        text = "Each limb has its own oscillator. Their coupling sets the gait, and restores it."
        plots = (partial(plot, model=net) for plot in (plot_gait, plot_limb_recovery))
        yield _pictured("Limbs", text, (12, 3.6), *plots)
    if commands := Commands.of(net):
        text = (
            f"The rest of this page is at the command {commands.values[commands.own]:g}. A command "
            "changes only the readout and the speed, so the net is as stable at any other."
        )
        periods = (cycle.period or 0 if cycle else np.nan) / commands.speeds
        rows = [
            (f"{v:g}", f"period {p:.4g}") for v, p in zip(commands.values, periods, strict=True)
        ]
        yield markup.section("Commands", text, markup.table(rows))
    yield _portrait(analysis, fit)
    if cycle is not None:
        yield from _stability(analysis)
    yield _basins(analysis)
    yield _weights(net)
    if fit is not None and len(fit.history.time):
        panels = [partial(plot, result=fit) for plot in fit_plots.learning_plots(fit)]
        text = "The error as it learned. Only the free run's error, dashed, says how good it is."
        yield _pictured("Learning", text, (12, 3.8), *panels)
    if line := command(net):
        text = "This gives the same model:"
        if changes_since_fit(analysis, fit):
            text = "It has been changed since this made it:"
        yield markup.section("How it was made", text, markup.element("pre", line))
    else:
        how = "saved from the explorer" if "explored" in net.notes else "typed, or made in Python"
        yield markup.section("How it was made", f"Its file records no fit. It was {how}.")


def _pictured(
    title: str, text: str, size: tuple[float, float], *draw: Callable[[Axes], object]
) -> str:
    return markup.section(title, text, _image(title, size, *draw))


def _image(title: str, size: tuple[float, float], *draw: Callable[[Axes], object]) -> str:
    figure = Picture(size)
    for plot, axes in zip(draw, figure.subplots(1, len(draw), squeeze=False)[0], strict=True):
        plot(axes)
        if len(draw) == 1 and axes.get_title() == title:  # the heading says it already
            axes.set_title("")
    return markup.image(figure, title)


def _target(fit: FitResult) -> str:
    sheet = ChannelSheet(len(fit.target.channels))
    figure, title = Picture((12, sheet.height + 0.8)), "Target against result"
    sheet.finish(figure, fit_plots.plot_channels(sheet.panels(figure), fit))
    text = "One period of the network running on its own, over what it was asked for."
    return markup.section(title, text, markup.image(figure, title))


def _portrait(analysis: Analysis, fit: FitResult | None) -> str:
    draw: list[Callable[[Axes], object]] = [lambda axes: analysis_plots.plot_plane(axes, analysis)]
    text = "The network's own states. Starts on one isochron end up in step with each other."
    if fit is not None:
        draw.insert(0, lambda axes: fit_plots.plot_portrait(axes, fit))
        text = f"Left: the outputs against each other, as a run starts up. Right: t{text[1:]}"
    return _pictured("Phase portrait", text, (12 if fit else 7.5, 6), *draw)


def _stability(analysis: Analysis) -> Iterator[str]:
    def pictured(title: str, text: str, height: float, plot: Callable[..., object]) -> str:
        return _pictured(title, text, (12, height), partial(plot, analysis=analysis))

    assert analysis.cycle is not None
    if analysis.cycle.has_phase:
        text = "Every state is kicked at random, by 10% of its swing, at many points of the cycle."
        yield pictured("Recovery from a kick", text, 3.6, analysis_plots.plot_recovery)
    text = (
        "Each is the share of a small offset, in one direction, that is left after a period. The "
        "first is along the cycle. The cycle is stable if all the others are under 1."
    )
    yield pictured("Floquet multipliers", text, 2.8, analysis_plots.plot_multipliers)
    if analysis.cycle.has_phase:
        text = "How far a small kick to each state moves the rhythm ahead, by when it comes."
        yield pictured("Phase response", text, 3.6, analysis_plots.plot_phase_response)


def _basins(analysis: Analysis) -> str:
    net, basins = analysis.model, analysis.basins
    shares = zip(basins.attractors[:_LISTED], basins.shares, strict=False)
    rows = [(headline(found).capitalize(), percent(share)) for found, share in shares]
    rest = {
        "Other attractors": basins.shares[_LISTED:].sum(),
        "Undecided": basins.undecided,
        "Diverged": basins.diverged,
    }
    rows += [(name, percent(share)) for name, share in rest.items() if share]
    text = f"Where {basins.labels.size:,} random starts end, and a map of the starts in one plane"
    plane = basins if net.size < 2 else scan_basins(net, 256 if net.size <= 8 else 96, at=net.start)
    picture = _image("Basins", (7.5, 6.6), lambda axes: plot_basins(axes, plane))
    through = " through the model's own start" if net.size > 2 else ""
    return markup.section(
        "Basins", f"{text}{through}. {audit_text(basins)}", markup.table(rows), picture
    )


def _weights(net: ContinuousNet | DiscreteNet) -> str:
    matrices = net_plots.matrices_of(net)
    draw = [lambda axes, m=matrix: net_plots.plot_matrix(axes, m) for matrix in matrices]
    height = 4.5 + 0.11 * max(0, min(len(net.channels), 48) - 16)
    pictures = [
        _image("Weights", (12 if len(draw[k : k + 2]) > 1 else 6, height), *draw[k : k + 2])
        for k in range(0, len(draw), 2)
    ]
    if not isinstance(net, ContinuousNet):
        text = f"Every {net.dt:.4g}, a layer gives activation(W · input + R · its output + bias)."
        return markup.section("Weights", text, *pictures)
    alpha = f" with α = {net.squash.alpha:g}" if net.squash.alpha else ""
    text = f"The network is τ dx/dt = −x − W s(x) + bias. Its squash s is {net.squash.name}{alpha}."
    rows = [(k, ", ".join(f"{v:.4g}" for v in a)) for k, a in (("τ", net.tau), ("bias", net.bias))]
    return markup.section("Weights", text, *pictures, markup.table(rows))
