"""Everything that can be said of a model's free run, with no hints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.analysis.basins.scan import Basins, scan
from oscdesign.analysis.performance import (
    Performance,
    matching_outputs,
    p_ss_figures,
    performance_of,
)
from oscdesign.analysis.region import Grid, Scatter, nullclines
from oscdesign.chunks import Runner
from oscdesign.errors import InputError, SolveError
from oscdesign.orbits import phase
from oscdesign.orbits.attractor import CYCLE, STABLE, UNCERTAIN, Attractor, verdict_on
from oscdesign.orbits.rollout import Rollout
from oscdesign.recordings.target_file import read_target
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.systems.system import System
from oscdesign.targets.target import Target
from oscdesign.values import Array, Progress, positive, silent

DEFAULT_STARTS = 4096


class PhaseResponse(NamedTuple):
    phase: Array  # (phases,), in cycles
    advance: Array  # (phases, size), in cycles for a unit kick


class Isochrons(NamedTuple):
    """`phase[i, j]` is the asymptotic phase at (x[i], y[j]). The isochrons are its contours."""

    x: Array
    y: Array
    phase: Array


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """`basins` holds the random starts behind the shares. `misses` says which checks failed."""

    basins: Basins
    performance: Performance | None
    min_basin: float | None
    max_floquet: float | None

    plot: ClassVar[Callable[..., Any]]  # `oscdesign.methods` attaches it

    @property
    def model(self) -> System:
        return self.basins.model

    @property
    def attractors(self) -> tuple[Attractor, ...]:
        return self.basins.attractors

    @property
    def shares(self) -> Array:
        return self.basins.shares

    @property
    def unstable_points(self) -> list[Attractor]:
        """With those of uncertain stability. Beyond two states, some may be missing."""
        points = self.basins.scanner.finder.known.equilibria
        return [point for point in points if point.verdict != STABLE]

    @cached_property
    def cycle(self) -> Attractor | None:
        """The model's own cycle: the one that x0 reaches, or else the one of largest share."""
        if self.model.x0 is not None:
            [label] = self.basins.scanner.finder.fates(self.model.start[:, None]).labels.tolist()
            if label in self.basins.order:
                reached = self.attractors[self.basins.order.index(label)]
                if reached.kind == CYCLE:
                    return reached
        return next((found for found in self.attractors if found.kind == CYCLE), None)

    @cached_property
    def recovery_times(self) -> list[float | None]:
        """For each cycle, the time that a kick of 10% takes to shrink to a tenth."""
        times: list[float | None] = [None] * len(self.attractors)
        for k, found in enumerate(self.attractors):
            if found.has_phase:
                times[k] = phase.recovery_time(self.rollout, found, self._step_on(found))
        return times

    @cached_property
    def misses(self) -> tuple[str, ...]:
        if self.min_basin is None and self.max_floquet is None:
            return ()
        if (cycle := self.cycle) is None:
            return ("the model has no stable cycle",)
        misses, share = [], self.shares[self.attractors.index(cycle)]
        if self.min_basin is not None and share < self.min_basin:
            least = f"{100 * self.min_basin:g}%"
            misses.append(f"the cycle's basin holds {share:.2%} of starts, under {least}")
        floquet, error, limit = cycle.floquet or 0, cycle.floquet_error or 0, self.max_floquet or 1
        verdict = verdict_on(floquet, limit, error)
        if UNCERTAIN in (verdict, cycle.verdict):
            measured = f"{floquet:.6g} ± {error:.1g}"
            misses.append(f"it is uncertain whether the multiplier, {measured}, is under {limit:g}")
        elif verdict != STABLE:
            misses.append(f"the cycle's multiplier is {floquet:.3g}, over {limit:g}")
        return tuple(misses)

    @property
    def passed(self) -> bool:
        return not self.misses

    def phase_response(self, cycle: Attractor | None = None) -> PhaseResponse:
        """By the adjoint method, for the model's own cycle or another of `attractors`."""
        advance = phase.phase_response(self.rollout, self._with_phase(cycle))
        return PhaseResponse(np.arange(len(advance)) / len(advance), advance)

    def isochrons(
        self,
        cycle: Attractor | None = None,
        plane: Sequence[int] | None = None,
        bounds: ArrayLike | None = None,
        grid: int = 96,
    ) -> Isochrons:
        """In a plane through the cycle's phase 0. The phase is NaN outside its basin."""
        cycle = self._with_phase(cycle)
        cells = Grid.of(self.model, grid, bounds, plane, cycle.states[0])
        starts, dt = cells.all_states(), self.basins.scanner.finder.dt
        found = phase.asymptotic_phase(self.rollout, cycle, starts, dt)
        return Isochrons(cells.x, cells.y, found.reshape(grid, grid))

    def nullclines(self, bounds: ArrayLike | None = None) -> list[list[Array]]:
        """For each of two states, the curves on which it stands still."""
        if self.model.size != 2:
            raise InputError(f"nullclines need a model of two states, not {self.model.size}")
        return nullclines(self.rollout, Grid.of(self.model, 400, bounds))

    def kick_distances(self) -> tuple[Array, Array]:
        """Times, and how far 128 kicked runs are from the cycle then, in its deviations."""
        cycle = self._with_phase(None)
        return phase.kick_distances(self.rollout, cycle, self._step_on(cycle))

    def figures(self) -> dict[str, Any]:
        """The measured figures, ready for JSON."""
        found = self.basins.figures()
        for entry, time in zip(found["attractors"], self.recovery_times, strict=True):
            if entry["kind"] == CYCLE:
                entry["recovery_time"] = time
        return found | {
            "cycle": self.cycle and self.attractors.index(self.cycle),
            "unstable_points": [point.figures() for point in self.unstable_points],
            **p_ss_figures(self.performance),
            "passed": self.passed,
            "misses": list(self.misses),
        }

    @property
    def rollout(self) -> Rollout:
        return self.basins.scanner.finder.rollout

    def _step_on(self, cycle: Attractor) -> float:
        """Fine enough to time a recovery by."""
        assert cycle.period is not None
        dt = self.basins.scanner.finder.dt
        return dt if self.model.discrete else min(dt, cycle.period / 128)

    def _with_phase(self, cycle: Attractor | None) -> Attractor:
        cycle = cycle or self.cycle
        if cycle is None or not cycle.has_phase:
            raise SolveError("the model has no stable cycle with a phase that a kick could shift")
        return cycle


