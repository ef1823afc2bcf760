"""Teacher forcing with its polish, measured by SciPy."""

import numpy as np
import pytest
import reference
from hypothesis import example, given, settings
from hypothesis import strategies as st

from oscdesign import InputError, fit
from oscdesign.training import ellipse
from oscdesign.training.lesson import plan_lesson


def measured(result, period):
    assert result.passed, result
    found, states = reference.settled_cycle(result.model, period, np.full(result.neurons, 0.3))
    assert found == pytest.approx(period, rel=1e-3)
    return reference.first_harmonics(states)


@settings(max_examples=3)
@given(st.floats(0, np.pi), st.floats(1, 30), st.floats(-12, 12))
@example(np.pi / 4, 9, 0)
@example(3 * np.pi / 4, 9, 200)
@example(0, 4, -200)
def test_any_ellipse_at_any_scale(tilt, condition, exponent):
    turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    A = turn @ np.diag([1, condition]) @ turn.T
    free, forced = measured(fit(forced=[1], shape=A * 10**exponent), 2 * np.pi)
    assert abs(forced) == pytest.approx(1, rel=0.02)
    assert abs(free / forced) == pytest.approx(np.sqrt(A[1, 1] / A[0, 0]), rel=0.02)
    lag = np.degrees(np.arccos(-A[0, 1] / np.sqrt(A[0, 0] * A[1, 1])))
    assert abs(np.angle(free / forced, deg=True)) == pytest.approx(lag, abs=2)


@pytest.mark.parametrize(
    "options",
    [
        {"phases": [0, 60], "amplitude": [0.5, 2], "period": 0.25},
        {"phases": [0, 90], "self_only": True, "tau": [0.8, 1.3]},
        {"phases": [0, 45], "alpha": 4},
        {"phases": [0, 120, 240]},
        {"phases": [0, 180], "neurons": 3},
        {"phases": [10, 100], "forced": [2, 0], "shape": np.diag([1, 2, 3])},
    ],
    ids=str,
)
def test_sinusoids_come_out_as_asked(options):
    result = fit(**options)
    found = measured(result, options.get("period", 2 * np.pi))
    forced = found[list(result.forced)]
    wanted = options.get("amplitude", 1) * np.exp(1j * np.radians(options["phases"]))
    np.testing.assert_allclose(abs(forced), abs(wanted), rtol=0.02)
    np.testing.assert_allclose(forced / forced[0], wanted / wanted[0], rtol=0.02)
    if "shape" in options:
        assert abs(found @ options["shape"] @ found) < 0.01


def test_the_check_notices_a_wrong_ellipse():
    lesson = plan_lesson(forced=[1], shape=np.diag([1, 4]))
    angle = 2 * np.pi * np.arange(64) / 64

    def misses(size, degrees):
        states = np.c_[size * np.cos(angle + np.radians(degrees)), np.sin(angle)]
        return ellipse.misses(lesson, states)

    assert misses(2.03, 1.5) == []
    assert misses(1.9, 0) == ["x1 is off by -5.0% in amplitude and +0.0° in phase"]
    assert "+3.0° in phase" in misses(2, 3)[0]


def test_a_file_is_learned_in_its_own_units():
    samples = reference.gait(0, channels=1)
    result = fit(samples, dt=0.02, forced=[1], neurons=4)
    assert result.passed
    assert result.p_ss >= 95
    run = reference.solve(result.model, result.model.x0, 20 + 0.02 * np.arange(100))
    assert np.std(result.model.outputs(run) - samples) < 0.07 * samples.std()
    assert np.flatnonzero(result.model.readout.matrix).tolist() == [1]


def test_a_shape_steers_the_free_neuron_on_a_file_too():
    wave = 30 + 5 * np.sin(2 * np.pi * np.arange(50) / 50)
    free, forced = measured(fit(wave, period=2, forced=[1], shape=np.diag([1, 4])), 2)
    assert abs(free / forced) == pytest.approx(2, rel=0.05)
    assert abs(np.angle(free / forced, deg=True)) == pytest.approx(90, abs=5)


def test_a_figure_eight_needs_free_neurons():
    assert fit("eight", forced=[0, 1], neurons=4).passed
    cramped = fit("eight", forced=[0, 1])
    assert not cramped.passed
    assert "`neurons`" in cramped.advice


def test_idle_neurons_are_reported():
    result = fit(neurons=4, forced=[0])
    sizes = abs(measured(result, 2 * np.pi))
    idle = ", ".join(f"x{i + 1}" for i in np.flatnonzero(sizes < 0.3))
    assert result.remarks == (f"Nearly idle: {idle}.",)


def test_the_history_holds_the_weights_and_the_seed_fixes_them():
    first, again, other = (fit(forced=[1], shape="1,0;0,2", seed=seed) for seed in (1, 1, 2))
    history = first.history
    assert history.weights.shape == (len(history.time), 2, 2)
    assert history.error[-1] < history.error[0] / 5
    assert np.array_equal(first.model.W, again.model.W)
    assert not np.array_equal(history.weights[0], other.history.weights[0])


def test_a_tolerance_applies_to_forcing_too():
    assert "over the tolerance of 1%" in fit(tol=0.01, polish=False).misses[0]


def test_two_neurons_cannot_be_in_antiphase():
    with pytest.raises(InputError, match="third"):
        fit(phases=[0, 180])
