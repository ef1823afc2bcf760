"""Choose a flow's RK4 step. A weak attractor needs a finer one, as the errors add up for longer."""

import numpy as np

from oscdesign.analysis.region import Box
from oscdesign.analysis.robustness import nearest_on_curve
from oscdesign.errors import InputError
from oscdesign.orbits.attractor import UNCERTAIN, Attractor
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.system import Tracer
from oscdesign.values import Array

MAX_STIFFNESS = 1e5  # the slowest time constant over the fastest
_STEP_ERROR = 2e-4  # over two time constants, in the box's units
_FINER = 0.7 ** np.arange(12)


def accurate_step(net: ContinuousNet, tracer: Tracer, starts: Array) -> float:
    """A step that is stable at every state, and agrees with its half on most of the starts."""
    # For many neurons, the norm bounds the Jacobian more tightly.
    norm = np.linalg.norm(net.W / net.tau[:, None], 2) * net.squash.slope(np.zeros(1))[0]
    rate = min(net.fastest_rate, 1 / net.tau.min() + norm)
    slowest, box = net.tau.max(), Box.of(net)
    if rate * slowest > MAX_STIFFNESS:
        raise InputError(
            f"the net's slowest time constant is {rate * slowest:.3g} times its fastest, over the "
            f"limit of {MAX_STIFFNESS:,.0f}: raise the least tau, or lower the weights"
        )
    starts = np.resize(starts, (64, net.size)).astype(float)
    for dt in 2 / rate * _FINER:
        steps = int(np.clip(2 * slowest / dt, 1, 256))
        coarse, fine = (box.scaled(tracer(starts, dt / k, k * steps)[1]) for k in (1, 2))
        size = np.abs(np.c_[box.scaled(starts), fine]).max(axis=1, initial=1)
        if np.quantile(np.abs(coarse - fine).max(axis=1) / size, 0.9) < _STEP_ERROR:
            break
    return float(dt)


def keeping_growth(dt: float, point: Attractor) -> float:
    """The step, or a finer one under which the point's leading growth rate is right to 2%."""
    assert point.eigenvalues is not None
    if point.verdict == UNCERTAIN:
        return dt
    z = point.eigenvalues[0] * dt * _FINER[:6]
    error = np.abs(np.log(np.abs(1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24)) - z.real)
    # A fast decay need not be timed well.
    return float(dt * _FINER[np.sum((error > 0.02 * np.abs(z.real)) & (z.real > -0.2))])


def keeping_cycle(dt: float, tracer: Tracer, box: Box, cycle: Attractor, within: float) -> float:
    """The step, or a finer one whose own cycle lies within this distance of the true one."""
    assert cycle.period is not None and cycle.floquet is not None
    curve = box.scaled(cycle.states)
    for step in dt * _FINER[:6]:
        # A whole lap ends where it began, which is a point of the curve.
        steps = int(np.ceil(cycle.period / step))
        end = box.scaled(tracer(cycle.states[:1], cycle.period / steps, steps)[1])
        if nearest_on_curve(end, curve)[0] * np.sqrt(end.size) < within * (1 - cycle.floquet):
            break
    return float(step)
