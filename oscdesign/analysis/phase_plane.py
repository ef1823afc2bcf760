"""All that a phase plane shows, for one net: quickly for a moving slider, or with care."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.compiled import Compiled
from oscdesign.analysis.basins.finder import AttractorFinder
from oscdesign.analysis.basins.scan import one_blas_thread, scan
from oscdesign.analysis.region import Box, Grid
from oscdesign.analysis.sweeps.family import Family
from oscdesign.analysis.sweeps.quick import QuickSurvey, suits
from oscdesign.chunks import Runner
from oscdesign.orbits.attractor import CYCLE, STABLE, Attractor
from oscdesign.orbits.equilibria import equilibria, nullclines, seeds
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array

_DRAFT_ROUNDS, _MOST_STEPS = 6, 20_000


@dataclass(frozen=True, eq=False)
class PhasePlane:
    """`labels` index `attractors`. Only a net of two states has the last two fields filled."""

    net: ContinuousNet | DiscreteNet
    grid: Grid
    labels: Array
    attractors: Sequence[Attractor]
    runs: list[tuple[Array, Array]]  # times and states
    unstable: list[Attractor]
    nullclines: list[list[Array]]


def phase_plane(
    net: ContinuousNet | DiscreteNet,
    grid: Grid,
    starts: Sequence[Array],
    duration: float,
    draft: bool,
) -> PhasePlane:
    """A `draft` leaves slow starts undecided, where the careful scan would wait for them."""
    with one_blas_thread():
        attractors, labels = _draft(net, grid) if draft else _careful(net, grid)
        box, runs = Box.of(net), []
        dt = min(duration / 400, 1 / net.fastest_rate) if isinstance(net, ContinuousNet) else net.dt
        tracer, steps = Compiled(net, box).trace, min(_MOST_STEPS, round(duration / dt))
        for x in starts:
            runs.append((dt * np.arange(steps + 1), np.vstack([x, tracer(x[None], dt, steps)[0]])))
        if net.size != 2:
            return PhasePlane(net, grid, labels, attractors, runs, [], [])
        points = equilibria(net, box, seeds(box, np.random.default_rng(0))[: 24 if draft else None])
    unstable = [point for point in points if point.verdict != STABLE]
    return PhasePlane(net, grid, labels, attractors, runs, unstable, nullclines(net, grid))


def _careful(net: ContinuousNet | DiscreteNet, grid: Grid) -> tuple[Sequence[Attractor], Array]:
    basins = scan(net, grid, Runner(), unreached=True)
    return basins.attractors, basins.labels


def _draft(net: ContinuousNet | DiscreteNet, grid: Grid) -> tuple[Sequence[Attractor], Array]:
    starts, shape = grid.all_states(), (len(grid.x),) * 2
    if isinstance(net, ContinuousNet) and suits(net):
        quick = QuickSurvey(net, Family.of(net), starts[None])
        if quick.mild.all():
            quick.run(_DRAFT_ROUNDS)
            box, found = Box.of(net), []
            for each in quick.found:
                [row], states = each.rows, box.centre + box.half * each.states[0]
                figures = {k: float(row[k]) for k in ("period", "floquet") if row["kind"] == CYCLE}
                found.append(Attractor(str(row["kind"]), states, **figures))  # type: ignore[arg-type]
            return found, quick.labels.reshape(shape)
    finder = AttractorFinder(net, starts.T)
    labels = finder.label(starts.T).labels
    return finder.regions.attractors, labels.reshape(shape)
