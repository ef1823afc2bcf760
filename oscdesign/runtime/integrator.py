"""The adaptive solve for long runs that do not repeat. Importing this module imports JAX."""

from functools import partial
from typing import Any

import diffrax
import jax
import numpy as np

from oscdesign.errors import diverged
from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.numerics.jax_scope import double_on_cpu
from oscdesign.orbits.compiled import CompiledRollout, Dynamics
from oscdesign.values import Array


def integrate(rollout: CompiledRollout, x: Array, times: Array) -> Array:
    """The states at `times`, from x at time 0. They may end in repeats of the last time."""
    # Time and states are scaled, so that the solver's settings suit any unit.
    unit, half = 1 / rollout.scales.fastest_rate, np.minimum(rollout.box.half, 1)
    with double_on_cpu():
        solved, success = _solve(rollout.dynamics, rollout.packed, x, times / unit, unit, half)
        states = np.asarray(solved) * half
    if not (success and np.isfinite(states).all()):
        raise diverged()
    return states


def _runaway(t: Any, y: Any, args: Any, **_: Any) -> Any:
    return ~(abs(y).max() < RUNAWAY)


@partial(jax.jit, static_argnames="dynamics")
def _solve(dynamics: Dynamics, packed: Any, x: Any, times: Any, unit: Any, half: Any) -> Any:
    rule, rate = dynamics.on_columns("rule", packed), unit / half
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda t, z, _: rate * rule(z * half)),
        diffrax.Tsit5(),
        t0=0.0,
        t1=times[-1],
        dt0=0.01,
        y0=x / half,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(1e-8, 1e-10, dtmin=1e-12, force_dtmin=False),
        # There is no limit on steps, so a run that overflowed would be retried for ever.
        event=diffrax.Event(_runaway),
        adjoint=diffrax.ForwardMode(),
        max_steps=None,
        throw=False,
    )
    return solution.ys, solution.result == diffrax.RESULTS.successful
