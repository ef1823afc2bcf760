"""Nets on which capture, periods and exponents are easy to get wrong."""

import json

import jax.numpy as jnp
import numpy as np
import pytest
import reference
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag
from typer.testing import CliRunner

from oscdesign import ContinuousNet, DiscreteNet, Flow, Layer, Map, analyze, scan_basins, sweep
from oscdesign.analysis.basins import scanner
from oscdesign_cli.main import app

TURNING = np.array([[-1.5, -1], [1, -1.5]])


def hopfield(w21):
    """Zheng et al. have chaotic twins at 2, and Danca and Kuznetsov twin cycles at 1.9995."""
    return ContinuousNet([[-2, 1.2, 0], [-w21, -1.71, -1.15], [4.75, 0, -1.1]])


def mean_divergence(net, states):
    return np.mean(np.sum((-1 - np.diag(net.W) / np.cosh(states) ** 2) / net.tau, axis=1))


def share_on_their_side(basins):
    cells = np.random.default_rng(0).choice(basins.labels.size, 2000, replace=False)
    wanted, _ = reference.sides(basins.model, basins.starts.states(cells).T, duration=240)
    sides = np.sign([*(found.states[:, 2].mean() for found in basins.attractors), 0, 0])
    return np.mean(sides[basins.labels.ravel()[cells]] == wanted)


@pytest.mark.parametrize(
    ("w21", "grid", "kind"), [(2, 60, "other"), (2, 200, "other"), (1.9995, 60, "cycle")]
)
def test_twins_that_pass_their_basins_edge(w21, grid, kind):
    basins = scan_basins(hopfield(w21), grid, (-3, 3))
    assert [found.kind for found in basins.attractors] == [kind] * 2
    assert share_on_their_side(basins) >= 0.999 and basins.agreement >= 0.999


def test_twin_cycles_have_the_same_multipliers():
    first, second = analyze(hopfield(1.9995), starts=256).attractors
    assert first.period == second.period == pytest.approx(18.95503, abs=1e-5)
    assert first.floquet == second.floquet == pytest.approx(0.551699, abs=5e-6)


def test_the_audit_mends_balls_that_are_too_wide(monkeypatch):
    monkeypatch.setattr(scanner, "CAREFUL", 3.0)
    monkeypatch.setattr(scanner.CaptureRegions, "_often_hit", lambda *_: 1.0)
    narrowed, narrow = [], scanner.Scanner.narrow
    monkeypatch.setattr(scanner.Scanner, "narrow", lambda *a, **k: narrowed.append(narrow(*a, **k)))
    basins = scan_basins(hopfield(2), 100, (-3, 3))
    assert narrowed and share_on_their_side(basins) >= 0.999


def test_a_cycle_that_lingers_by_a_stable_point_is_found():
    net = ContinuousNet([[-2, 3], [-1, 0]], tau=[1, 30], bias=[1.2735, 0])
    analysis = analyze(net, starts=512)
    assert analysis.attractors[0].period == pytest.approx(79.37741, abs=1e-3)  # by LSODA
    assert analysis.shares[0] > 0.99
    rows = sweep(net, {"bias1": [1.2735], "tau2": [30, 30.01]}).rows
    assert rows["share"][rows["kind"] == "cycle"].tolist() == [1, 1]


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_an_odd_nets_labels_mirror_through_the_origin(seed):
    net = ContinuousNet(1.5 * np.random.default_rng(seed).normal(size=(3, 3)) - 1.2 * np.eye(3))
    basins = scan_basins(net, 40, (-3, 3))
    centres = np.array([found.states.mean(axis=0) for found in basins.attractors])
    opposite = np.linalg.norm(centres[:, None] + centres, axis=2).argmin(axis=1)
    assert np.mean(np.r_[opposite, -2, -1][basins.labels] == basins.labels[::-1, ::-1]) >= 0.999
    assert basins.undecided < 0.01


