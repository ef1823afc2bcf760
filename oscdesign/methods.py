"""The results' `plot`, `save`, `stepper` and summaries, which come from the layers above them.

Each is imported on first use, as Matplotlib takes longer to load than many jobs take to run.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from oscdesign.analysis.analyze import Analysis
from oscdesign.analysis.basins.scan import Basins
from oscdesign.analysis.sweeps.sweep import Sweep
from oscdesign.analysis.sweeps.tolerance import Tolerance
from oscdesign.disk import PathLike
from oscdesign.papers.reproduction import Reproduction
from oscdesign.recordings.inspection import Inspection
from oscdesign.runtime.c.export import Export
from oscdesign.runtime.loop.stepper import Stepper
from oscdesign.systems.model_file import save
from oscdesign.systems.net import Net
from oscdesign.training.result import FitResult
from oscdesign.training.senses import SenseResult


def _view(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **options: Any) -> Any:
        return resolve_name(f"oscdesign.views.{name}")(self, *args, **options)

    return method


def _plot(name: str) -> Callable[..., Any]:
    def plot(self: Any, path: PathLike | None = None, *args: Any, **options: Any) -> Any:
        """Draw it, and save the picture if there is a path. Returns the Matplotlib figure."""
        from oscdesign.views.style import saved

        return saved(_view(name)(self, *args, **options), path)

    return plot


def _stepper(net: Net, dt: float, **options: Any) -> Stepper:
    """This net inside a control loop. The options are those of `Stepper`."""
    return Stepper(net, dt, **options)


def attach() -> None:
    Net.save, Net.stepper = save, _stepper
    Basins.save, Sweep.save = _view("scan_files:write_basins"), _view("sweep_table:write_sweep")
    Analysis.plot = _plot("analysis_plots:analysis_figure")
    Basins.plot = _plot("basin_plots:basins_figure")
    FitResult.plot = _plot("fit_plots:fit_figure")
    Inspection.plot = _plot("recording_plots:recording_figure")
    SenseResult.plot = _plot("sense_plots:sense_figure")
    Sweep.plot = _plot("sweep_plots:sweep_figure")
    summaries: dict[Any, str] = {
        Analysis: "attractor_summary:analysis_summary",
        Basins: "attractor_summary:basins_summary",
        Export: "export_summary:export_summary",
        FitResult: "summary:summary",
        Inspection: "recording_summary:summary",
        Reproduction: "paper_tables:paper_tables",
        SenseResult: "summary:sense_summary",
        Sweep: "sweep_summary:sweep_summary",
        Tolerance: "sweep_summary:tolerance_summary",
    }
    for result, summary in summaries.items():
        result.__repr__ = _view(summary)
