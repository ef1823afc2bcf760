"""Public logs and the hard cases in ../shared, which are not part of the project."""

import lzma

import numpy as np
import pytest

import oscdesign
from oscdesign import InputError

# The period, options, and the swings of the channels that were once lost or bent.
CASES = {
    "blank_tenth.csv": (1.13, {}, {}),
    "steady_count.csv": (123.6, {}, {}),
    "two_rates.csv": (0.5, {}, {}),
    "square32.csv": (1, {}, {"y": 4}),
    "clip_half_period.txt": (0.8, {}, {}),
    "two_speeds.csv": (0.6, {}, {}),
    "breath.csv": (1, {}, {}),
    "dlc_wander.csv": (25.7, {}, {}),
    "over110.csv": (1, {}, {}),
    "ecg32.csv": (1, {}, {}),
    "ros2_echo.csv": (0.8, {}, {}),
    "ros1_sim_time.csv": (1.1, {}, {}),
    "uptime_micros.csv": (1.1, {}, {}),
    "ms.csv": (1.1, {}, {}),
    "root_x_as_time.csv": (1.467, {"dt": 0.03333}, {}),
    "clip_uneven_frames.txt": (1.017, {}, {}),
    "percent_header.csv": (100, {}, {}),
    "time_first.npz": (1.1, {}, {}),
    "hip_dropped.csv": (0.5, {}, {"hip": 0.06}),
    "fish_sleap.csv": (64, {}, {"head.y": 50, "tail.y": 110}),
    "zeros_for_gaps.csv": (0.8, {}, {"heel_x": 80, "heel_z": 72}),
    "frozen_marker.csv": (0.8, {}, {"heel_x": 81}),
    "encoder_4096.csv": (0.8, {}, {"knee": 780}),
    "quat_flip.csv": (0.8, {}, {}),
    "serial_banner.csv": (1.1, {"dt": 0.02, "columns": [0, 1]}, {}),
    "idle_joints.csv": (10, {}, {}),
    "imu_impacts.csv": (1.013, {}, {}),
    "serial_labelled.txt": (1.1, {}, {}),
    "vicon_sections.csv": (1.15, {"demo": "Model Outputs"}, {}),
    "long_format.csv": (0.8, {}, {}),
}
# The period, options, and a word in the names of channels that must all move.
LOGS = {
    "go1_serow.csv": (0.5, {}, "JointPos"),
    "ur10e.csv": (10, {}, "y7"),
    "xio_walk.csv": (1.16, {}, "Gyroscope"),
    "prickleback_sleap.csv": (128, {}, ".y"),
    "humanoid3d_run.txt": (0.8, {}, "y20"),
    "humanoid3d_roll.txt": (2.016, {}, "y20"),
    "humanoid3d_dance_a.txt": (1.617, {}, "y20"),
    "vicon_multi.csv": (1.17, {"demo": "Model Outputs"}, "KneeAngles"),
    "walk1.trc": (1.1, {}, "Heel X"),
    "Gait.c3d": (0.97, {}, "HEE"),
    "pymo_walk.bvh": (0.98, {}, "Leg Xrotation"),
}


def passing_fit(path, period, options, within):
    result = oscdesign.fit(path, **options)
    assert result.passed and result.period == pytest.approx(period, rel=within)
    assert result.accuracy.overshoot_shares.max() < 0.07
    swings = np.ptp(result.model.outputs(result.cycle.states), axis=0)
    return dict(zip(result.model.channels, swings, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_a_hard_case(shared, name):
    period, options, wanted = CASES[name]
    swings = passing_fit(shared / "cases/recordings" / name, period, options, 0.003)
    assert {channel: swings[channel] for channel in wanted} == pytest.approx(wanted, rel=0.04)


@pytest.mark.parametrize(
    ("name", "channel", "low", "high"),
    [("blank_tenth.csv", "hip", -0.45, 0.45), ("two_rates.csv", "knee", 0.05, 1.25)],
)
def test_a_channel_keeps_to_its_range(shared, name, channel, low, high):
    result = oscdesign.fit(shared / "cases/recordings" / name)
    values = result.model.outputs(result.cycle.states)[:, result.model.channels.index(channel)]
    assert values.min() > low - 0.01 and values.max() < high + 0.01


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("cut90.csv", "`data_period`"),
        ("smooth_noise.csv", "`data_period`"),
        ("root_x_as_time.csv", "`dt`"),
        ("vicon_sections.csv", "`demo=0`"),
    ],
)
def test_an_unclear_case(shared, name, option):
    with pytest.raises(InputError, match=option):
        oscdesign.inspect(shared / "cases/recordings" / name)


@pytest.mark.parametrize("name", LOGS)
def test_a_public_log(shared, tmp_path, name):
    period, options, word = LOGS[name]
    (tmp_path / name).write_bytes(lzma.decompress((shared / f"data/logs/{name}.xz").read_bytes()))
    swings = passing_fit(tmp_path / name, period, options, 0.04)
    assert min(swing for channel, swing in swings.items() if word in channel) > 0
