"""Fixed points of either family, stable or not, by Newton's method from many seeds at once."""

from collections.abc import Callable

import numpy as np

from oscdesign.analysis.region import Box, Grid
from oscdesign.orbits.attractor import FIXED_POINT, Attractor, verdict_on
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.system import jacobians
from oscdesign.values import Array

SAME = 1e-5  # points this close, in the box's units, are one
_NEWTON_STEPS = 24


def seeds(box: Box, rng: np.random.Generator) -> Array:
    """Points in the box, and near 0 where the squash is steep and hides saddles."""
    size = len(box.half)
    count = 256 if size <= 2 else int(np.clip(2**15 // size**2, 4, 96))
    near = rng.uniform(-1, 1, (count, size)) * 2 * rng.random((count, 1))
    mixed = np.where(rng.random((count, size)) < 0.5, near, box.random(rng, count))
    return np.vstack([np.zeros(size), mixed])


def equilibria(net: ContinuousNet | DiscreteNet, box: Box, seeds: Array) -> list[Attractor]:
    # A flow's drift is judged over each neuron's own time constant.
    units = net.tau if isinstance(net, ContinuousNet) else np.ones(net.size)
    x, found = seeds.astype(float), []
    for _ in range(_NEWTON_STEPS):
        x, done = newton_step(net.drift, x, units, box.half)
        found.append(x[done])
        if not len(x := x[~done]):
            break
    points, distinct = np.concatenate(found), []
    while len(points):
        distinct.append(_classified(net, points[0]))
        points = points[np.abs((points - points[0]) / box.half).max(axis=1) > SAME]
    return distinct


def newton_step(
    drift: Callable[[Array], Array], x: Array, units: Array, half: Array
) -> tuple[Array, Array]:
    """Better guesses at fixed points, and which were there already."""
    residual = drift(x) * units
    done = np.abs(residual / half).max(axis=1) < 1e-13
    # The nudge keeps a singular Jacobian solvable. Long steps overshoot on a flat squash.
    system = units[..., None] * jacobians(drift, x) + 1e-13 * np.eye(x.shape[1])
    step = np.linalg.solve(system, residual[..., None])[..., 0] * ~done[:, None]
    return x - step / np.maximum(1, np.abs(2 * step / half).max(axis=1, keepdims=True)), done


def nullclines(net: ContinuousNet | DiscreteNet, grid: Grid) -> list[list[Array]]:
    """For each of a net's two states, the curves of states on which it stands still."""
    from contourpy import contour_generator

    rates = net.drift(grid.all_states()).T.reshape(2, len(grid.x), len(grid.y))
    lines = (contour_generator(grid.x, grid.y, rate.T).lines(0) for rate in rates)
    return [[np.asarray(line)[:, grid.plane] for line in each] for each in lines]


def _classified(net: ContinuousNet | DiscreteNet, x: Array) -> Attractor:
    if isinstance(net, DiscreteNet):
        values = np.linalg.eigvals(jacobians(lambda x: net.advance(x, net.dt), x))
        growth, error = np.log(np.abs(values) + 1e-300) / net.dt, 1e-8 / net.dt
    else:
        values = np.linalg.eigvals(jacobians(net.velocity, x))
        growth, error = values.real, 1e-8 / net.tau.max()
    order = np.argsort(-growth, kind="stable")
    verdict = verdict_on(growth.max(), 0, error)
    return Attractor(FIXED_POINT, x[None] + 0.0, verdict, values[order], growth[order])
