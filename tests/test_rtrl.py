"""RTRL and the five trainers, each against something that shares no code with it."""

from functools import partial

import discrete_reference as reference
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from oscdesign.numerics.jax_scope import double_on_cpu
from oscdesign.systems.architecture import Architecture
from oscdesign.training.rtrl import gradient, kalman
from oscdesign.training.rtrl.rtrl import Learner, Rtrl

ANGLE = 2 * np.pi * np.arange(30)[:, None] / 30
TARGET = 0.3 * np.sin(ANGLE * [1, 2, 1] + [1, 0, 3])


@pytest.fixture(autouse=True)
def double():
    with double_on_cpu():
        yield


def case(net, forcing, visible=2):
    """Our learner with no memory yet, and the plain loop from the same start."""
    wiring, rng = Architecture.parse(net), np.random.default_rng(0)
    w, x = rng.uniform(-0.5, 0.5, wiring.weights), rng.uniform(-0.3, 0.3, wiring.size)
    rtrl = Rtrl(wiring, visible, forcing)
    plain = reference.Run(wiring.layers, wiring.delays, visible, forcing, w, x)
    return rtrl, Learner(w, rtrl.begin(x), None), plain


def forced_outputs(wiring, x, w, forcing):
    places = reference.visible_places(wiring.layers, wiring.delays, 2)

    def step(x, teacher):
        x, y = reference.step(wiring.layers, wiring.delays, w, x, jnp)
        return x.at[places].add(forcing * (teacher - x[places])), y[:2]

    return jax.lax.scan(step, x, TARGET[:, :2])[1]


@pytest.mark.parametrize("net", ["4R", "4x2(4)", "3x2Rx2(2)", "3Lx3R(2)", "3Rx2L"])
def test_rtrl_agrees_with_automatic_differentiation(net):
    rtrl, (w, start, _), _ = case(net, 0)
    jacobian = jax.jit(jax.jacfwd(partial(forced_outputs, rtrl.architecture, start.x)))
    for forcing in (1.0, 0.4, 0.0):
        rtrl, trace = Rtrl(rtrl.architecture, 2, forcing), start
        for teacher, wanted in zip(TARGET[:, :2], np.asarray(jacobian(w, forcing)), strict=True):
            trace, _, H = rtrl.step(w, trace, teacher)
            np.testing.assert_allclose(H, wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("trainer", "net", "forcing", "visible"),
    [("gekf", "4R", 1, 3), ("ndekf", "3x2Rx2(2)", 0.7, 2), ("meka", "3x2Rx2(2)", 0.7, 2)],
)
def test_a_kalman_trainer_agrees_with_a_plain_loop(trainer, net, forcing, visible):
    target = TARGET[:, :visible]
    cycle = jax.jit(partial(kalman.kalman_cycle, shared=trainer != "meka"), static_argnums=0)
    for forgetting, rate in (((0.999, 0.9999), None), ((1, 1), 0.05)):
        rtrl, learner, plain = case(net, forcing, visible)
        memory = kalman.first_filter(rtrl.architecture, trainer, 1e-4, forgetting, rate or 1.0)
        learner = learner._replace(memory=memory)
        # Eight cycles run past the end of the forgetting schedule.
        for _ in range(8):
            learner, _ = cycle(rtrl, jax.tree.map(np.asarray, learner), target, target)
        P = reference.kalman(plain, trainer, np.tile(target, (8, 1)), rate=rate)
        np.testing.assert_allclose(learner.w, plain.w, atol=1e-7)
        blocks = [block for group in learner.memory.P for block in np.asarray(group)]
        for found, wanted in zip(blocks, P, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_the_guard_stops_windup():
    # The second unit's weights never reach the output, so forgetting alone inflates their variance.
    rtrl, learner, _ = case("2(1)", 1, visible=1)
    w = learner.w * [1, 0, 1, 0, 0, 0]
    memory = kalman.first_filter(rtrl.architecture, "gekf", 0.0, (0.9, 0.9), 1.0)
    learner, cycle = Learner(w, learner.trace, memory), jax.jit(partial(kalman.kalman_cycle, rtrl))
    for _ in range(300):
        learner, error = cycle(jax.tree.map(np.asarray, learner), TARGET[:, :1], TARGET[:, :1])
    assert np.max(learner.memory.P[0]) == pytest.approx(kalman.MOST_VARIANCE)
    assert error < 0.01


def test_gradient_descent_has_a_rate_for_each_kind_of_weight():
    rtrl, learner, plain = case("3x2Rx2(2)", 0.7)
    learner = learner._replace(memory=gradient.descent_rates(rtrl.architecture, 0.01, 0.2))
    learner, _ = gradient.descent_cycle(rtrl, learner, TARGET[:, :2], TARGET[:, :2])
    rates = np.full(len(plain.w), 0.01)
    rates[plain.columns[1][:, 3:5]] = 0.2
    for target in TARGET[:, :2]:
        y, H = plain.step(target)
        plain.w += rates * ((target - y) @ H)
    np.testing.assert_allclose(learner.w, plain.w, atol=1e-12)


def test_conjugate_gradient_takes_polak_ribiere_steps_to_the_line_minimum():
    rtrl, learner, _ = case("3R", 1)
    wiring, target = rtrl.architecture, TARGET[:, :2]
    learner = learner._replace(memory=gradient.first_search(wiring))
    cycle = jax.jit(partial(gradient.conjugate_cycle, rtrl))
    cost = jax.jit(
        jax.value_and_grad(
            lambda w, x: jnp.sum((forced_outputs(wiring, x, w, 1) - target) ** 2) / 2
        )
    )
    direction = before = None
    for _ in range(4):
        learner = jax.tree.map(np.asarray, learner)
        w, x = learner.w, learner.trace.x
        g = np.asarray(cost(w, x)[1])
        direction = -g if before is None else -g + (g - before) @ g / (before @ before) * direction
        best = minimize_scalar(
            lambda t, w, x, d: cost(w + t * d, x)[0], (0, 0.1), args=(w, x, direction)
        )
        learner, before = cycle(learner, target, target)[0], g
        np.testing.assert_allclose(learner.w - w, best.x * direction, rtol=0.01)
