"""A small panel for each channel, readable from one channel to dozens."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

_MOST = 48


class ChannelSheet:
    def __init__(self, channels: int) -> None:
        self.count, self.left_out = min(channels, _MOST), max(0, channels - _MOST)
        self.columns = channels if channels <= 4 else 4 if channels <= 16 else 6
        self.rows = -(-self.count // self.columns)
        self.height = self.rows * (2.6 if channels <= 4 else 1.45)  # inches, on a width of 12

    def panels(self, figure: Figure | SubFigure) -> list[Axes]:
        panels = list(figure.subplots(self.rows, self.columns, sharex=True, squeeze=False).flat)
        for axes in panels[self.count :]:
            axes.remove()
        return panels[: self.count]

    def finish(self, figure: Figure | SubFigure, panels: Sequence[Axes]) -> None:
        """Keep one time axis under each column, and one legend for all."""
        for channel, axes in enumerate(panels):
            lowest = channel >= self.count - self.columns
            axes.tick_params(labelbottom=lowest, labelsize=8)
            axes.xaxis.label.set_visible(lowest)
        title = f"{self.left_out} more channels are not shown" if self.left_out else None
        handles = panels[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside upper right", ncols=4, frameon=False, title=title)
