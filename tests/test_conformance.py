"""Every kind of system through every analyser, against closed forms and SciPy."""

import runpy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import oscdesign
from oscdesign import ContinuousNet, DiscreteNet, Flow, Layer, Map, System
from oscdesign.analysis.phase_plane import phase_plane
from oscdesign.analysis.region import Grid

PUBLISHED = runpy.run_path(str(Path(__file__).parents[1] / "examples/published_models.py"))
W = np.array([[-1.31, -1.27], [1.19, -1.13]])


def stuart_landau(x, p):
    """dz/dt = (μ + iω) z − (1 + iβ) |z|² z."""
    z = x[0] + 1j * x[1]
    rate = (p["mu"] + 1j * p["omega"]) * z - (1 + 1j * p["beta"]) * (x[0] ** 2 + x[1] ** 2) * z
    return jnp.array([rate.real, rate.imag])


def circle_map(x, p):
    """It turns by an angle, and takes the radius r to r^(1 − pull)."""
    z = (x[0] + 1j * x[1]) * jnp.exp(1j * p["turn"]) * (x[0] ** 2 + x[1] ** 2) ** (-p["pull"] / 2)
    return jnp.array([z.real, z.imag])


class VanDerPol(System):
    params = {"mu": 1.0}
    bounds = [(-3, 3), (-3, 3)]

    def rule(self, x):
        return jnp.array([x[1], self.params["mu"] * (1 - x[0] ** 2) * x[1] - x[0]])


class TwiceAsFast(ContinuousNet):
    def rule(self, x):
        return 2 * super().rule(x)


def by_scipy(field, x, time):
    """The period, and the multiplier from one lap of nudged runs."""

    def flow(x, time, **events):
        return solve_ivp(field, (0, time), x, "DOP853", rtol=1e-12, atol=1e-13, **events)

    x = flow(x, time).y[:, -1]
    heading = field(0, x)
    run = flow(x, time / 2, events=lambda t, y: (y - x) @ heading)
    back = np.linalg.norm(run.y_events[0] - x, axis=1) < 1e-4
    period = run.t_events[0][back & (run.t_events[0] > 1e-3)][0]
    nudges = 1e-5 * np.eye(len(x))
    lap = [(flow(x + d, period).y[:, -1] - flow(x - d, period).y[:, -1]) / 2e-5 for d in nudges]
    return period, np.sort(np.abs(np.linalg.eigvals(lap)))[-2]


def tanh_net(t, x):
    return -x - W @ np.tanh(x)


def beer(t, y):
    return -y + [[4.5, 1], [-1, 4.5]] @ (1 / (1 + np.exp(-y - [-2.75, -1.75])))


def matsuoka(t, state):
    u, v = state[:2], state[2:]
    y = np.maximum(u, 0)
    return np.r_[-u - 2.5 * v - 1.5 * y[::-1] + 1, (y - v) / 12]


def wilson_cowan(t, x):
    slope, threshold = np.array([1.3, 2]), np.array([4, 3.7])
    floor = 1 / (1 + np.exp(slope * threshold))
    drive = [[16, -12], [15, -3]] @ x + [1.25, 0]
    return (-x + (1 - floor - x) * (1 / (1 + np.exp(-slope * (drive - threshold))) - floor)) / 8


def turning_net():
    """The period and multiplier of a net that turns, from a plain loop."""
    R, x, states = 1.05 * np.array([[0.96, -0.28], [0.28, 0.96]]), np.array([0.3, 0]), []
    for _ in range(20_000):
        states.append(x := np.tanh(R @ x))
    states = np.array(states[2000:])
    angle = np.unwrap(np.arctan2(states[:, 1], states[:, 0]))
    lap = 2 * np.pi / np.polyfit(np.arange(len(angle)), angle, 1)[0]
    shrinking = np.mean(np.log(1.05**2 * np.prod(1 - states**2, axis=1)))
    return DiscreteNet([Layer(None, R, [0, 0])]), lap, np.exp(shrinking * lap)


class Case(NamedTuple):
    system: System
    period: float
    floquet: float
    parameter: str = "gain"
    value: float = 1.0  # its own
    error: float = 1e-4  # allowed in the multiplier


def van_der_pol(t, x):
    return np.array([x[1], (1 - x[0] ** 2) * x[1] - x[0]])


