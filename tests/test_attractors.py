"""`analyze`, against SciPy, closed forms, and the cases that trip other tools."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import reference
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve
from test_discrete_model import rotation, two_rhythms

from oscdesign import ContinuousNet, DiscreteNet, Layer, SolveError, Squash, analyze, load
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout

BISTABLE = ContinuousNet([[-1.9, -0.5], [2.1, -1.3]], bias=[0.4, -1.6])
PUBLISHED = ContinuousNet([[-1.31, -1.27], [1.19, -1.13]])


def kinds(analysis):
    return [found.kind for found in analysis.attractors]


@pytest.fixture(scope="module")
def found():
    return analyze(PUBLISHED)


def test_a_cycle_agrees_with_scipy(found):
    [cycle] = found.attractors
    period, states = reference.settled_cycle(PUBLISHED, 6.3)
    assert cycle.period == pytest.approx(period, rel=1e-6)
    assert cycle.amplitudes == pytest.approx(np.ptp(states, axis=0) / 2, abs=2e-4)
    first, second = reference.first_harmonics(states)
    assert cycle.lags == pytest.approx([0, np.angle(first / second) / (2 * np.pi) % 1], abs=1e-5)
    trace = np.mean(-2 - (1 - np.tanh(states) ** 2) @ np.diag(PUBLISHED.W))
    assert cycle.floquet == pytest.approx(np.exp(trace * period), rel=1e-5)
    # A small offset shrinks by the multiplier in each period.
    linear = period * np.log(0.1) / np.log(cycle.floquet)
    assert 0.5 * linear < found.recovery_times[0] < linear


def test_the_plane_shows_every_fixed_point_and_the_nullclines():
    analysis, field = analyze(BISTABLE), reference.field(BISTABLE)
    points = [
        analysis.attractors[0],
        *sorted(analysis.unstable_points, key=lambda p: p.states[0, 0]),
    ]
    for point, guess in zip(points, ([2, -5], [-1, 0], [0, -3]), strict=True):
        state = fsolve(lambda x: field(0, x), guess, xtol=1e-12)
        assert point.states[0] == pytest.approx(state, abs=1e-8)
        values = np.linalg.eigvals(reference.numeric_jacobian(lambda x: field(0, x), state))
        assert np.sort_complex(point.eigenvalues) == pytest.approx(
            np.sort_complex(values), abs=1e-6
        )
    for k, curves in enumerate(analysis.nullclines()):
        assert max(abs(field(0, x)[k]) for curve in curves for x in curve[::20]) < 1e-3


def shift_after_kick(net, x, kick, period):
    """The phase advance, in cycles, by the angles of two long SciPy runs."""
    ends = [reference.solve(net, start, [12 * period])[0] for start in (x, x + kick)]
    heading = reference.field(net)(0, ends[0])
    return (ends[1] - ends[0]) @ heading / (heading @ heading) / period


def test_the_phase_response_agrees_with_real_kicks(found):
    cycle, (phase, advance) = found.cycle, found.phase_response()
    assert cycle.states[:, 0].argmax() == 0
    for row in (0, 77, 200):
        x = reference.solve(PUBLISHED, cycle.states[0], [(1 + phase[row]) * cycle.period])[0]
        kicked = [shift_after_kick(PUBLISHED, x, kick, cycle.period) for kick in 1e-5 * np.eye(2)]
        assert advance[row] == pytest.approx(1e5 * np.array(kicked), abs=1e-4)


def test_points_of_one_isochron_fall_in_step(found):
    (x, y, phase), cycle = found.isochrons(grid=12), found.cycle
    for i, j in ((0, 0), (3, 8), (6, 5)):
        ahead = reference.solve(PUBLISHED, cycle.states[0], [(10 + phase[i, j]) * cycle.period])
        assert reference.solve(PUBLISHED, [x[i], y[j]], [10 * cycle.period]) == pytest.approx(
            ahead, abs=0.01
        )


def test_a_cycle_that_crawls_past_saddles_is_one_cycle():
    [cycle] = analyze(ContinuousNet([[-2, 0.55], [-0.55, -2]])).attractors
    assert cycle.period == pytest.approx(169.42, abs=0.005)
    assert kinds(analyze(ContinuousNet([[-2, 0.53], [-0.53, -2]]))) == ["fixed point"] * 4


def test_a_slow_spiral_is_a_fixed_point():
    [point] = analyze(ContinuousNet([[-0.99, 1], [-1, -0.99]])).attractors
    assert np.sort_complex(point.eigenvalues) == pytest.approx([-0.01 - 1j, -0.01 + 1j])


def test_a_weak_cycle_is_found_whole():
    analysis = analyze(ContinuousNet([[-1.002, 1], [-1, -1.002]]), starts=256)
    assert analysis.shares.tolist() == [1]
    # Just past a Hopf point, the radius contracts at twice the origin's growth rate.
    assert analysis.cycle.floquet == pytest.approx(np.exp(-2 * 0.002 * 2 * np.pi), abs=1e-3)


@pytest.mark.parametrize("x0", [[0, 0], [1, 0], [0.3, -0.9], [40, 7]])
@pytest.mark.parametrize("tau", [0.1 / 6.289, 100 / 6.289])
def test_one_cycle_is_counted_once_from_any_phase_at_any_speed(x0, tau):
    [cycle] = analyze(replace(PUBLISHED, tau=tau, x0=x0), starts=256).attractors
    assert cycle.period == pytest.approx(6.28906 * tau, rel=1e-5)


def test_widely_different_tau():
    net = ContinuousNet([[-2, 2], [-2, 0]], tau=[0.003, 1])
    [cycle] = analyze(net, starts=256).attractors
    field = reference.field(net)
    run = solve_ivp(field, (0, 6), [1, 0], "LSODA", events=lambda t, x: x[0], rtol=1e-9, atol=1e-11)
    assert cycle.period == pytest.approx(run.t_events[0][-1] - run.t_events[0][-3], rel=1e-4)


def test_a_fitted_net_has_its_phase_0_and_p_ss():
    model = load(Path(__file__).parent / "data/eight-v1.json")
    analysis = analyze(model, starts=256)
    assert analysis.cycle.states[0] == pytest.approx(model.x0, abs=1e-3)
    assert analysis.performance.p_ss > 99.9
    assert analyze(model, "circle", starts=1).performance.p_ss < 1


def test_chaos_is_other_with_a_positive_exponent():
    W = -np.array([[2, -1.2, 0], [1.9, 1.71, 1.15], [-4.75, 0, 1.1]])
    analysis = analyze(ContinuousNet(W), starts=256)
    assert set(kinds(analysis)) == {"other"} and len(analysis.attractors) <= 2
    assert analysis.basins.undecided == 0
    assert analysis.attractors[0].exponents[0] > 0.02
    assert analysis.attractors[0].exponents[1] == pytest.approx(0, abs=0.005)


def test_twin_cycles_with_several_loops_are_two_with_one_period():
    net = ContinuousNet(-np.array([[2, -1.2, 0], [1.995, 1.71, 1.15], [-4.75, 0, 1.1]]))
    first, second = analyze(net, starts=256).attractors
    assert first.period == pytest.approx(second.period, rel=3e-6)
    assert reference.solve(net, first.states[0], [first.period])[0] == pytest.approx(
        first.states[0], abs=1e-3
    )


def test_a_torus_of_a_map_is_other():
    [torus] = analyze(replace(two_rhythms(), period=10), starts=256).attractors
    assert torus.kind == "other"
    assert torus.exponents[:2] == pytest.approx([0, 0], abs=1e-3)


def test_a_map_has_its_rotation_rate_and_phase_response():
    net = rotation(1.05, 23.4, dt=0.1)
    analysis = analyze(net, starts=256)
    [cycle], figures = analysis.attractors, analysis.figures()["attractors"][0]

    def turns(x):
        states = Rollout(net).run(np.asarray(x), 0.1, 4000)
        return np.unwrap(np.arctan2(states[:, 1], states[:, 0])) / (2 * np.pi)

    free = turns(cycle.states[0])
    assert figures["rotation_rate"] == pytest.approx(np.polyfit(range(4000), free, 1)[0], rel=1e-4)
    assert figures["lyapunov"] == pytest.approx([0, np.log(cycle.floquet) / cycle.period], abs=0.01)
    kicked = [np.mean((turns(cycle.states[0] + kick) - free)[1000:]) for kick in 1e-6 * np.eye(2)]
    assert analysis.phase_response().advance[0] == pytest.approx(1e6 * np.array(kicked), abs=0.005)


def test_a_flip_is_a_cycle_with_no_phase():
    analysis = analyze(DiscreteNet([Layer(None, [[-2, 0], [0, 0]], [0, 0])]), starts=64)
    [cycle], level = analysis.attractors, fsolve(lambda y: np.tanh(2 * y) - y, 1)[0]
    assert (cycle.period, cycle.floquet) == pytest.approx((2, (2 * (1 - level**2)) ** 2), rel=1e-4)
    with pytest.raises(SolveError, match="no stable cycle with a phase"):
        analysis.phase_response()


def test_a_neutral_centre_has_no_stable_attractor():
    analysis = analyze(ContinuousNet([[-1, 1], [-1, -1]], squash=Squash("linear")), starts=64)
    assert not any(found.verdict == "stable" for found in analysis.attractors)
    assert [point.verdict for point in analysis.unstable_points] == ["uncertain"]
    assert analysis.basins.undecided > 0.9


def test_the_error_estimate_can_make_a_verdict_uncertain(found):
    def verdict(trivial, floquet):
        figures = np.array([trivial, floquet]), floquet, trivial - 1
        return Attractor.cycle(np.zeros((8, 2)), 1.0, *figures).verdict

    assert verdict(1 + 1e-7, 0.999) == "stable"
    assert verdict(1 + 6e-4, 0.999) == "uncertain"
    assert verdict(1 + 1e-7, 1.001) == "unstable"
    floquet, error = found.cycle.floquet, found.cycle.floquet_error
    assert replace(found, max_floquet=floquet + 3 * error).passed
    assert "uncertain" in replace(found, max_floquet=floquet + error).misses[0]
    assert "over" in replace(found, max_floquet=0.1).misses[0]


def test_the_check_is_of_the_cycle_that_x0_is_on():
    # Neuron 3 is a switch, biased so that one twin of the cycle has the larger basin.
    W = [[-1.31, -1.27, 0], [1.19, -1.13, 0], [0, 0, -2]]
    net = ContinuousNet(W, bias=[0, 0, 0.4], x0=[1, 0, -1.5])
    analysis = analyze(net, min_basin=0.5)
    edge = fsolve(lambda x: 0.4 - x + 2 * np.tanh(x), -0.4)[0]
    low, high = analysis.basins.intervals[1]
    assert low < (edge - (0.4 - 3)) / 6 < high
    assert analysis.cycle is analysis.attractors[1] and not analysis.passed
