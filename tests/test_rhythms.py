"""A rhythm that passes is in the recording: its period, its span and its range."""

import json

import numpy as np
import pytest
import reference
from signals import rough_log, signal, smooth_noise, with_wander

import oscdesign
from oscdesign import InputError, inspect

TURN = 2 * np.pi


def leg(phase):
    """Three joints with three harmonics."""
    angle = TURN * np.asarray(phase)
    return np.c_[
        np.sin(angle) + 0.2 * np.sin(2 * angle),
        np.cos(angle + 1) + 0.5 * np.sin(2 * angle),
        0.6 * np.sin(angle + 2) + np.cos(2 * angle) + 0.3 * np.sin(3 * angle),
    ]


def noisy(values, level=0.02):
    return values + level * np.random.default_rng(0).normal(size=values.shape)


def overshoot(values, rows):
    """The furthest that any channel leaves the rows' range, as a share of it."""
    low, high = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)
    return np.max(np.maximum(values.max(0) - high, low - values.min(0)) / (high - low))


def test_a_rough_log_gives_its_period_and_stays_in_range_or_is_refused():
    refused = 0
    for seed in range(60):
        made = rough_log(seed)
        try:
            found = inspect(made.table, time=0)
        except InputError:
            refused += 1
            continue
        assert found.period == pytest.approx(made.period, rel=0.015), seed
        assert found.target.moving.sum() == made.cycle.shape[1], seed
        assert overshoot(found.target.samples, made.table[:, 1:]) < 0.026, seed
    assert refused <= 2


@pytest.mark.parametrize("seed", range(100, 106))
def test_the_oscillator_of_a_rough_log_does_too(seed):
    made = rough_log(seed)
    result = oscdesign.fit(made.table, time=0)
    assert result.passed and result.period == pytest.approx(made.period, rel=0.015)
    assert overshoot(result.model.outputs(result.cycle.states), made.table[:, 1:]) < 0.05


def test_smooth_noise_hardly_ever_passes():
    passed = 0
    for seed in range(90):
        try:
            inspect(smooth_noise(seed), dt=0.01)
            passed += 1
        except InputError as error:
            assert "`data_period`" in str(error) or "no rhythm" in str(error)
    assert passed <= 2


@pytest.mark.parametrize("seed", range(4))
def test_wander_is_taken_out(seed):
    made = with_wander(signal(seed, 3, cycles=20, noise=0.02), seed, 5)
    found = inspect(made.table, time=0)
    samples = found.target.samples
    assert made.error(samples - samples.mean(0) + made.cycle.mean(0)) < 0.03
    assert "wander" in str(found)


@pytest.mark.parametrize("second", [0.6, 0.88, 1.5])
def test_of_two_speeds_the_longer_span_is_used(second):
    time = np.arange(0, 40, 0.02)
    rows = noisy(leg(np.where(time < 14, time, 14 + (time - 14) / second)))
    found = inspect(rows, dt=0.02)
    assert found.period == pytest.approx(second, rel=0.005)
    assert found.span == pytest.approx((14, 40), abs=1.5) and "steady span" in str(found)
    assert inspect(rows, dt=0.02, between=(0, 13)).period == pytest.approx(1, rel=0.002)
    assert inspect(rows, dt=0.02, data_period=1).period == pytest.approx(1, rel=0.005)


def test_two_gaits_are_not_mixed():
    time = np.arange(0, 30, 0.02)
    rows = noisy(np.c_[leg(time), leg(time + 0.5 * (time > 18))])
    samples = inspect(rows, dt=0.02).target.samples
    assert np.abs(samples[:, :3] - samples[:, 3:]).max() < 0.05


def test_a_short_walk_in_a_long_log():
    time = np.arange(0, 1200, 0.02)
    found = inspect(noisy(leg(np.clip(time - 700.3, 0, 8))), dt=0.02)
    assert found.period == pytest.approx(1, rel=0.002)
    assert found.span == pytest.approx((700.3, 708.3), abs=0.1)


def test_a_channel_with_its_own_rhythm_is_named():
    time = np.arange(0, 40, 0.02)
    rows = noisy(np.c_[leg(time), np.sin(TURN * time / 3.3)])
    found = inspect(rows, dt=0.02)
    assert found.period == pytest.approx(1, rel=1e-3) and "period 3.3" in found.dropped["y4"]
    named = inspect(rows, dt=0.02, columns=[0, 3])
    assert named.target.moving.tolist() == [True, False] and "Held constant" in str(named)


def test_one_limb_among_many_channels_sets_the_period():
    time = np.arange(0, 10, 0.02)
    rows = noisy(np.c_[leg(2 * time), leg(2 * time + 0.3), np.sin(TURN * time)])
    assert inspect(rows, dt=0.02).period == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(("size", "period"), [(0.03, 1), (0.17, None), (0.8, 1 / 13.4)])
def test_a_fast_rhythm_on_a_slow_one(size, period):
    time = np.arange(0, 8, 0.002)
    rows = np.sin(TURN * time) + size * np.sin(13.4 * TURN * time)
    if period is None:
        with pytest.raises(InputError, match="could be 0.07.* or 1.*`data_period`"):
            inspect(rows, dt=0.002)
    else:
        assert inspect(rows, dt=0.002).period == pytest.approx(period, rel=0.003)


@pytest.mark.parametrize("rows", [106, 120, 135])
def test_a_little_over_one_cycle(rows):
    assert inspect(leg(np.arange(rows) / 100), dt=0.01).period == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("rows", [60, 80, 90, 96])
