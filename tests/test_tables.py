"""Files as people save them must give the same cycle as a clean one."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import reference

from oscdesign import InputError, inspect
from oscdesign.recordings.matrix import read_matrix

SAMPLES = reference.gait(0, channels=2, rows=20).round(5)
TIME = 0.05 * np.arange(20)
ROWS = "".join(f"{t:.2f},{a},{b}\n" for t, (a, b) in zip(TIME, SAMPLES, strict=True))
CLEAN = "t,hip,knee\n" + ROWS


@pytest.fixture
def read(tmp_path):
    def read(content, name="gait.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return inspect(tmp_path / name, **options)

    return read


def timed(header, stamps):
    return f"{header},hip,knee\n" + "".join(
        f"{t},{a},{b}\n" for t, (a, b) in zip(stamps, SAMPLES, strict=True)
    )


def check(found, period=1, channels=("hip", "knee")):
    assert np.allclose(found.target.samples, SAMPLES, rtol=1e-12, atol=0)
    assert (found.channels, found.period) == (channels, pytest.approx(period, rel=1e-5))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "# a note\n\n" + CLEAN.replace("0.50,", "# half, way\n0.50,"),
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        '"Time\n(s)","hip","knee"\n' + ROWS,
    ],
)
def test_a_clean_table_needs_no_remark(read, text):
    check(found := read(text))
    assert not found.remarks and not found.dropped


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Walking, trial 3\nRate,20\n\n" + CLEAN, "above the table, which were skipped: 2"),
        ("Rate,Frames,Units\n20,20,mm\n" + CLEAN, "skipped: 2"),
        ("gait\nnRows=20\nendheader\n" + CLEAN.replace(",", "\t"), "skipped: 3"),
        (CLEAN.replace("\n", "\n\n"), "Empty lines"),
        (CLEAN + "Mean,1.5,2.5\n", "line 22 and on"),
        (CLEAN + "1.00,3.", "line 22 and on"),
        ("".join(f",{line}\n" for line in CLEAN.splitlines()), "'column 1': it is empty"),
        (CLEAN.replace("\n", ",left\n").replace("knee,left", "knee,foot"), "'foot': it holds text"),
        (
            "".join(
                f"{line},{k % 9 // 5 if k else 'on'}\n" for k, line in enumerate(CLEAN.split())
            ),
            "'on': it is an on/off flag",
        ),
        (
            "".join(f"{k or 'frame'},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
            "'frame': it is a sample index",
        ),
    ],
)
def test_what_is_left_out_is_said(read, text, said):
    check(found := read(text))
    assert said in str(found)


def test_names_and_units_are_kept(read):
    found = read(("Zeit,Hüfte,Knie\ns,°,Nm/kg\n" + ROWS).encode("cp1252"))
    check(found, channels=("Hüfte", "Knie"))
    assert (found.units, found.time_unit) == ({"Hüfte": "°", "Knie": "Nm/kg"}, "s")
    check(read(",Hip,Knee\nt,X,X\n" + ROWS), channels=("Hip X", "Knee X"))
    check(read("t,x,x\n" + ROWS), channels=("x (column 2)", "x (column 3)"))


def test_a_table_with_no_header_keeps_its_first_row(read):
    check(found := read(ROWS), channels=("y1", "y2"))
    assert "as time" in found.remarks[0]


@pytest.mark.parametrize("header", ["t,hip", "t,hip,knee,ankle"])
def test_a_header_that_does_not_match_gives_numbered_channels(read, header):
    check(found := read(f"{header}\n{ROWS}"), channels=("y1", "y2"))
    assert "the channels are numbered" in found.remarks[0]


START = datetime.datetime(2024, 2, 1, 23, 59, 59, 500_000)
CLOCK = [START + datetime.timedelta(seconds=t) for t in TIME]


@pytest.mark.parametrize(
    ("header", "stamps", "period"),
    [
        ("time_ms", 50 * np.arange(20), 1),
        ("% gait cycle", 5 * np.arange(20), 100),
        ("%time", 1_700_000_000_000_000_000 + 50_000_000 * np.arange(20), 1),
        ("stamp", 1_700_000_000_000 + 50 * np.arange(20), 1),
        ("when", [t.isoformat(timespec="milliseconds") + "Z" for t in CLOCK], 1),
        ("clock", [f"{t:%H:%M:%S.%f}" for t in CLOCK], 1),
        ("clock", [f"{t:%M:%S.%f}" for t in CLOCK], 1),
        ("clock", [f"{t:%d/%m/%Y %I:%M:%S.%f %p}" for t in CLOCK], 1),
        ("t", [f"{k // 4 / 5:.1f}" for k in range(20)], 1),  # a clock coarser than the rows
    ],
)
def test_kinds_of_time(read, header, stamps, period):
    check(read(timed(header, stamps)), period)


def test_columns_by_name_and_index(read):
    found = read(CLEAN.replace("0.15,", "0.15,oops"), columns=[2], period=3)
    assert np.array_equal(found.target.samples, SAMPLES[:, 1:])
    assert (found.channels, found.target.period, list(found.dropped)) == (("knee",), 3, ["hip"])
    assert read(CLEAN, columns=[2, "hip"]).channels == ("knee", "hip")


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", " NA "])
def test_a_missing_cell_is_bridged(read, cell):
    found = read(CLEAN.replace(f",{SAMPLES[7, 0]},", f",{cell},"))
    assert np.abs((found.target.samples - SAMPLES) / SAMPLES.std(0)).max() < 0.01
    assert "left out: 1." in found.remarks[0]


def test_a_short_row_is_not_shifted_into_other_columns(read):
    found = read(CLEAN.replace(f",{SAMPLES[7, 0]},", ",").replace(",", " "))
    assert np.abs((found.target.at(TIME) - SAMPLES) / SAMPLES.std(0)).max() < 0.01
    assert "the first on line 9" in found.remarks[0]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Trials of 3 March"])
    for name, scale in (("slow", 1), ("fast", 0.5)):
        sheet = book.create_sheet(name)
        for line in [["Trial"], [], [None, "t", "hip", "knee"]]:
            sheet.append(line)
        for t, values in zip(TIME, SAMPLES, strict=True):
            sheet.append([None, t * scale, *values])
    book.save(path := tmp_path / "gait.xlsx")
    check(found := inspect(path))
    assert "first of 2 sheets" in found.remarks[0]
    check(inspect(path, demo="fast"), 0.5)
    with pytest.raises(InputError, match="slow, fast"):
        inspect(path, demo=2)


def test_arrays(tmp_path):
    numbered = {"channels": ("y1", "y2")}
    np.save(tmp_path / "a.npy", [SAMPLES, SAMPLES[::-1]])
    check(found := inspect(tmp_path / "a.npy", dt=0.05), **numbered)
    assert "first of 2 demonstrations" in found.remarks[0]
    second = inspect(tmp_path / "a.npy", dt=0.05, demo=1)
    assert np.array_equal(second.target.samples, SAMPLES[::-1])
    check(inspect(SAMPLES.T, dt=0.05), **numbered)
    check(inspect(pd.DataFrame({"t": TIME, "hip": SAMPLES[:, 0], "knee": SAMPLES[:, 1]})))

    np.savez(path := tmp_path / "a.npz", t=TIME, q=SAMPLES, names=["hip", "knee"], mass=3)
    check(found := inspect(path))
    assert found.remarks == ("Skipped, as they are not 20 long: mass.",)
    np.savez(path, run1=SAMPLES[:15], run2=SAMPLES, dt=0.05)
    check(inspect(path, demo="run2"), channels=("run21", "run22"))


def test_motion_clips(read):
    frames = [*SAMPLES.tolist(), SAMPLES[0].tolist()]
    clip = json.dumps({"LoopMode": "Wrap", "FrameDuration": 0.05, "Frames": frames})
    check(read(clip, "clip.txt"), channels=("y1", "y2"))
    timed_frames = [[0.05 * (k < 20), *frame] for k, frame in enumerate(frames)]
    check(
        read(json.dumps({"Loop": "wrap", "Frames": timed_frames}), "clip.json"),
        channels=("y1", "y2"),
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no numbers"),
        ("t,a\n", {}, "no numbers"),
        (bytes(range(256)), {}, "not text"),
        ("t,a\n0,1\n1,2\n", {}, "at least 4 rows"),
        (CLEAN.replace("0.15,", "oops,"), {}, "line 5, column 1 has 'oops'"),
        ("Title\n\n" + CLEAN.replace("0.15,", "0.15,x"), {}, "line 7, column 2 has 'x"),
        (CLEAN.replace(",-", ",~"), {}, "has '~"),
        (CLEAN.replace("0.00,", "#DIV/0!,"), {}, "line 2, column 1 has '#DIV/0!'"),
        (ROWS.replace("0.00,", "oops,"), {}, "line 1, column 1 has 'oops'"),
        (CLEAN.replace("0.15,", "0.05,"), {}, "backwards at line 5"),
        (ROWS.replace("0.15,", "0.05,"), {}, "backwards at line 4"),
        (CLEAN.replace("0.15,", "0.15,7,"), {}, "line 5 has more fields"),
        ("t\ta\n" + "".join(f"{k}\t1,{k}00\n" for k in range(9)), {}, "decimals or thousands"),
        (CLEAN, {"dt": 0.1}, "time column steps by 0.05"),
        (CLEAN, {"columns": ["toe"]}, "its columns: t, hip, knee"),
        (CLEAN, {"columns": [0]}, "which is time"),
        (CLEAN, {"demo": 1}, "no `demo=1`"),
        ("1\n2\n1\n0\n", {}, "`dt`"),
        ('{"Frames": [[1, 2], [3]]}', {}, "frame 2 has 1 values"),
        ('{"Frames": [[1], ["a"]]}', {}, "frame 2 has 'a'"),
        ('{"W": 1}', {}, "not a motion clip"),
    ],
)
def test_a_bad_table_names_its_fault(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(("size", "limit"), [(3 * 10**9, "2 GB"), (10**9, "200,000,000 values")])
def test_a_file_past_a_limit_is_refused_unread(tmp_path, size, limit):
    with (tmp_path / "big.csv").open("w") as file:
        file.write("0,1,2\n" * 200_000)
        file.truncate(size)  # the rest takes no disk, and is not a table
    with pytest.raises(InputError, match=limit):
        inspect(tmp_path / "big.csv")


@pytest.mark.parametrize(
    "text", ["2,-.5;-.5,1", "[2 -0.5; -0.5 1]", "[[2, -0.5], [-0.5, 1]]", "2e0, -5e-1 ; -0.5, 1;"]
)
def test_an_inline_matrix(text):
    assert read_matrix(text).tolist() == [[2, -0.5], [-0.5, 1]]


def test_a_matrix_file(tmp_path):
    A = np.array([[2, -0.5], [-0.5, 1]])
    np.save(tmp_path / "A.npy", A)
    np.savetxt(tmp_path / "A.txt", A, header="shape matrix")
    np.savetxt(tmp_path / "A.csv", A, delimiter=",")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_matrix(str(path)), A)


class Bomb:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "A.npy", np.array([Bomb(tmp_path / "ran")], dtype=object))
    with pytest.raises(InputError, match="never loaded"):
        read_matrix(tmp_path / "A.npy")
    assert not (tmp_path / "ran").exists()
