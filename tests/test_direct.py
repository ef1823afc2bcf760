import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

from oscdesign import Target, fit

ANGLE = 2 * np.pi * np.arange(128) / 128


def replay_error(result, samples, period):
    """The error of the sixth loop from x0, with no shift allowed: phase and period count too."""
    times = period * (5 + np.arange(len(samples)) / len(samples))
    outputs = result.model.outputs(reference.solve(result.model, result.model.x0, times))
    return np.sqrt(np.mean(((outputs - samples) / samples.std(axis=0)) ** 2))


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(1, 8), st.integers(20, 300), st.floats(-4, 3))
def test_any_smooth_cycle_in_any_units(seed, channels, rows, exponent):
    samples, dt = reference.gait(seed, channels, rows), 10**exponent
    result = fit(samples, dt=dt, seed=seed)
    assert result.passed
    dense = reference.gait(seed, channels, 500)
    assert replay_error(result, dense, rows * dt) == pytest.approx(result.error, abs=3e-4)
    assert result.error <= 0.01
    assert result.reach == 1
    assert result.floquet <= 0.1
    assert result.kick <= 0.3


@pytest.mark.parametrize("name", ["winter_normal"])
def test_real_cycles_by_the_referee(shared, referee, tmp_path, name):
    """benchmarks/quality.py does this for every cycle, and for many seeds."""
    path = shared / f"data/cycles/{name}.csv"
    result = fit(path)
    result.model.save(tmp_path / "model.json")
    found = referee.judge_files(tmp_path / "model.json", path)
    assert found["states"] <= 16
    assert found["error"] <= 0.01
    assert found["period_error"] <= 1e-4
    assert found["reach"] == 1
    assert found["floquet"] <= 0.1
    assert found["kick"] <= 0.3
    assert result.error == pytest.approx(found["error"], abs=1e-4)
    assert result.floquet == pytest.approx(found["floquet"], abs=1e-3)
    assert result.kick == pytest.approx(found["kick"], abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_four_neurons_draw_the_eight(seed):
    result = fit("eight", neurons=4, seed=seed)
    assert result.neurons == 4
    assert replay_error(result, np.c_[np.cos(ANGLE), np.sin(2 * ANGLE)], 2 * np.pi) <= 0.01
    assert result.reach >= 0.9
    assert result.floquet <= 0.9


def test_the_tolerance_picks_the_size():
    samples = reference.gait(4)
    loose, tight = (fit(samples, dt=0.01, tol=tol) for tol in (0.1, 0.001))
    assert loose.neurons < tight.neurons
    assert replay_error(loose, samples, 1) <= 0.1
    assert replay_error(tight, samples, 1) <= 0.001


def test_a_sharp_wave():
    samples = np.c_[np.tanh(8 * np.sin(ANGLE)), np.maximum(0, np.cos(ANGLE))]
    assert replay_error(fit(samples, period=2), samples, 2) <= 0.01


def test_a_constant_channel_stays_constant():
    result = fit(np.c_[np.full(128, 0.1), np.sin(ANGLE)], dt=1)
    assert result.passed
    assert (result.model.outputs(np.ones((3, result.neurons)))[:, 0] == 0.1).all()


def test_noise_is_a_miss_and_does_not_inflate_the_net():
    noisy = np.sin(ANGLE) + 0.1 * np.random.default_rng(0).normal(size=128)
    result = fit(Target(noisy[:, None], 1, ("y",)))  # a recording would be smoothed
    assert "over the tolerance" in result.misses[0]
    assert result.neurons < 32


def test_too_few_neurons_for_the_channels_is_explained():
    samples = np.column_stack([np.sin(k * ANGLE) for k in range(1, 7)])
    result = fit(samples, dt=1, neurons=4)
    assert not result.passed
    assert "at least 6 neurons" in result.advice


def test_the_same_seed_gives_the_same_model(eight):
    assert np.array_equal(fit("eight").model.W, eight.model.W)
    assert not np.array_equal(fit("eight", seed=1).model.W, eight.model.W)
