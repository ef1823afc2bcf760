"""Every hand-written derivative, against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
import reference

from oscdesign import Squash
from oscdesign.training import free_fit
from oscdesign.training.collocation import Collocation
from oscdesign.training.direct import cascade, pacemaker
from oscdesign.training.ellipse import _Polish
from oscdesign.training.instability import Instability


def check_gradient(point, atol):
    numeric = reference.numeric_jacobian(lambda p: point.moved_to(p).cost, point.parameters)
    curvature, gradient = point.normal_equations()
    np.testing.assert_allclose(2 * gradient, numeric, atol=atol)
    assert np.linalg.eigvalsh(curvature).min() > -1e-9


def smooth(seed, channels, rows):
    samples = reference.gait(seed, channels, rows)
    return (samples - samples.mean(axis=0)) / samples.std(axis=0)


@pytest.fixture
def orbit():
    rng = np.random.default_rng(1)
    W, bias, lag = 2 * rng.normal(size=(3, 3)), rng.normal(size=3), rng.uniform(0.3, 2, 3)
    return Collocation(smooth(1, 3, 15), W, bias, lag, Squash("alpha", 3.0))


@pytest.mark.parametrize("moving", [400, 14], ids=["all followers", "the newest two"])
def test_cascade(monkeypatch, moving):
    monkeypatch.setattr(cascade, "_MOVING_PARAMETERS", moving)
    rng = np.random.default_rng(0)
    # A high strictness makes the penalties' gradients large enough to be checked too.
    goal = cascade.Goal(smooth(0, 3, 64), lost=0.0, strictness=1e3)
    followers = tuple(rng.normal(size=i + 2) for i in range(2, 6))
    check_gradient(cascade.Cascade(goal, 0.3, followers), atol=1e-7)


def test_cascade_along_a_run_of_several_laps():
    rng, plain = np.random.default_rng(0), pacemaker.rounded()
    run = replace(plain, states=smooth(1, 2, 64) + 0.1, laps=2.1, phase=np.arange(64) / 32)
    goal = cascade.Goal(smooth(0, 3, 64), 0.0, 1e3, run)
    problem = cascade.Cascade(goal, 0.0, tuple(rng.normal(size=i + 2) for i in range(2, 5)))
    numeric = reference.numeric_jacobian(
        lambda p: np.r_[problem.moved_to(p).cost / 2], problem.parameters
    )
    assert np.allclose(problem.normal_equations()[1], [0, *numeric[0, 1:]], atol=1e-7)


def test_collocation(orbit):
    numeric = reference.numeric_jacobian(lambda p: orbit.moved_to(p).defect(), orbit.unknowns)
    np.testing.assert_allclose(orbit.jacobian(), numeric, atol=1e-7)


def test_polish(orbit):
    check_gradient(_Polish(orbit, np.array([1, 2j, -0.5])), atol=1e-6)


@pytest.mark.parametrize("matrix", [None, np.eye(3)[:2]], ids=["best readout", "fixed readout"])
def test_free_fit(orbit, matrix):
    orbit = replace(orbit, W=orbit.W - 6 * np.eye(3))  # self-excitation makes it unstable
    A = np.eye(3) + 0.2
    problem = free_fit._Problem(smooth(2, 2, 15), matrix, A, 0.9 * orbit.unknowns, 0.1, 0.5, 0.3)
    assert Instability(orbit).value > 1
    check_gradient(free_fit.FreeFit(problem, orbit), atol=1e-6)


def test_instability_measures_the_multipliers(published):
    period, states = reference.settled_cycle(published, 6.3)
    value = Instability(Collocation.of(published, states, period)).value
    assert value == pytest.approx(np.log(1 + 0.121**2), abs=1e-3)
