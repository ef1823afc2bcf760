"""Sensors' conventions are not fitted as motion, and motion is not taken for one."""

import numpy as np
import pytest
from signals import signal

from oscdesign import inspect

TURN = 2 * np.pi
TIME = np.arange(0, 8, 0.01)
WAVE, OTHER = np.sin(TURN * TIME / 0.83), np.cos(TURN * TIME / 0.83)
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def first_channel(values):
    found = inspect(np.c_[values, OTHER], dt=0.01)
    assert found.period == pytest.approx(0.83, rel=0.003)
    return found.target.samples[:, 0]


@pytest.mark.parametrize("turn", [TURN, 360, 4096, 65536, 2000])
def test_a_wrap_is_undone(turn):
    angle = turn * (0.95 + 0.2 * WAVE + 0.001 * NOISE) % turn
    assert np.ptp(first_channel(angle)) == pytest.approx(0.4 * turn, rel=0.01)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_square_wave_is_no_wrap_and_its_zeros_are_real(noise):
    values = np.where(WAVE > 0, 1023 * (1 + noise * NOISE), 0)
    assert first_channel(values).std() == pytest.approx(511, rel=0.05)


@pytest.mark.parametrize("marker", [0, -1, -9999])
@pytest.mark.parametrize("gaps", [TIME % 1.9 < 0.2, TIME % 0.83 < 0.1])
def test_a_marker_for_a_lost_signal(marker, gaps):
    samples = first_channel(np.where(gaps, marker, 300 + 40 * WAVE))
    assert (samples.min(), samples.max()) == pytest.approx((260, 340), abs=1.5)


@pytest.mark.parametrize(("start", "end"), [(2, 9), (0, 5), (3.1, 3.6)])
def test_a_frozen_marker(start, end):
    values = 40 * WAVE + 0.1 * NOISE
    frozen = (start <= TIME) & (end > TIME)
    values[frozen] = values[frozen][0]
    assert np.ptp(first_channel(values)) == pytest.approx(80, abs=1)


def test_a_force_that_rests_at_zero_is_kept():
    samples = first_channel(np.maximum(600 * WAVE, 0))
    assert np.median(samples) < 30 and samples.max() == pytest.approx(600, rel=0.02)


def test_a_quaternion_gets_one_sign():
    half = np.pi / 2 + 0.3 * WAVE
    q = np.c_[np.cos(half), np.outer(np.sin(half), [0.6, 0, 0.8])]
    found = inspect(np.c_[OTHER, q * np.sign(q[:, :1] + 1e-9)], dt=0.01)
    assert np.linalg.norm(found.target.samples[:, 1:], axis=1) == pytest.approx(1, abs=0.005)
    assert "quaternions" in str(found)


def test_a_quaternion_that_turns_full_circle_is_dropped():
    angle = TURN * np.arange(61) / 60
    q = np.c_[np.cos(angle / 2), np.outer(np.sin(angle / 2), [0.6, 0.48, 0.64])]
    found = inspect(np.c_[q * np.sign(q[:, :1] + 1e-9), np.sin(angle)], dt=1, data_period=60)
    assert found.channels == ("y5",) and "quaternion" in found.dropped["y1"]


def test_an_idle_joint_is_held_even_if_its_flicker_repeats():
    flicker = 1.5708 + 1e-4 * np.round(0.7 * NOISE[np.arange(len(TIME)) % 83])
    assert (first_channel(flicker) == 1.5708).all()


def test_channels_at_rates_of_their_own():
    made = signal(3, 3, rows_per_cycle=200, noise=0.01)
    rows = np.arange(len(made.table))
    made.table[rows % 8 != 0, 1] = made.table[rows % 19 != 5, 2] = np.nan
    assert made.error(inspect(made.table).target.samples) < 0.02


def test_an_angle_that_sits_on_its_wrap():
    angle = (3 * WAVE + 0.5 * NOISE) % 360 - 180
    assert np.ptp(first_channel(angle)) == pytest.approx(6, rel=0.1)


def test_a_lone_spike_is_no_wrap():
    beat = np.exp(-((TIME % 0.83 - 0.4) ** 2) / 1e-4) - np.exp(-((TIME % 0.83 - 0.41) ** 2) / 1e-4)
    assert "Unwrapped" not in str(inspect(np.c_[beat, OTHER], dt=0.01))


def test_an_impact_of_about_a_turn_is_no_wrap():
    ringing = 3.1 * np.exp(-30 * (TIME % 0.83)) * np.cos(TURN * 45 * (TIME % 0.83)) + 0.1 * NOISE
    assert "Unwrapped" not in str(inspect(np.c_[ringing.clip(-3.1, 3.1), OTHER], dt=0.01))


@pytest.mark.parametrize("turn", [TURN, 360])
def test_wrapped_angles_are_unwrapped_and_square_waves_are_not(turn):
    wave = np.sin(TURN * np.arange(500) / 47.3)
    angle = (turn * (0.45 + 0.2 * wave) + turn / 2) % turn - turn / 2
    found = inspect(np.c_[angle, 0.48 * turn * np.sign(wave + 0.01)], dt=1)
    assert np.ptp(found.target.samples[:, 0]) == pytest.approx(0.4 * turn, rel=0.01)
    assert found.target.deviation[1] > 0.4 * turn
