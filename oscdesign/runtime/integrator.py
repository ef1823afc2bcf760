"""The adaptive solve for long runs that do not repeat. Importing this module imports JAX."""

from functools import partial
from typing import Any

import diffrax
import jax
import numpy as np

from oscdesign.errors import SolveError
from oscdesign.numerics.jax_scope import double_on_cpu
from oscdesign.systems import flow
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.squash import Squash
from oscdesign.systems.system import RUNAWAY
from oscdesign.values import Array


def integrate(net: ContinuousNet, x: Array, times: Array, external: Array) -> Array:
    """The states at `times`, from x at time 0. They may end in repeats of the last time."""
    # Times are scaled so that the solver's settings suit any unit.
    unit = net.tau.min()
    with double_on_cpu():
        args = (net.W, net.tau / unit, net.bias, external * unit)
        solved, success = _solve(x, times / unit, args, net.squash)
        states = np.asarray(solved)
    if not (success and np.isfinite(states).all()):
        raise SolveError("the run diverges, so there are no numbers to return")
    return states


def _runaway(t: Any, y: Any, args: Any, **_: Any) -> Any:
    return ~(abs(y).max() < RUNAWAY)


@partial(jax.jit, static_argnames="squash")
def _solve(x: Any, times: Any, args: Any, squash: Squash) -> Any:
    def field(t: Any, x: Any, args: Any) -> Any:
        W, tau, bias, external = args
        return flow.velocity(x, W, tau, bias, squash) + external

    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(field),
        diffrax.Tsit5(),
        t0=0.0,
        t1=times[-1],
        dt0=0.01,
        y0=x,
        args=args,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(1e-8, 1e-10, dtmin=1e-12, force_dtmin=False),
        # There is no limit on steps, so a run that overflowed would be retried for ever.
        event=diffrax.Event(_runaway),
        adjoint=diffrax.ForwardMode(),
        max_steps=None,
        throw=False,
    )
    return solution.ys, solution.result == diffrax.RESULTS.successful
