"""Which column is time, in what unit, and when the user must be asked."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from reading import HIP, KNEE, TIME, from_text, lines, selected

from oscdesign import InputError

ROWS = np.arange(len(TIME))
EPOCH = 1_700_000_000
NUMBERED = ("y1", "y2")


@pytest.fixture
def read(tmp_path):
    return partial(from_text, tmp_path)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("time_ms", 1e-3),
        ("Time (ms)", 1e-3),
        ("t [µs]", 1e-6),
        ("TimeUS", 1e-6),
        ("elapsedMillis", 1e-3),
        ("micros()", 1e-6),
        ("timestamp_ns", 1e-9),
        ("Time in minutes", 60),
        ("t/min", 60),
        ("__time", 1),
        ("%time", 1e-9),
    ],
)
def test_a_stated_unit_becomes_seconds_from_its_own_origin(read, header, seconds):
    text = f"{header},hip,knee\n" + lines((1200 + TIME) / seconds, HIP, KNEE)
    read(text).check(time=1200 + TIME)


def test_a_row_of_units_states_it_too_and_dt_is_in_seconds(read):
    text = "t,hip,knee\nmsec,deg,deg\n" + lines(20 * ROWS, HIP, KNEE)
    read(text, dt=0.02).check()
    with pytest.raises(InputError, match="steps by 0.02 s"):
        read(text, dt=20)


def test_stamps_from_1970_count_from_the_first_row(read):
    read("time_ms,hip,knee\n" + lines(1000 * EPOCH + 20 * ROWS, HIP, KNEE)).check()
    uptime = 1_200_000_000 + 20_000 * ROWS
    read("timestamp,hip,knee\n" + lines(uptime, HIP, KNEE)).check(time=uptime, unit="")


def test_percent_starts_again_with_each_cycle(read):
    found = read("% gait cycle,hip,knee\n" + lines(10 * ROWS % 100, HIP, KNEE))
    found.check(time=10 * ROWS, unit="% of a cycle")
    assert found.period == 100


def test_the_time_option(read):
    text = "t,hip,knee,other\n" + lines(ROWS**2, HIP, KNEE, TIME)
    for time in ("other", 3):
        read(text, time=time).check(unit="")
    read(text, time="none", dt=0.02, columns=[1, 2]).check(unit="")
    assert list(read(text, time="none", dt=1, columns=["t"]).channels) == ["t"]
    with pytest.raises(InputError, match="`time='when'` is none of its columns: t, hip"):
        read(text, time="when")
    with pytest.raises(InputError, match="`dt`"):
        read(text, time="none")


def test_frames_that_a_tracker_left_out_keep_their_time(read):
    kept = np.delete(ROWS, [20, 21])
    text = "frame_idx,hip,knee\n" + lines(kept, HIP[kept], KNEE[kept])
    read(text).check(time=kept, unit="", values=(HIP[kept], KNEE[kept]))
    read(text, dt=0.02).check(time=TIME[kept], unit="", values=(HIP[kept], KNEE[kept]))


def clocks(rng, rows):
    ticks = np.arange(rows)
    yield np.round(ticks * 0.0101, 3)
    yield (ticks / 120).astype(np.float32)
    yield np.sort(ticks + 0.45 * rng.uniform(-1, 1, rows))
    yield np.cumsum(rng.uniform(0.5, 1.5, rows))
    yield np.cumsum(rng.choice([0.010, 0.012], rows, p=[0.7, 0.3]))
    yield (ticks + 0.1 * rng.normal(size=rows))[rng.random(rows) > 0.2]
    yield ticks + 0.2 * rng.random(rows) + 500 * (ticks > rows / 2)


@pytest.mark.parametrize("rows", [20, 150, 3000])
def test_an_unnamed_clock_is_time(rows):
    for seed in range(10):
        for time in clocks(np.random.default_rng(seed), rows):
            assert np.array_equal(selected(np.c_[time, np.sin(time)]).time, time)


@pytest.mark.parametrize(("rows", "noise"), [(40, 0), (130, 0.05), (1000, 0.1)])
def test_an_unnamed_position_is_asked_about(rows, noise):
    for seed in range(10):
        phase = 2 * np.pi * np.arange(rows) / 22
        x = np.cumsum(1 + 0.12 * np.sin(phase)) + np.random.default_rng(seed).normal(0, noise, rows)
        table = np.c_[x, np.cos(phase)]
        with pytest.raises(InputError, match="`dt`, or `time=0`"):
            selected(table)
    assert np.array_equal(selected(table, dt=0.1).channels["y1"], x)
    assert np.array_equal(selected(table, time=0).time, x)


def test_a_column_named_as_a_position_is_asked_about(read):
    with pytest.raises(InputError, match="'root_x' rises"):
        read("root_x,hip,knee\n" + lines(TIME, HIP, KNEE))


NANOSECONDS = 250_000_000 + 20_000_000 * ROWS
SEC, NANOSEC = np.divmod(NANOSECONDS, 10**9)


@pytest.mark.parametrize("header", ["sec,nanosec", "header.stamp.secs,header.stamp.nsecs"])
def test_seconds_and_nanoseconds_are_one_time(read, header):
    read(f"{header},hip,knee\n" + lines(EPOCH + SEC, NANOSEC, HIP, KNEE)).check()
    read(f"{header},hip,knee\n" + lines(SEC, NANOSEC, HIP, KNEE)).check(time=0.25 + TIME)


def test_ros2_echo_of_joints_that_change_their_order(read):
    def swapped(a, b):
        return np.where(ROWS % 7 == 3, b, a), np.where(ROWS % 7 == 3, a, b)

    names, positions = swapped("hip", "knee"), swapped(HIP, KNEE)
    read(lines(EPOCH + SEC, NANOSEC, "", *names, *positions, "", "")).check()
    text = lines(EPOCH + SEC, NANOSEC, "base", *names, *positions, "", *swapped(KNEE, HIP))
    read(text).check()
    read(text, columns=["knee.effort", "hip.effort"]).check(("knee.effort", "hip.effort"))


def test_ros2_echo_of_an_imu(read):
    covariance = [0.01] * 9
    cells = [0, 0, 0, 1, *covariance, HIP, 0, 0, *covariance, 0, 0, KNEE, *covariance]
    found = read(lines(EPOCH + SEC, NANOSEC, "imu", *cells))
    assert len(found.channels) == 10
    assert np.array_equal(found.channels["linear_acceleration.z"], KNEE)


def test_rostopic_prefers_sound_header_stamps(read):
    header = (
        "%time,field.header.seq,field.header.stamp,field.name0,field.name1,"
        "field.position0,field.position1,field.velocity0,field.velocity1\n"
    )
    received = NANOSECONDS + 1_000_000 * (ROWS % 5)
    for stamps, time in ((NANOSECONDS, NANOSECONDS), (0, received)):
        text = header + lines(received, 3 * ROWS, stamps, "hip", "knee", HIP, KNEE, KNEE, HIP)
        read(text).check(time=time / 1e9)
    assert list(read(text, columns=["field.position1", 5]).channels) == ["knee", "hip"]


def test_plotjuggler_keeps_each_topic_on_its_own_rows(read):
    odd = ROWS % 2 == 1
    hip, knee = np.where(odd, HIP, np.nan), np.where(odd, np.nan, KNEE)
    stamp = np.where(odd, EPOCH + TIME, np.nan)
    text = "__time,/a/header/stamp,/a/hip,/b/knee\n" + lines(EPOCH + TIME, stamp, hip, knee)
    read(text.replace("nan", "")).check(("/a/hip", "/b/knee"), values=(hip, knee))


@pytest.mark.parametrize(("flag", "loops"), [("wrap", True), ("none", False)])
def test_a_clip_declares_its_durations_and_whether_it_loops(read, flag, loops):
    durations = np.where(ROWS % 3, 0.02, 0.05)
    clip = json.dumps({"Loop": flag, "Frames": np.c_[durations, HIP, KNEE].tolist()})
    time = np.r_[0, np.cumsum(durations[:-1])]
    (found := read(clip, "clip.txt")).check(NUMBERED, time)
    assert found.period == (pytest.approx(time[-1]) if loops else None)


def test_a_clip_with_one_duration(read):
    clip = {"LoopMode": "Wrap", "FrameDuration": 0.02, "Frames": np.c_[HIP, KNEE].tolist()}
    assert read(json.dumps(clip)).period == pytest.approx(TIME[-1])
    with pytest.raises(InputError, match="`time='none'`"):
        read(json.dumps(clip), dt=1)
    assert read(json.dumps(clip), dt=1, time="none").period == ROWS[-1]


DATES = pd.Timestamp("2024-02-01", tz="Europe/Oslo") + pd.to_timedelta(20 * ROWS, "ms")


@pytest.mark.parametrize(
    ("index", "unit"),
    [
        (DATES, "s"),
        (DATES.tz_localize(None).rename("when"), "s"),
        (pd.to_timedelta(20 * ROWS, "ms"), "s"),
        (pd.Index(TIME), ""),
        (pd.Index(20 * ROWS, name="time_ms"), "s"),
    ],
)
def test_a_time_index(index, unit):
    frame = pd.DataFrame({"hip": HIP, "knee": KNEE}, index)
    selected(frame).check(unit=unit)
    selected(frame["hip"]).check(["hip"], unit=unit, values=[HIP])


def test_row_numbers_are_no_time_index():
    with pytest.raises(InputError, match="`dt`"):
        selected(pd.DataFrame({"hip": HIP, "knee": KNEE}))


def test_masked_and_nullable_values_are_missing():
    hidden = ROWS % 9 == 4
    hip = np.where(hidden, np.nan, HIP)
    masked = np.ma.masked_equal(np.c_[TIME, np.where(hidden, -999, HIP), KNEE], -999)
    selected(masked).check(NUMBERED, unit="", values=(hip, KNEE))
    frame = pd.DataFrame({"t_ms": 20 * ROWS, "hip": hip, "knee": KNEE}).convert_dtypes()
    selected(frame).check(values=(hip, KNEE))


def test_uptime_in_nanoseconds_is_no_date(read):
    uptime = 1_049_592_224_121 + 19_958_496 * ROWS
    assert read(lines(uptime, HIP, KNEE)).time_unit == ""
