"""Jouffroy's online rule: the state x, its sensitivities Z and the weights W as one ODE.

Time is in radians of the target's cycle, so each τ becomes ωτ. With x* the teacher, and x̄_ij equal
to x*_j where the connection from j to i is forced and to x_j elsewhere:

    ωτ_i ẋ_i    = −x_i − Σ_j W_ij s(x̄_ij)
    ωτ_i Ż_ipq  = −Z_ipq − Σ_{j not forced} W_ij s′(x_j) Z_jpq − δ_ip s(x̄_iq)
    h            = vᵀ A u, with (u, v) = (x*, ẋ*) on forced neurons and (x, ẋ) on free ones
    Ẇ_pq         = −η [Σ_{i forced} (x_i − x*_i) Z_ipq + β h ∂h/∂W_pq]

Importing this module imports JAX.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

from oscdesign.errors import SolveError
from oscdesign.numerics.jax_scope import double_on_cpu
from oscdesign.systems.continuous import leaky_velocity
from oscdesign.systems.squash import Squash
from oscdesign.values import Array

SAVES_PER_CYCLE = 8
_MAX_STEPS_PER_CYCLE = 2000


@partial(
    jax.tree_util.register_dataclass,
    data_fields=["teacher", "forced", "replaced", "omega_tau", "shape", "rate", "beta"],
    meta_fields=["squash"],
)
@dataclass(frozen=True, eq=False)
class Rule:
    """Full forcing has no free neuron, partial forcing has `shape` 0, and hybrid has both."""

    teacher: Array  # (2, harmonics, n): cosine and sine amplitudes, 0 on free neurons
    forced: Array  # (n,) bool
    replaced: Array  # (n, n) bool: the connections that carry the teacher
    omega_tau: Array  # (n,)
    shape: Array  # (n, n): A
    rate: float  # η
    beta: float
    squash: Squash


class State(NamedTuple):
    """The learner at the teacher's phase 0. The costs are integrals over time."""

    x: Array  # (n,)
    Z: Array  # (n, n, n): Z[i, p, q] = ∂x_i / ∂W_pq
    W: Array  # (n, n)
    costs: Array  # (2,): E = Σ (x − x*)² / 2 over the forced neurons, and E_h = h² / 2


def begin(x: Array, W: Array) -> State:
    return State(x, np.zeros((len(x),) * 3), W, np.zeros(2))


def learn(rule: Rule, state: State, cycles: int) -> State:
    """The learner's states over whole cycles, stacked, `SAVES_PER_CYCLE` to a cycle.

    Pass `last(...)` of the result back in to go on, with any change made to it in between.
    """
    with double_on_cpu():
        states, solved = _solve(rule, state, cycles)
        states = State(*map(np.asarray, states))
    if not (solved and all(np.isfinite(part).all() for part in states)):
        raise SolveError("the online rule diverged: lower `rate`")
    return states


def last(states: State) -> State:
    return State(*(part[-1] for part in states))


def rates(t: Any, state: State, rule: Rule) -> Any:
    """The ODE's right-hand side."""
    x, Z, W, _ = state
    even, odd = rule.teacher
    order = jnp.arange(len(even))
    cos, sin = jnp.cos(order * t), jnp.sin(order * t)
    taught, taught_rate = cos @ even + sin @ odd, (order * cos) @ odd - (order * sin) @ even

    heard = jnp.where(rule.replaced, rule.squash(taught), rule.squash(x))
    dx = leaky_velocity(x, jnp.sum(W * heard, axis=1), rule.omega_tau, 0)
    coupling = jnp.where(rule.replaced, 0, W * rule.squash.slope(x))
    synaptic = jnp.tensordot(coupling, Z, 1) + jnp.eye(len(x))[:, :, None] * heard[:, None, :]
    dZ = leaky_velocity(Z, synaptic, rule.omega_tau[:, None, None], 0)

    miss = jnp.where(rule.forced, x - taught, 0)
    u, v = jnp.where(rule.forced, taught, x), jnp.where(rule.forced, taught_rate, dx)
    h = v @ rule.shape @ u
    on_Z = miss + rule.beta * h * jnp.where(rule.forced, 0, rule.shape @ v)
    on_dZ = rule.beta * h * jnp.where(rule.forced, 0, rule.shape @ u)
    dW = -rule.rate * (jnp.tensordot(on_Z, Z, 1) + jnp.tensordot(on_dZ, dZ, 1))
    return State._make([dx, dZ, dW, jnp.array([miss @ miss, h**2]) / 2])


@partial(jax.jit, static_argnames="cycles")
def _solve(rule: Rule, state: State, cycles: int) -> Any:
    times = jnp.arange(1, cycles * SAVES_PER_CYCLE + 1) * (2 * np.pi / SAVES_PER_CYCLE)
    # Z is part of the state, so the step control covers its error too.
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(rates),
        diffrax.Tsit5(),
        t0=0.0,
        t1=times[-1],
        dt0=0.01,
        y0=state,
        args=rule,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-8),
        adjoint=diffrax.ForwardMode(),
        max_steps=cycles * _MAX_STEPS_PER_CYCLE,
        throw=False,
    )
    return solution.ys, solution.result == diffrax.RESULTS.successful
