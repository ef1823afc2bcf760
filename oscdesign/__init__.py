"""Design small recurrent networks whose stable limit cycle is a given rhythm."""

from oscdesign.analysis.analyze import Analysis, analyze
from oscdesign.analysis.basins.scan import Basins, scan_basins
from oscdesign.analysis.performance import Performance, performance
from oscdesign.analysis.sweeps.sweep import Sweep, sweep
from oscdesign.analysis.sweeps.tolerance import Tolerance, tolerance
from oscdesign.errors import InputError, SolveError
from oscdesign.methods import attach
from oscdesign.orbits.attractor import Attractor
from oscdesign.papers.reproduction import reproduce
from oscdesign.recordings.inspection import Inspection, inspect
from oscdesign.runtime.c.export import Export, export
from oscdesign.runtime.loop.control_loop import ControlLoop
from oscdesign.runtime.loop.stepper import Stepper
from oscdesign.runtime.simulation import Run, simulate
from oscdesign.systems.commands import at_command
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet, Layer
from oscdesign.systems.equations import Flow, Map
from oscdesign.systems.model_file import load
from oscdesign.systems.readout import Readout
from oscdesign.systems.squash import Squash
from oscdesign.systems.system import System
from oscdesign.targets.target import Target
from oscdesign.training.fit import fit
from oscdesign.training.result import FitResult, History
from oscdesign.training.senses import SenseResult, design_sense, towards
from oscdesign.version import VERSION as __version__
from oscdesign.views.explorer.explore import explore
from oscdesign.views.report.report import report

attach()

__all__ = [
    "Analysis",
    "Attractor",
    "Basins",
    "ContinuousNet",
    "ControlLoop",
    "DiscreteNet",
    "Export",
    "FitResult",
    "Flow",
    "History",
    "InputError",
    "Inspection",
    "Layer",
    "Map",
    "Performance",
    "Readout",
    "Run",
    "SenseResult",
    "SolveError",
    "Squash",
    "Stepper",
    "Sweep",
    "System",
    "Target",
    "Tolerance",
    "__version__",
    "analyze",
    "at_command",
    "design_sense",
    "explore",
    "export",
    "fit",
    "inspect",
    "load",
    "performance",
    "report",
    "reproduce",
    "scan_basins",
    "simulate",
    "sweep",
    "tolerance",
    "towards",
]
