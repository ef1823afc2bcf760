"""Each format gives the values, names, units and times that were written to it."""

import subprocess
import sys
from functools import partial

import ezc3d
import numpy as np
import openpyxl
import pandas as pd
import pytest
from reading import HIP, KNEE, TIME, from_text, lines, selected
from scipy.io import savemat

from oscdesign import InputError

ROWS = np.arange(len(TIME))
BOTH = np.c_[HIP, KNEE]
NUMBERED = ("y1", "y2")


@pytest.fixture
def read(tmp_path):
    return partial(from_text, tmp_path)


def test_scores_are_kept_only_by_name(read):
    text = "time_s,hip,hip.score,knee,kneeConfidence\n" + lines(TIME, HIP, KNEE / 2, KNEE, HIP)
    (found := read(text)).check()
    assert all(reason.startswith("it is a tracker's score") for reason in found.dropped.values())
    assert list(read(text, columns=["hip.score"]).channels) == ["hip.score"]


@pytest.mark.parametrize(("row", "animal"), [("", ""), ("individuals,m1,m1,m1\n", "m1 ")])
def test_deeplabcut(read, row, animal):
    header = f"scorer,net,net,net\n{row}bodyparts,toe,toe,toe\ncoords,x,y,likelihood\n"
    found = read(header + lines(ROWS, HIP, KNEE, KNEE / 2))
    found.check((f"{animal}toe x", f"{animal}toe y"), ROWS, "")


def test_a_row_for_each_joint_is_pivoted(read):
    time, values = TIME.repeat(2), BOTH.ravel()
    joints = ["hip", "knee"] * len(TIME)
    read("time_s,joint,angle\n" + lines(time, joints, values)).check()
    read(
        "time_s,joint,angle\n" + lines(time, joints, values).replace("-", "\N{MINUS SIGN}")
    ).check()
    read("joint,angle\n" + lines(joints, values), dt=0.02).check(unit="")
    read("joint,t_s,q\n" + lines("hip", TIME, HIP) + lines("knee", TIME, KNEE)).check()
    found = read("t_s,motor,q,score\n" + lines(time, [1, 2] * len(TIME), values, 0.5))
    found.check(("motor 1 q", "motor 2 q"))
    found = read("t,j,q\n" + lines(np.arange(len(joints)), joints, values))
    assert np.array_equal(found.channels["knee"][1::2], KNEE)
    assert np.isnan(found.channels["knee"][::2]).all()


def test_whole_readings_are_not_taken_for_joints(read):
    angles = np.round(20 * HIP).astype(int)
    read("t_s,servo\n" + lines(TIME, angles)).check(["servo"], values=[angles])


def test_one_number_or_two(read):
    left, right = (500 + 100 * HIP).astype(int), (400 * KNEE).astype(int)
    text = "Ready\n" + lines(left, right)
    with pytest.raises(InputError, match=r"=\[0, 1\]` for two, or `columns=\[0\]` for one"):
        read(text, dt=0.02)
    read(text, dt=0.02, columns=[0, 1]).check(NUMBERED, unit="", values=(left, right))
    read(text, dt=0.02, columns=[0]).check(["Ready"], unit="", values=[left + right / 1000])
    assert list(read("a,b\n" + lines(left, right), dt=1).channels) == ["a", "b"]
    assert read(text + "500,045\n", dt=1).channels["Ready"][-1] == 500.045
    many = np.random.default_rng(0).integers(100, 999, (2, 100))
    assert np.array_equal(read("Ready\n" + lines(*many), dt=1).channels["y2"], many[1])


STAMP = "12:00:{t:06.3f} -> "


@pytest.mark.parametrize(
    ("start", "line", "names"),
    [
        ("", STAMP + "hip:{a},knee:{b}", ("hip", "knee")),
        ("ip:0.1\nMPU6050 ready, rate: 50\n", STAMP + "hip: {a}\tknee: {b}", ("hip", "knee")),
        ("", "millis={ms} Accel X={a}, Accel Y={b}", ("Accel X", "Accel Y")),
        ("", STAMP + "hip:{a}\n" + STAMP + "knee:{b}", ("hip", "knee")),
        ("", STAMP + "acc:{a},{b}", ("acc", "acc_2")),
        ("11:59:59.000 -> hip,knee\n", STAMP + "{a},{b}", ("hip", "knee")),
        ("11:59:59.000 -> 53\n11:59:59.000 -> Ready\n", STAMP + "{a} {b}", NUMBERED),
    ],
)
def test_serial_output(read, start, line, names):
    rows = zip(TIME, 20 * ROWS, HIP, KNEE, strict=True)
    text = "".join(line.format(t=t, ms=ms, a=a, b=b) + "\n" for t, ms, a, b in rows)
    read(start + text, "serial.txt").check(names)


