"""Every plot, for figures of your own. Each draws on the axes it is given, and returns them."""

from oscdesign.views.analysis_plots import (
    plot_multipliers,
    plot_outputs,
    plot_phase_response,
    plot_plane,
    plot_recovery,
)
from oscdesign.views.basin_plots import plot_basins, plot_times
from oscdesign.views.fit_plots import plot_channels, plot_learning, plot_portrait
from oscdesign.views.limb_plots import plot_gait, plot_limb_recovery
from oscdesign.views.recording_plots import plot_cycles
from oscdesign.views.sweep_plots import (
    plot_bifurcations,
    plot_figure,
    plot_period_map,
    plot_regimes,
)

__all__ = [
    "plot_basins",
    "plot_bifurcations",
    "plot_channels",
    "plot_cycles",
    "plot_figure",
    "plot_gait",
    "plot_learning",
    "plot_limb_recovery",
    "plot_multipliers",
    "plot_outputs",
    "plot_period_map",
    "plot_phase_response",
    "plot_plane",
    "plot_portrait",
    "plot_recovery",
    "plot_regimes",
    "plot_times",
]