STUART_LANDAU = Flow(stuart_landau, {"mu": 0.25, "omega": 2, "beta": 1}, [(-1, 1), (-1, 1)])
CASES = {
    "Flow": lambda: Case(STUART_LANDAU, 2 * np.pi / 1.75, np.exp(-np.pi / 1.75), "mu", 0.25),
    "class": lambda: Case(VanDerPol(), 6.6632869, by_scipy(van_der_pol, [2, 0], 60)[1], "mu"),
    "Map": lambda: Case(
        Map(circle_map, {"turn": 0.3, "pull": 0.05}, [(-2, 2), (-2, 2)], dt=0.5),
        *(np.pi / 0.3, 0.95 ** (2 * np.pi / 0.3), "turn", 0.3),
    ),
    "tanh net": lambda: Case(ContinuousNet(W), *by_scipy(tanh_net, [1, 0], 100)),
    "its subclass": lambda: Case(
        TwiceAsFast(W), *by_scipy(lambda t, x: 2 * tanh_net(t, x), [1, 0], 50)
    ),
    "discrete net": lambda: Case(*turning_net(), error=2e-3),
    "Beer": lambda: Case(PUBLISHED["beer"], *by_scipy(beer, np.zeros(2), 200)),
    "Matsuoka": lambda: Case(
        PUBLISHED["matsuoka"], *by_scipy(matsuoka, [0.1, 0, 0, 0], 300), error=2e-3
    ),
    "Wilson-Cowan": lambda: Case(
        PUBLISHED["wilson_cowan"], *by_scipy(wilson_cowan, [0.1, 0.1], 600), "P", 1.25
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_every_path_finds_the_same_cycle(name):
    system, period, floquet, parameter, value, error = CASES[name]()
    precision = 2e-5 if system.discrete else 5e-6 if name == "Matsuoka" else 1e-6  # it has kinks
    analysis = oscdesign.analyze(system, starts=256)
    [cycle] = analysis.attractors
    assert cycle.period == pytest.approx(period, rel=precision) and analysis.shares[0] == 1
    assert cycle.floquet == pytest.approx(floquet, abs=error)

    periods = {"scan": oscdesign.scan_basins(system, 16).attractors[0].period}
    swept = oscdesign.sweep(system, {parameter: [value, 1.001 * value]}, starts=8)
    periods["sweep"] = swept.period[0]
    assert swept.rows["floquet"][0] == pytest.approx(floquet, abs=10 * error) and not swept.events
    periods["tolerance"] = oscdesign.tolerance(system, bits=50).trials[0].periods[0]
    draft = phase_plane(system, Grid.of(system, 48, at=system.start), [system.start], 1, draft=True)
    periods["explorer"] = draft.attractors[0].period
    assert periods == pytest.approx(dict.fromkeys(periods, period), rel=20 * precision)

    assert oscdesign.simulate(system, dt=period / 100).t[-1] == pytest.approx(10 * period, rel=2e-3)
    lap = oscdesign.simulate(system, dt=0.25, start=cycle.states[0], period=1, cycles=3).states
    assert lap[-1] == pytest.approx(lap[0], abs=0.02 if system.discrete else 1e-4)


def test_stuart_landau_has_its_phase_response():
    analysis = oscdesign.analyze(STUART_LANDAU, starts=16)
    phase, advance = analysis.phase_response()
    # The asymptotic phase is θ − β ln r, and r = √μ on the cycle.
    cos, sin = np.cos(2 * np.pi * phase), np.sin(2 * np.pi * phase)
    assert advance == pytest.approx(np.c_[-sin - cos, cos - sin] / (0.5 * 2 * np.pi), abs=1e-5)
    assert analysis.unstable_points[0].eigenvalues.real == pytest.approx([0.25, 0.25])


def test_stuart_landau_has_its_hopf_point_and_periods():
    found = oscdesign.sweep(STUART_LANDAU, {"mu": [-0.2, -0.1, 0.1, 0.3]}, starts=16)
    assert [event.value for event in found.events] == pytest.approx([0, 0], abs=1e-3)
    plane = oscdesign.sweep(STUART_LANDAU, {"mu": [0.1, 0.5], "omega": [1, 2, 3]})
    assert plane.period == pytest.approx(2 * np.pi / (np.array([1, 2, 3]) - [[0.1], [0.5]]), 1e-5)


def test_henon_has_its_exponents():
    rule = lambda x, p: [1 - p["a"] * x[0] ** 2 + x[1], p["b"] * x[0]]  # noqa: E731
    analysis = oscdesign.analyze(Map(rule, {"a": 1.4, "b": 0.3}, [(-1.5, 1.5), (-0.5, 0.5)]))
    [chaos] = analysis.attractors
    assert chaos.kind == "other" and chaos.exponents == pytest.approx([0.4192, -1.6232], abs=3e-3)
    assert chaos.exponents.sum() == pytest.approx(np.log(0.3))
    assert 0.05 < analysis.basins.diverged < 0.5 and analysis.basins.undecided == 0


@pytest.mark.parametrize(("r", "steps"), [(3.2, 2), (3.5, 4), (3.55, 8), (3.83, 3)])
def test_the_logistic_map_has_its_least_period_and_signed_multiplier(r, steps):
    system = Map(lambda x, p: p["r"] * x * (1 - x), {"r": r}, [(0, 1)])
    [cycle] = oscdesign.analyze(system, starts=64).attractors
    assert cycle.period == steps
    assert cycle.multipliers == pytest.approx([np.prod(r * (1 - 2 * cycle.states))])


def test_a_stiff_start_is_not_taken_to_diverge():
    basins = oscdesign.scan_basins(VanDerPol().with_params({"mu": 8}), 12, (-7, 7))
    assert basins.shares.tolist() == [1]
    assert basins.attractors[0].period == pytest.approx(16.038176, abs=1e-4)  # by SciPy


def test_basins_of_a_double_well_in_any_units():
    def well(x, p):
        y = x / jnp.array([1e-6, 1e4])
        return jnp.array([1e-6 * (y[0] - y[0] ** 3), -x[1]]) / p["tau"]

    basins = oscdesign.scan_basins(Flow(well, {"tau": 1e-3}, [(-2e-6, 3e-6), (-1e4, 1e4)]), 20)
    ends = np.array([found.states[0, 0] for found in basins.attractors])[basins.labels]
    assert ends == pytest.approx(1e-6 * np.sign(basins.starts.x)[:, None] * np.ones(20))


def test_a_phase_that_only_grows_is_no_attractor():
    drifting = Flow(lambda x, p: jnp.array([1, -x[1], -x[2]]), bounds=[(-1, 1)] * 3)
    assert oscdesign.analyze(drifting, starts=8).attractors == ()


def test_a_rule_is_compiled_again_when_what_it_reads_has_changed():
    rest = [1.0]
    flow = Flow(lambda x, p: rest[0] - x, bounds=[(-3, 3)])
    for rest[0] in (1.0, 2.0):
        assert oscdesign.analyze(flow, starts=4).attractors[0].states == pytest.approx(rest[0])


def test_a_point_on_a_kink_is_not_called_stable():
    analysis = oscdesign.analyze(ContinuousNet([[-1.5]], squash="relu"), starts=64)
    assert analysis.attractors == () and analysis.basins.diverged == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x, p: np.array([x[1], -np.tanh(x[0])]), "jax.numpy"),
        (lambda x, p: x if x[0] > 0 else -x, "jnp.where"),
        (lambda x, p: jnp.array([x[1], -x[2]]), "past the end"),
        (lambda x, p: jnp.array([x[1], -x[0], 0]), "a value for each state"),
        (lambda x, p: p["k"] * x, "parameter 'k'"),
        (lambda t, x: [x[1], -x[0]], "with no time"),
        (lambda x: x, "fails on a state and the parameters"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(oscdesign.InputError, match=message):
        Flow(rule, {"mu": 1}, [(-1, 1), (-1, 1)])


def test_what_needs_a_net_refuses_other_equations(tmp_path):
    for system in (STUART_LANDAU, TwiceAsFast(W)):
        with pytest.raises(oscdesign.InputError, match="not other equations"):
            oscdesign.Stepper(system, 0.01)
    with pytest.raises(oscdesign.InputError, match="not other equations"):
        TwiceAsFast(W).save(tmp_path / "net.json")


@pytest.mark.parametrize("name", ["beer", "matsuoka"])
def test_a_published_net_runs_in_the_stepper(name, tmp_path):
    replace(PUBLISHED[name], x0=None).save(tmp_path / "net.json")
    period = CASES[name.title()]().period
    stepper = oscdesign.Stepper(tmp_path / "net.json", period / 100)
    outputs = np.array([stepper.step() for _ in range(500)])
    assert np.abs(outputs[400:] - outputs[:100]).max() < 0.01 * np.ptp(outputs)
    assert abs((stepper.phase + 0.5) % 1 - 0.5) < 0.002
