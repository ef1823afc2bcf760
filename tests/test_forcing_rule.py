"""The online rule alone: its sensitivities, and the results that the paper's maths predicts."""

from dataclasses import replace

import jax
import numpy as np
import pytest
import reference
from scipy.integrate import solve_ivp

from oscdesign import ContinuousNet, fit
from oscdesign.training.forcing_rule import SAVES_PER_CYCLE, begin, last, learn, rates
from oscdesign.training.lesson import plan_lesson
from oscdesign.training.online import first_state, rule_for

A = np.array([[1, 0.2, 0], [0.2, 2, -0.3], [0, -0.3, 1.5]])
MODES = {
    "full": {"phases": [0, 70, 200]},
    "self-connections": {"phases": [0, 70, 200], "self_only": True},
    "partial": {"phases": [0, 70], "forced": [0, 2]},
    "hybrid": {"phases": [30], "forced": [1], "shape": A},
}


def plain_forced_run(options, W, x, tau, end):
    """x and the cost E + β E_h at time `end`, written out one connection at a time."""
    forced = options.get("forced", [0, 1, 2])
    phases = dict(zip(forced, np.radians(options["phases"]), strict=True))

    def field(t, x):
        def heard(i, j):
            taught = j in phases and (i == j or not options.get("self_only"))
            return np.sin(t + phases[j]) if taught else x[j]

        drive = [sum(W[i, j] * np.tanh(heard(i, j)) for j in range(3)) for i in range(3)]
        return (-x - drive) / tau

    x = solve_ivp(field, (0, end), x, "DOP853", rtol=1e-12, atol=1e-13).y[:, -1]
    u, v = x.copy(), field(end, x)
    for i, phase in phases.items():
        u[i], v[i] = np.sin(end + phase), np.cos(end + phase)
    h = v @ A @ u / np.linalg.norm(A, 2) if "shape" in options else 0
    return np.r_[x, np.sum((x - u) ** 2) / 2 + h**2 / 2]


@pytest.mark.parametrize("mode", MODES)
def test_sensitivities_and_the_update_agree_with_finite_differences(mode):
    rng = np.random.default_rng(3)
    W, x, tau = rng.normal(size=(3, 3)), rng.normal(size=3), np.array([0.7, 1.0, 1.6])
    rule = rule_for(plan_lesson(neurons=3, tau=tau, **MODES[mode]))
    end = last(learn(replace(rule, rate=0.0), begin(x, W), 1))
    numeric = reference.numeric_jacobian(
        lambda w: plain_forced_run(MODES[mode], w.reshape(3, 3), x, tau, 2 * np.pi), W.ravel(), 1e-5
    )
    np.testing.assert_allclose(end.Z.reshape(3, 9), numeric[:3], atol=2e-5)
    with jax.enable_x64(True):
        update = np.asarray(rates(0.0, end, rule).W)
    np.testing.assert_allclose(update.ravel(), -rule.rate * numeric[3], atol=2e-5)


def test_hybrid_forcing_finds_the_published_net_from_every_seed(published):
    for seed in range(20):
        result = fit(forced=[1], shape=np.eye(2), polish=False, seed=seed)
        assert abs(result.model.W - published.W).max() < 0.08
        assert result.period == pytest.approx(6.295, abs=0.005)
        # The paper allows 2,500 steps of 0.1.
        early = result.history.weights[result.history.time >= 250 / (2 * np.pi)]
        assert abs(early - result.model.W).max() < 0.02


def test_full_forcing_finds_the_describing_function_weights():
    angle = 2 * np.pi * np.arange(64) / 64
    gain = reference.first_harmonics(np.tanh(np.cos(angle))).real
    result = fit(polish=False)
    np.testing.assert_allclose(result.model.W, -np.array([[1, 1], [-1, 1]]) / gain, atol=3e-3)
    np.testing.assert_allclose(abs(result.model.W), 1.231, atol=2e-3)
    assert result.period == pytest.approx(6.33, abs=0.005)


def test_partial_forcing_lets_the_free_amplitude_wander():
    result = fit(forced=[1], polish=False, cycles=1600)
    time, weights = result.history.time, result.history.weights
    nets = [ContinuousNet(weights[np.searchsorted(time, cycles)]) for cycles in (160, 1599)]
    early, late = (abs(reference.settled_cycle(net, 6.3)[1]).max(axis=0) for net in nets)
    assert abs(late[0] - early[0]) > 0.03
    assert late[1] == pytest.approx(1, abs=0.03)


def test_a_rate_of_one_keeps_the_weights_rippling():
    def ripple(rate):
        result = fit(forced=[1], shape=np.eye(2), polish=False, rate=rate, cycles=200)
        return np.ptp(result.history.weights[-5 * SAVES_PER_CYCLE :], axis=0).max()

    assert ripple(0.2) < 0.02
    assert ripple(1.0) > 0.2


def test_the_rule_alone_falls_short_of_the_asked_ratio():
    result = fit(forced=[1], shape=np.diag([1, 4]), polish=False)
    peaks = abs(reference.settled_cycle(result.model, 6.3)[1]).max(axis=0)
    assert peaks[0] / peaks[1] == pytest.approx(1.81, abs=0.01)


@pytest.mark.parametrize("weight", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_learning_recovers_from_a_disturbed_weight(weight):
    lesson = plan_lesson(forced=[1], shape=np.eye(2))
    rule = rule_for(lesson)
    settled = last(learn(rule, first_state(lesson, np.random.default_rng(0)), 100))
    W = settled.W.copy()
    W[weight] += 0.8
    after = learn(rule, settled._replace(W=W), 100)
    assert abs(after.W[0] - settled.W).max() > 0.5
    np.testing.assert_allclose(after.W[-1], settled.W, atol=5e-3)