def iterated(R, bias, x, steps):
    """The states of a plain loop, its exponents by QR at every step, and each step's Jacobian."""
    states, jacobians, basis, logs = [], [], np.eye(2), np.zeros(2)
    for _ in range(steps):
        states.append(x := np.tanh(R @ x + bias))
        jacobians.append((1 - x**2)[:, None] * R)
        basis, triangle = np.linalg.qr(jacobians[-1] @ basis)
        logs += np.log(np.abs(np.diag(triangle)))
    return np.array(states), np.sort(logs / steps)[::-1], jacobians


@settings(max_examples=40)
@given(st.integers(0, 100_000))
def test_random_maps_match_plain_iteration(seed):
    rng = np.random.default_rng(seed)
    R, bias = rng.normal(0, 2.5, (2, 2)), rng.normal(0, 1, 2)
    analysis = analyze(DiscreteNet([Layer(None, R, bias)]), starts=256)
    assume(analysis.attractors[0].kind != "fixed point")
    assert analysis.basins.undecided < 0.01
    found = analysis.attractors[0]
    states, exponents, jacobians = iterated(R, bias, found.states[0], 6000)
    gaps = np.abs(states[-2:-500:-1] - states[-1]).max(axis=1)
    assert found.exponents == pytest.approx(exponents, abs=0.02)
    if gaps.min() < 1e-10:
        assert found.period == (steps := np.argmax(gaps < 1e-10) + 1)
        largest = max(np.linalg.eigvals(np.linalg.multi_dot(jacobians[: -steps - 1 : -1])), key=abs)
        assert found.multipliers[0].real == pytest.approx(largest.real, rel=1e-5, abs=1e-12)
        determinant = np.prod(np.linalg.det(jacobians[-steps:]))
        assert np.prod(found.multipliers).real == pytest.approx(determinant, rel=1e-4, abs=0)
    else:
        assert found.type == "chaos" if exponents[0] > 0.01 else found.kind == "cycle"


@pytest.mark.parametrize("rate", [0.013, 0.15002, 0.195, 0.3334, 0.382, 0.49])
def test_a_curve_is_one_attractor_at_any_rotation_rate(rate):
    def rule(x, p):
        z = (x[0] + 1j * x[1]) * jnp.exp(2j * jnp.pi * p["rate"]) * (x @ x) ** -0.05
        return jnp.array([z.real, z.imag])

    analysis = analyze(Map(rule, {"rate": rate}, [(-2, 2)] * 2), starts=128)
    [curve] = analysis.attractors
    assert curve.rotation_rate == pytest.approx(rate, abs=1e-6) and analysis.shares[0] == 1
    assert curve.floquet == pytest.approx(0.9 ** (1 / rate), rel=1e-3)
    phase, advance = analysis.phase_response()
    assert np.linalg.norm(advance, axis=1) == pytest.approx(1 / (2 * np.pi), rel=0.01)


@settings(max_examples=15)
@given(st.integers(0, 100_000))
def test_a_sharp_curve_has_its_mean_winding(seed):
    rng = np.random.default_rng(seed)
    gain, angle = rng.uniform(1.3, 3.5), rng.uniform(0.3, 1.2)
    R = gain * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    found = analyze(DiscreteNet([Layer(None, R, [0, 0])]), starts=64).attractors[0]
    assume(found.kind != "fixed point")
    x, y = iterated(R, 0, found.states[0], 5000)[0].T
    rate = np.mean(np.diff(np.unwrap(np.arctan2(y, x)))) / (2 * np.pi)
    assert found.rotation_rate == pytest.approx(rate, abs=1e-4) and found.amplitudes.max() < 1.001


@pytest.mark.parametrize(("r", "exponent"), [(3.58, 0.105), (3.6, 0.183), (4, np.log(2))])
def test_chaos_in_bands_is_one_attractor(r, exponent):
    analysis = analyze(Map(lambda x, p: p["r"] * x * (1 - x), {"r": r}, [(0, 1)]), starts=256)
    [found] = analysis.attractors
    assert found.exponents == pytest.approx([exponent], abs=0.003) and analysis.shares[0] == 1