def test_plain_serial_output_with_a_cut_line_and_a_restart(read):
    rows = lines(20 * ROWS, HIP, KNEE).splitlines(keepends=True)
    text = "".join([".31\n", "millis,hip,knee\n", *rows[:30], "Restarting\n", *rows[30:]])
    read(text).check()


BVH = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 1 Yposition
  JOINT Left Knee {
    OFFSET 0 1 0
    CHANNELS 1 Zrotation
    End Site { OFFSET 0 1 0 }
  }
}
MOTION
Frames: 60
Frame Time: .02
"""


def test_bvh(read):
    found = read(BVH + lines(HIP, KNEE, between=" "), "walk.bvh")
    found.check(("Hips Yposition", "Left Knee Zrotation"))
    assert found.units["Left Knee Zrotation"] == "deg"
    with pytest.raises(InputError, match="2 channels, but line 15 has 3"):
        read(BVH + lines(HIP, KNEE, KNEE, between=" "), "walk.bvh")


@pytest.mark.parametrize("delimiter", "\t,")
def test_trc(read, delimiter):
    header = (
        "PathFileType,4,(X/Y/Z),walk.trc\nDataRate,CameraRate,NumFrames,NumMarkers,Units\n"
        "60,60,60,2,mm\nFrame#,Time,Heel,,,Toe\n,,X1,Y1,Z1,X2,Y2,Z2\n\n"
    )
    toe = [f"{y},1,2" if row > 5 else "" for row, y in enumerate(KNEE)]
    text = header + lines(ROWS + 1, np.round(ROWS / 60, 3), HIP, 1, 2, toe)
    found = read(text.replace(",", delimiter), "walk.trc", columns=["Heel X", "X2"])
    found.check(("Heel X", "Toe X"), ROWS / 60, values=(HIP, np.where(ROWS > 5, KNEE, np.nan)))
    assert found.units["Toe X"] == "mm"


VICON = (
    "Events\n50\nSubject,Context,Name,Time (s)\nS,Left,Foot Strike,0.5\n\n"
    "Devices\n200\n,,Plate - Force\nFrame,Sub Frame,Fx,Fz\n,,N,N\n"
    + lines(11 + ROWS // 4, ROWS % 4, HIP, KNEE)
    + "\nJoints\n50\n,,S:Knee\nFrame,Sub Frame,RX\n,,deg\n"
    + lines(1 + ROWS, "", "")
    + ",,,\nModel Outputs,,,\n50,,,\n,,S:Hip,S:Knee\nFrame,Sub Frame,X,X\n,,deg,deg\n"
    + lines(1 + ROWS, 0, HIP, KNEE)
)


def test_vicon_sections(read):
    with pytest.raises(InputError, match="`demo=0` for 'Devices', `demo=2` for 'Model"):
        read(VICON)
    read(VICON, demo=0).check(("Plate - Force Fx", "Plate - Force Fz"), 0.2 + ROWS / 200)
    (found := read(VICON, demo="model outputs")).check(("S:Hip X", "S:Knee X"))
    assert found.units["S:Hip X"] == "deg"
    with pytest.raises(InputError, match="'Joints' is empty"):
        read(VICON, demo="Joints")
    with pytest.raises(InputError, match="line 11, column 3 has 'x0.0'"):
        read(VICON.replace("11,0,", "11,0,x"), demo=0)


def test_c3d(tmp_path):
    c3d = ezc3d.c3d()
    point, analog = c3d["parameters"]["POINT"], c3d["parameters"]["ANALOG"]
    point["RATE"]["value"], analog["RATE"]["value"] = [50], [100]
    point["LABELS"]["value"], analog["LABELS"]["value"] = ["Heel"], ["Fz"]
    point["UNITS"]["value"], analog["UNITS"]["value"] = ["mm"], ["N"]
    heel = np.where(ROWS == 7, np.nan, [HIP, KNEE, HIP])
    c3d["data"]["points"] = np.vstack([heel, np.ones(len(TIME))])[:, np.newaxis]
    c3d["data"]["analogs"] = BOTH.reshape(1, 1, -1)
    c3d.write(str(path := tmp_path / "walk.c3d"))
    (found := selected(path)).check(("Heel X", "Heel Y", "Heel Z"), values=heel)
    assert found.units["Heel X"] == "mm" and "`demo='analog'`" in found.remarks
    (found := selected(path, demo="analog")).check(
        ["Fz"], np.arange(120) / 100, "s", [BOTH.ravel()]
    )
    assert found.units == {"Fz": "N"}


def test_an_archive_of_joints_and_bodies(tmp_path):
    bodies = np.random.default_rng(0).normal(size=(len(TIME), 2, 3))
    arrays = {"body_names": ["a", "b"], "body_positions": bodies, "fps": 50, "dt": 0.001}
    np.savez(path := tmp_path / "a.npz", **arrays, dof_names=["hip", "knee"], dof_positions=BOTH)
    selected(path).check()
    np.savez(path, **arrays)
    assert np.array_equal(selected(path).channels["b 3"], bodies[:, 1, 2])
    np.savez(path, t_s=TIME, demos=[BOTH[::-1], BOTH], notes=np.array([{}]))
    selected(path, demo=1).check(("demos1", "demos2"))


def test_an_array_of_bodies_is_not_many_demonstrations():
    found = selected(np.stack([BOTH, 2 * BOTH], axis=1), dt=0.02)
    found.check(("y1", "y2", "y3", "y4"), unit="", values=(HIP, KNEE, 2 * HIP, 2 * KNEE))


NAMES = np.array(["hip", "knee"], object)


@pytest.mark.parametrize(
    "variables",
    [
        {"t_s": TIME, "hip": HIP, "knee": KNEE},
        {"Fs": 50, "q": BOTH.T, "names": ["hip", "knee"]},
        {"log": {"time_ms": 1000 * TIME, "joints": {"angles": BOTH, "names": NAMES}}},
        {"trial": np.array([{"fs": 50, "hip": HIP, "knee": y} for y in (KNEE, HIP)])},
        {"log": np.array([{"t_s": t, "hip": a, "knee": b} for t, a, b in np.c_[TIME, BOTH]])},
    ],
)
def test_matlab(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    selected(tmp_path / "a.mat").check()


def test_matlab_v73_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    with pytest.raises(InputError, match="'-v7'"):
        selected(tmp_path / "a.mat")


def test_parquet(tmp_path):
    dates = pd.Timestamp("2024-02-01") + pd.to_timedelta(20 * ROWS, "ms")
    pd.DataFrame({"hip": HIP, "knee": KNEE}, dates).to_parquet(path := tmp_path / "a.parquet")
    selected(path).check()
    pd.DataFrame({"t_s": TIME, "q": list(BOTH), "task": "walk"}).to_parquet(path)
    selected(path).check(("q1", "q2"))
    pd.DataFrame({"t_s": TIME, "q": [{"a": a, "b": b} for a, b in BOTH]}).to_parquet(path)
    selected(path).check(("q.a", "q.b"))


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    for sheet, scale in ((book.active, 2), (book.create_sheet("Walk"), 1)):
        for row in [["t_s", "hip", "knee"], *np.c_[scale * TIME, BOTH].tolist()]:
            sheet.append(row)
    book.active.sheet_state = "hidden"
    book.save(path := tmp_path / "a.xlsx")
    selected(path).check()
    selected(path, demo="sheet").check(time=2 * TIME)


@pytest.mark.parametrize("suffix", ["c3d", "mat", "parquet", "bag", "db3", "mcap"])
def test_a_file_that_is_not_what_its_suffix_says(read, suffix):
    with pytest.raises(InputError, match="export it"):
        read("t,hip\n" + lines(TIME, HIP), f"a.{suffix}")


@pytest.mark.parametrize(
    ("suffix", "module", "extra"),
    [
        ("c3d", "ezc3d", "c3d"),
        ("parquet", "pyarrow", "parquet"),
        ("bag", "rosbags.highlevel", "ros"),
    ],
)
def test_a_missing_extra_is_named(read, monkeypatch, suffix, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        read("", f"a.{suffix}")


def test_the_libraries_are_imported_only_when_needed():
    code = (
        "import sys, oscdesign.recordings.readers.read\n"
        "assert not {'pandas', 'ezc3d', 'rosbags', 'pyarrow', 'scipy.io'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_points_that_a_tracker_did_not_see_are_missing(read):
    score = np.where(TIME < 0.09, 0.001, 0.9)
    found = read("time_s,toe.x,toe.score,hip.x\n" + lines(TIME, HIP, score, KNEE))
    found.check(("toe.x", "hip.x"), values=(np.where(TIME < 0.09, np.nan, HIP), KNEE))


def test_a_comma_and_a_tab_between_fields(read):
    read("time_s,\thip,\tknee\n" + lines(TIME, HIP, KNEE, between=",\t")).check()


@pytest.mark.parametrize("line", ["# Sampling Rate (Hz):= 50.00", "Sample rate: 50 Hz"])
def test_a_rate_above_the_table(read, line):
    read(f"{line}\nhip,knee\n" + lines(HIP, KNEE)).check()


def test_runs_with_clocks_of_their_own_are_not_merged(tmp_path):
    np.savez(path := tmp_path / "runs.npz", t_a=TIME + 9, q_a=KNEE, t_b=TIME, q_b=HIP)
    selected(path, demo="b").check(("q_b",), unit="", values=(HIP,))
