"""All that a phase plane shows, for one system: quickly for a moving slider, or with care."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.finder import AttractorFinder
from oscdesign.analysis.basins.scan import one_blas_thread, scan
from oscdesign.analysis.region import Grid, nullclines
from oscdesign.analysis.sweeps.census import Census, suits
from oscdesign.chunks import Runner
from oscdesign.orbits.attractor import STABLE, Attractor
from oscdesign.orbits.compiled import CompiledRollout
from oscdesign.orbits.equilibria import equilibria, seeds
from oscdesign.systems.system import System
from oscdesign.values import Array

_DRAFT_ROUNDS, _DRAFT_PATIENCE, _MOST_STEPS = 6, 0.25, 20_000


@dataclass(frozen=True, eq=False)
class PhasePlane:
    """`labels` index `attractors`. Only a system of two states has the last two fields filled."""

    rollout: CompiledRollout
    grid: Grid
    labels: Array
    attractors: Sequence[Attractor]
    runs: list[tuple[Array, Array]]  # times and states
    unstable: list[Attractor]
    nullclines: list[list[Array]]


def phase_plane(
    system: System, grid: Grid, starts: Sequence[Array], duration: float, draft: bool
) -> PhasePlane:
    """A `draft` leaves slow starts undecided, where the careful scan would wait for them."""
    with one_blas_thread():
        attractors, labels = _draft(system, grid) if draft else _careful(system, grid)
        rollout, dt, runs = CompiledRollout(system), system.dt, []
        if not system.discrete:
            dt = min(duration / 400, 1 / rollout.fastest_rate_at(np.array(starts)))
        steps = min(_MOST_STEPS, round(duration / dt))
        for x in starts:
            runs.append((dt * np.arange(steps + 1), np.vstack([x, rollout.run(x, dt, steps)])))
        if system.size != 2:
            return PhasePlane(rollout, grid, labels, attractors, runs, [], [])
        near = seeds(rollout.box, np.random.default_rng(0))
        points = equilibria(rollout, near[:24] if draft else near)
    unstable = [point for point in points if point.verdict != STABLE]
    return PhasePlane(rollout, grid, labels, attractors, runs, unstable, nullclines(rollout, grid))


def _careful(system: System, grid: Grid) -> tuple[Sequence[Attractor], Array]:
    basins = scan(system, grid, Runner())
    # Those that no start in the view has reached are drawn too.
    known = basins.scanner.finder.known.attractors
    order = [*basins.order, *(k for k in range(len(known)) if k not in basins.order)]
    return [known[k] for k in order], basins.labels


def _draft(system: System, grid: Grid) -> tuple[Sequence[Attractor], Array]:
    starts, shape = grid.all_states(), (len(grid.x),) * 2
    if suits(system) and system.params:
        stack = system.rebuilt({k: np.array(v, float)[..., None] for k, v in system.params.items()})
        census = Census(CompiledRollout(system, stack), starts[None])
        census.run(_DRAFT_ROUNDS)
        if census.mild.all():
            return [found.attractors[0] for found in census.found], census.labels.reshape(shape)
    finder = AttractorFinder(system, starts.T, _DRAFT_PATIENCE)
    labels = finder.fates(starts.T).labels
    return finder.known.attractors, labels.reshape(shape)