def test_a_cycle_cut_short_is_refused_unless_declared(rows):
    with pytest.raises(InputError, match="not one cycle.*`data_period`"):
        inspect(leg(np.arange(rows) / 100), dt=0.01)
    assert inspect(leg(np.arange(rows) / 100), dt=0.01, data_period=rows / 100).closing_gap > 0.1


def test_a_lone_pulse_has_no_period():
    time = np.arange(0, 5, 0.01)
    with pytest.raises(InputError, match="at rest"):
        inspect(np.exp(-(((time - 2) / 0.2) ** 2)), dt=0.01)


def test_sharp_single_cycles_do_not_ring():
    phase = np.arange(32) / 32
    beat = np.exp(-(((phase - 0.4) / 0.015) ** 2)) + np.exp(-(((phase - 0.7) / 0.05) ** 2)) / 3
    for rows in (np.where(phase < 0.5, 2.0, -2.0), beat):
        found = inspect(rows, dt=1 / 32)
        assert found.period == 1
        assert overshoot(found.target.at(np.arange(999) / 999), rows[:, None]) < 0.01


def test_a_hole_is_bridged_up_to_a_limit():
    time = np.arange(0, 8, 0.01)
    rows = noisy(leg(time))
    rows[time % 1 < 0.12, 0] = rows[time % 1 < 0.5, 1] = np.nan
    found = inspect(rows, dt=0.01)
    assert np.abs(found.target.at(time)[:, 0] - leg(time)[:, 0]).max() < 0.1
    assert "no values in 51%" in found.dropped["y2"] and "Bridged" in str(found)
    with pytest.raises(InputError, match="`columns` includes 'y2'.*no values"):
        inspect(rows, dt=0.01, columns=[0, 1])


def test_a_long_log_of_two_topics():
    made = signal(4, 2, cycles=60, rows_per_cycle=2500, noise=0.05)
    made.table[::2, 1] = made.table[1::2, 2] = np.nan
    assert made.error(inspect(made.table).target.samples) < 0.01


def test_between_names_the_times_that_there_are():
    with pytest.raises(InputError, match="from 0 to 19"):
        inspect(reference.gait(0, 2, 20), dt=1, between=(30, 40))


def test_hum_on_a_slow_signal_is_no_rhythm_unless_declared():
    time = np.arange(0, 20, 0.001)
    rows = np.abs(time - 7) ** 0.5 + 0.01 * np.sin(50 * TURN * time)
    with pytest.raises(InputError, match="only a ripple.*`data_period=0.02"):
        inspect(rows, dt=0.001)
    assert inspect(rows, dt=0.001, data_period=0.02).period == pytest.approx(0.02, rel=1e-3)


def test_a_shaped_rhythm_wins_over_its_hum():
    time = np.arange(0, 6, 0.001)
    rows = leg(time)[:, 1] + 0.2 * np.sin(50.3 * TURN * time)
    assert inspect(rows, dt=0.001).period == pytest.approx(1, rel=0.003)


@pytest.mark.parametrize("seed", range(5))
def test_a_robot_that_stands_still_has_no_rhythm(seed):
    rng = np.random.default_rng(seed)
    rows = np.round(rng.uniform(size=6) + 3e-5 * rng.normal(size=(900, 6)), 4)
    with pytest.raises(InputError):
        inspect(rows, dt=0.01)


def test_one_move_between_rests_is_no_cycle():
    with pytest.raises(InputError, match="at rest"):
        inspect(noisy(leg(np.clip(np.arange(-0.5, 1.5, 0.005), 0, 1)), 0.01), dt=0.01)


def test_a_step_is_not_taken_for_a_stride_that_is_too_short_to_repeat():
    time = np.arange(0, 1.35, 0.005)
    rows = np.c_[leg(2 * time), leg(2 * time + 0.3), np.sin(TURN * time), np.cos(TURN * time)]
    with pytest.raises(InputError, match=r"could be 0\.(5|49)\d* or"):
        inspect(noisy(rows), dt=0.005)


def test_a_declared_period_that_is_a_little_off():
    rows = noisy(leg(np.arange(0, 2.1, 0.01)))
    assert inspect(rows, dt=0.01, data_period=1.12).period == pytest.approx(1, rel=0.005)


@pytest.mark.parametrize("duty", [0.2, 0.3, 0.4, 0.6])
def test_one_square_wave_is_no_sawtooth_on_a_drift(duty):
    assert inspect(np.where(np.arange(64) < 64 * duty, 2.0, -2.0), dt=1).period == 64


def test_a_looped_clip_of_many_strides(tmp_path):
    frames = leg(np.arange(401) / 50).tolist()
    clip = {"LoopMode": "Wrap", "FrameDuration": 0.02, "Frames": frames}
    (path := tmp_path / "clip.txt").write_text(json.dumps(clip))
    found = inspect(path)
    assert found.period == pytest.approx(8) and "repeats about every 0.99" in str(found)
    assert inspect(path, between=(2, 7)).period == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("rows", [20.5, 33.33, 40.25, 61.5])
def test_where_the_rows_fall_on_a_sharp_shape_makes_no_longer_period(rows):
    phase = np.arange(int(12 * rows)) / rows % 1
    for values in (np.where(phase < 0.4, 1.0, -1.0), np.exp(-(((phase - 0.4) / 0.02) ** 2))):
        assert inspect(values, dt=1).period == pytest.approx(rows, rel=0.005)
