"""Pictures of a recording. Each `plot_` function draws on the axes it is given."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oscdesign.recordings.inspection import Inspection
from oscdesign.views.channel_sheet import ChannelSheet
from oscdesign.views.labels import short
from oscdesign.views.recording_summary import data_row, labelled
from oscdesign.views.style import BLUE, ORANGE, Picture

_MOST_CYCLES = 60


def recording_figure(found: Inspection) -> Figure:
    sheet = ChannelSheet(len(found.channels))
    figure = Picture((12, sheet.height + 1.4))
    period = f"{found.period:.4g} {found.time_unit}".rstrip()
    figure.suptitle(f"Period {period}; {' '.join(data_row(found))}", size=13, parse_math=False)
    below = figure.add_subfigure(figure.add_gridspec()[0])
    sheet.finish(below, plot_cycles(sheet.panels(below), found))
    return figure


def plot_cycles(panels: Sequence[Axes], found: Inspection) -> Sequence[Axes]:
    """The recorded cycles under their mean, a channel to a panel."""
    cycle, even = found.cycle, np.linspace(0, 1, 513)
    single, mean = cycle.single, found.target.at(even)
    shown = ~(cycle.phase >= np.nanmin(cycle.phase) + _MOST_CYCLES)
    phase, rows = cycle.phase[shown], np.array([channel.rows[shown] for channel in cycle.channels])
    if single:
        style = {"marker": ".", "linestyle": "", "label": "rows"}
    else:
        label = f"first {_MOST_CYCLES} cycles" if found.cycles > _MOST_CYCLES else "cycles"
        style = {"marker": "." if len(phase) < 30 * found.cycles else "", "label": label}
        breaks = np.flatnonzero(np.diff(np.floor(phase))) + 1
        phase, rows = np.insert(phase % 1, breaks, np.nan), np.insert(rows, breaks, np.nan, axis=1)
    faint = float(np.clip(8 / found.cycles, 0.3, 0.9))
    for channel, axes in enumerate(panels):
        axes.plot(phase, rows[channel], color=ORANGE, linewidth=0.7, alpha=faint, **style)  # type: ignore[arg-type]
        axes.plot(even, mean[:, channel], color=BLUE, label="closed cycle" if single else "mean")
        title = short(labelled(found, found.channels[channel]), 32)
        axes.set_title(title, size=10 if len(panels) <= 16 else 7, parse_math=False)
        axes.set_xlabel("phase, in cycles")
    return panels
