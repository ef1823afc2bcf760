from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from oscdesign import ContinuousNet, InputError, Squash, System, performance
from oscdesign.analysis.performance import shape_error
from oscdesign.analysis.robustness import reach
from oscdesign.orbits import settle
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import NoCycle
from oscdesign.targets.shapes import SHAPES

CIRCLE = SHAPES["circle"]


def find_cycle(net, guess):
    return settle.find_cycle(Rollout(net), guess)


class RotatingMap(System):
    """It turns by a fixed angle, with its radius drawn to 1 or left be."""

    discrete, dt, bounds = True, 2 * np.pi / 50, [(-2, 2)] * 2
    channels, x0 = ("x", "y"), np.array([1.0, 0.0])

    def __init__(self, steps_per_turn, attracting=True):
        self.params, self.attracting = {"turn": 2 * np.pi / steps_per_turn}, attracting

    def rule(self, x):
        z = (x[0] + 1j * x[1]) * jnp.exp(1j * self.params["turn"])
        z = z / jnp.sqrt(abs(z)) if self.attracting else z
        return jnp.array([z.real, z.imag])

    def near_origin(self, target):
        return np.full(2, 1e-4)


@given(st.floats(0, 1), st.floats(0.8, 1.2), st.integers(20, 200))
def test_shape_error_finds_a_fractional_shift(shift, gain, count):
    phase = np.arange(count) / count
    angle = 2 * np.pi * (phase + shift)
    outputs = gain * np.c_[np.cos(angle), np.sin(2 * angle)]
    error, found = shape_error(SHAPES["eight"], phase, outputs)
    assert error == pytest.approx(abs(gain - 1), abs=1e-5)
    assert abs((found - shift + 0.5) % 1 - 0.5) < 1e-5


def test_p_ss_of_a_map_keeps_its_halves_apart():
    assert performance(RotatingMap(50), CIRCLE).p_ss == pytest.approx(100)
    neutral = performance(RotatingMap(50, attracting=False), CIRCLE)
    assert neutral.on_trajectory == pytest.approx(100)
    assert neutral.from_origin == pytest.approx(100 * np.exp(-10), rel=0.01)


def test_p_ss_charges_for_a_wrong_period():
    # The phase slips evenly by 2% of a turn over the loop, so e² is the variance of that slip.
    expected = 100 * np.exp(-10 * (0.02 * 2 * np.pi) ** 2 / 12)
    assert performance(RotatingMap(50 / 1.02), CIRCLE).p_ss == pytest.approx(expected, abs=0.01)


def test_p_ss_of_a_flow_matches_a_search_over_shifts(published):
    net = replace(published, x0=[1, 0])
    angle = 2 * np.pi * np.arange(200) / 200
    target = replace(CIRCLE, samples=CIRCLE.samples[:, ::-1])
    shifted = angle + np.linspace(0, 2 * np.pi, 2000)[:, None]
    wanted = np.stack([np.sin(shifted), np.cos(shifted)], axis=-1)
    scores = []
    for start in ([1, 0], [0.01, 0.01]):
        last = reference.solve(net, start, 18 * np.pi + angle)
        scores.append(100 * np.exp(-20 * np.mean((wanted - last) ** 2, axis=(1, 2)).min()))
    found = performance(net, target)
    assert [found.on_trajectory, found.from_origin] == pytest.approx(scores, abs=0.02)


def test_p_ss_of_a_diverging_net_is_zero():
    net = ContinuousNet(-200 * np.eye(2), squash=Squash("linear"))
    assert performance(net, CIRCLE).p_ss == 0


def test_p_ss_refuses_channels_that_do_not_match():
    with pytest.raises(InputError, match="neither by name nor in number"):
        performance(ContinuousNet(np.eye(3)), CIRCLE)


def test_the_published_cycle(published):
    cycle = find_cycle(published, 5.0)
    period, states = reference.settled_cycle(published, 6.3)
    assert cycle.period == pytest.approx(period, rel=2e-5)
    assert cycle.period == pytest.approx(6.289, abs=1e-3)
    # In the plane, Liouville's formula gives the multiplier from the Jacobian's trace.
    trace = np.mean(-2 - (1 - np.tanh(states) ** 2) @ np.diag(published.W))
    assert cycle.floquet == pytest.approx(np.exp(trace * period), rel=1e-3)
    assert reach(Rollout(published), cycle, 0.1) == 1


@pytest.mark.parametrize(("alpha", "period"), [(2, 6.29), (10, 9.25)])
def test_jouffroys_squash_slows_the_cycle(published, alpha, period):
    cycle = find_cycle(replace(published, squash=Squash("alpha", alpha)), 6.3)
    assert cycle.period == pytest.approx(period, abs=0.01)


@pytest.mark.parametrize(
    ("W", "squash", "ending"),
    [
        ([[1.31, 1.27], [-1.19, 1.13]], "tanh", NoCycle.FIXED_POINT),
        ([[-0.99, 1], [-1, -0.99]], "tanh", NoCycle.FIXED_POINT),
        ([[-2, 0.53], [-0.53, -2]], "tanh", NoCycle.FIXED_POINT),
        ([[-1, 1], [-1, -1]], "linear", NoCycle.UNSETTLED),
        ([[-2, 1], [-1, -2]], "linear", NoCycle.DIVERGED),
    ],
    ids=["decay", "slow spiral", "four points", "neutral centre", "growth"],
)
def test_what_is_not_a_limit_cycle(W, squash, ending):
    assert find_cycle(ContinuousNet(W, squash=Squash(squash), x0=[0.1, 0]), 6.3) is ending


def test_a_cycle_that_crawls_past_saddles():
    cycle = find_cycle(ContinuousNet([[-2, 0.55], [-0.55, -2]]), 6.3)
    assert cycle.period == pytest.approx(169.42, abs=0.05)


def test_reach_counts_only_the_cycle_it_is_given():
    # Neuron 3 is a switch that the cycle rocks, so the cycle has a twin on the switch's far side.
    W = [[-1.31, -1.27, 0], [1.19, -1.13, 0], [1.2, 0, -2]]
    net = ContinuousNet(W, x0=[1, 0, 2])
    cycle = find_cycle(net, 6.3)
    rng = np.random.default_rng(0)
    starts = cycle.states.mean(0) + 2 * cycle.states.std(0) * rng.normal(size=(2000, 3))
    ends = solve_ivp(
        lambda t, x: -x - (np.tanh(x.reshape(-1, 3)) @ net.W.T).ravel(), (0, 60), starts.ravel()
    ).y[2::3, -1]
    share = np.mean(ends > 0)
    assert share < 0.97
    assert reach(Rollout(net), cycle, 0.1) == pytest.approx(share, abs=0.05)
