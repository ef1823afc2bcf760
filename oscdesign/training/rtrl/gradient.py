"""Incremental gradient descent, and conjugate gradient on a whole cycle.

A trainer's `cycle` takes the target after each step (`wanted`) and the values to force
(`teacher`), both shaped (steps, visible). It returns the learner and its mean squared error.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from oscdesign.systems.architecture import Architecture
from oscdesign.training.rtrl.rtrl import Learner, Rtrl
from oscdesign.values import Array

_BRACKET = 4.0 ** np.arange(-3, 4)  # lengths to try, as multiples of the last step's
_PARABOLAS = 3


def descent_rates(wiring: Architecture, rate: float, recurrent_rate: float) -> Array:
    """Gradient descent's memory: each weight's rate. Biases count as feed-forward."""
    rates = np.full(wiring.weights, rate)
    for layer, matrix in zip(wiring.layers, wiring.matrices(rates), strict=True):
        if layer.recurrent:
            matrix[:, -1 - layer.units : -1] = recurrent_rate
    return rates


def descent_cycle(rtrl: Rtrl, learner: Learner, wanted: Any, teacher: Any) -> tuple[Learner, Any]:
    """w ← w + η Hᵀe after every step."""

    def step(carry: Any, given: Any) -> Any:
        w, trace = carry
        trace, y, H = rtrl.step(w, trace, given[1])
        error = given[0] - y
        return (w + learner.memory * (error @ H), trace), error

    (w, trace), errors = lax.scan(step, (learner.w, learner.trace), (wanted, teacher))
    return Learner(w, trace, learner.memory), jnp.mean(errors**2)


class Search(NamedTuple):
    """Conjugate gradient's memory of its last step."""

    gradient: Any
    direction: Any
    length: Any


def first_search(wiring: Architecture) -> Search:
    return Search(np.ones(wiring.weights), np.zeros(wiring.weights), np.float64(0.1))


def conjugate_cycle(rtrl: Rtrl, learner: Learner, wanted: Any, teacher: Any) -> tuple[Learner, Any]:
    """One Polak–Ribière step on the cycle's summed error."""
    wiring, start, last = rtrl.architecture, learner.trace.x, learner.memory

    def add_gradient(carry: Any, given: Any) -> Any:
        trace, y, H = rtrl.step(learner.w, carry[0], given[1])
        return (trace, carry[1] + (y - given[0]) @ H), None

    def forced_run(w: Any) -> tuple[Any, Any]:
        def step(x: Any, forced: Any) -> Any:
            x, y = wiring.step(wiring.matrices(w), x)
            return rtrl.force(x, forced), y[: rtrl.visible]

        x, outputs = lax.scan(step, start, teacher)
        return x, jnp.mean((outputs - wanted) ** 2)

    # The line search holds the first state fixed, so the gradient must do the same.
    carry = rtrl.begin(start), jnp.zeros_like(learner.w)
    (trace, gradient), _ = lax.scan(add_gradient, carry, (wanted, teacher))
    beta = (gradient - last.gradient) @ gradient / (last.gradient @ last.gradient + 1e-300)
    direction = beta * last.direction - gradient
    direction = jnp.where(direction @ gradient < 0, direction, -gradient)
    length = line_search(lambda t: forced_run(learner.w + t * direction)[1], last.length)
    w = learner.w + length * direction
    x, error = forced_run(w)
    # Where no length helped, start again downhill with shorter ones.
    moved = length > 0
    guess = jnp.maximum(jnp.where(moved, length, last.length * _BRACKET[0]), 1e-12)
    return Learner(w, trace._replace(x=x), Search(gradient, moved * direction, guess)), error


def line_search(cost: Callable[[Any], Any], guess: Any) -> Any:
    """The length t ≥ 0 of least cost: the best of a wide bracket, refined by parabolas."""

    def finite_cost(t: Any) -> Any:
        return jnp.nan_to_num(cost(t), nan=jnp.inf, posinf=jnp.inf)

    def refine(k: int, tried: Any) -> Any:
        lengths, costs = tried[:, jnp.argsort(tried[0])]
        first = jnp.clip(jnp.argmin(costs) - 1, 0, k - 3)
        (a, b, c), (fa, fb, fc) = (lax.dynamic_slice_in_dim(v, first, 3) for v in (lengths, costs))
        left, right = (b - a) * (fb - fc), (b - c) * (fb - fa)
        vertex = b - ((b - a) * left - (b - c) * right) / (2 * (left - right))
        t = jnp.where((a < vertex) & (vertex < c), vertex, (a + b) / 2)
        return tried.at[:, k].set(jnp.stack([t, finite_cost(t)]))

    lengths = guess * np.r_[0, _BRACKET]
    tried = jnp.stack([lengths, jax.vmap(finite_cost)(lengths)])
    tried = jnp.pad(tried, ((0, 0), (0, _PARABOLAS)), constant_values=jnp.inf)
    lengths, costs = lax.fori_loop(len(lengths), tried.shape[1], refine, tried)
    return lengths[jnp.argmin(costs)]