def analyze(
    model: ModelLike,
    target: str | PathLike[str] | Target | ArrayLike | None = None,
    *,
    starts: int = DEFAULT_STARTS,
    bounds: ArrayLike | None = None,
    seed: int = 0,
    patience: float = 1,
    min_basin: float | None = None,
    max_floquet: float | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Find a model's attractors, and measure them.

    Args:
        target: What P_ss is measured against, as `fit` takes it. By default the model's own.
        starts: How many random starts the shares are taken from.
        bounds: Their range: (low, high), or a pair for each state. By default the model's own.
        patience: A factor on how long slow starts are followed, before they are left undecided.
        min_basin: Makes it a miss if the model's own cycle has a smaller share.
        max_floquet: Makes it a miss if its multiplier is larger, or may be.
    """
    for name, limit in (("`min_basin`", min_basin), ("`max_floquet`", max_floquet)):
        if limit is not None and positive(name, limit) > 1:
            raise InputError(f"{name} must be at most 1, not {limit:g}: write 90% as 0.9")
    model = as_system(model)
    wanted = model.target if target is None else read_target(target)[0]
    if wanted:  # a target that does not match is refused before the scan
        matching_outputs(model, wanted, model.start)
    scatter = Scatter.of(model.box.part(range(model.size), bounds), starts, seed, "`starts`")
    basins = scan(model, scatter, Runner(progress=progress), patience, for_shares=True)
    halves = performance_of(basins.scanner.finder.rollout, wanted) if wanted else None
    return Analysis(basins, halves, min_basin, max_floquet)