def test_a_curve_in_pieces_is_one_attractor():
    R = block_diag(1.2 * np.array([[0.88, -0.48], [0.48, 0.88]]), -2)
    analysis = analyze(DiscreteNet([Layer(None, R, [0, 0, 0])]), starts=64)
    assert [found.type for found in analysis.attractors] == ["torus"] and analysis.shares[0] == 1


def test_the_way_to_a_weak_lock_is_no_continuum():
    W = block_diag(TURNING, TURNING) - 5e-5 * np.kron([[0, 1], [1, 0]], np.eye(2))
    analysis = analyze(ContinuousNet(W), starts=64, patience=0.3)
    assert all(found.kind == "cycle" for found in analysis.attractors)


def test_multipliers_far_under_rounding_have_their_closed_form():
    def rule(x, p):
        pull = 1 - x[0] ** 2 - x[1] ** 2
        return jnp.array(
            [pull * x[0] - x[1], pull * x[1] + x[0], x[0] - 9 * x[2], x[2] - 30 * x[3]]
        )

    cycle = analyze(Flow(rule, bounds=[(-2, 2)] * 4), starts=32).cycle
    assert cycle.exponents == pytest.approx([0, -2, -9, -30], abs=1e-5, rel=1e-3)
    assert (np.abs(cycle.exponents - [0, -2, -9, -30]) < 2 * cycle.exponent_errors + 1e-7).all()
    assert cycle.multipliers[2] == pytest.approx(np.exp(-18 * np.pi), rel=0.01, abs=0)


def test_hyperchaos_has_its_strong_contraction():
    W = [[-1, -0.5, 3, 1], [0, -2.3, -3, 0], [-3, 3, -1, 0], [-1, 0, 0, -1.7]]  # Li et al.
    net = ContinuousNet(W, tau=[1, 1, 1, 0.01])
    [found] = analyze(net, starts=64).attractors
    assert found.type == "chaos"
    assert found.exponents == pytest.approx([0.246, 0.02, 0, -74], abs=0.015, rel=0.005)
    assert found.exponents.sum() == pytest.approx(mean_divergence(net, found.states), rel=0.03)


@pytest.mark.parametrize(("slower", "kind"), [(1, "neutral"), (2, "neutral"), (1.618, "torus")])
def test_uncoupled_oscillators_are_one_attractor(slower, kind):
    net = ContinuousNet(block_diag(TURNING, TURNING), tau=[1, 1, slower, slower])
    analysis = analyze(net, starts=256)
    [found] = analysis.attractors
    assert found.type == found.figures()["type"] == kind and analysis.shares[0] >= 0.99
    alone = analyze(ContinuousNet(TURNING), starts=4).cycle.exponents[1]
    assert found.exponents == pytest.approx([0, 0, alone / slower, alone], abs=2e-3)


def test_a_long_transient_is_no_attractor_and_patience_outlasts_it():
    ring = ContinuousNet(-4 * np.roll(np.eye(24), 1, axis=0))
    hasty, patient = (analyze(ring, starts=64, patience=k) for k in (0.03, 0.6))
    for analysis in (hasty, patient):
        assert [found.kind for found in analysis.attractors] == ["fixed point"] * 2
    assert hasty.basins.undecided > patient.basins.undecided + 0.1
    assert "`patience=10`" in str(hasty)


@pytest.mark.parametrize("W", [-2 * np.eye(3), block_diag(TURNING, TURNING)])
def test_a_plane_of_symmetry_is_called_a_boundary(W, tmp_path):
    ContinuousNet(W).save(model := tmp_path / "net.json")
    line = ["basins", str(model), "--grid", "12", "-o", str(tmp_path / "b.npz")]
    assert "The plane lies on a boundary" in CliRunner().invoke(app, line).stdout
    figures = json.loads(CliRunner().invoke(app, [*line, "--json"]).stdout)
    assert figures["attractors"] == [] and figures["on_boundary"] == 1
