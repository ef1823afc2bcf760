import re

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from oscdesign import InputError
from oscdesign.files.cycle_table import to_target
from oscdesign.files.matrix import read_matrix
from oscdesign.files.table import Table, array_table, parse_table, read_table

SAMPLES = reference.gait(0, channels=2, rows=20).round(5)
ROWS = "".join(f"{0.05 * k:.2f},{a},{b}\n" for k, (a, b) in enumerate(SAMPLES))
CLEAN = "t,hip,knee\n" + ROWS


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "# a note\n\n" + CLEAN,
        "# " + CLEAN,
        '"Time (s)","hip","knee"\n' + ROWS,
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "gait.csv").write_bytes(text.encode())
    target, remarks = to_target(read_table(tmp_path / "gait.csv"))
    assert np.array_equal(target.samples, SAMPLES)
    assert (target.channels, target.period, remarks) == (("hip", "knee"), pytest.approx(1), [])


def test_a_table_with_no_header_keeps_its_first_row():
    target, remarks = to_target(parse_table(ROWS))
    assert np.array_equal(target.samples, SAMPLES)
    assert "as time" in remarks[0]


def test_columns_by_name_and_index():
    target, _ = to_target(parse_table(CLEAN), columns=[2, "hip"], period=3)
    assert np.array_equal(target.samples, SAMPLES[:, ::-1])
    assert (target.channels, target.period) == (("knee", "hip"), 3)


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(24, 300), st.booleans())
def test_a_repeated_last_row_is_found(seed, channels, rows, repeated):
    samples = reference.gait(seed, channels, rows)
    target, remarks = to_target(Table(np.vstack([samples, samples[: int(repeated)]])), dt=0.5)
    assert np.array_equal(target.samples, samples)
    assert (target.period, len(remarks)) == (rows / 2, repeated)


def test_two_unequal_bumps_are_one_cycle_with_a_remark():
    angle = 2 * np.pi * np.arange(40) / 40
    target, remarks = to_target(array_table(np.sin(2 * angle) + 0.2 * np.sin(angle)), dt=1)
    assert target.period == 40
    assert re.search("roughly repeat every (19|20|21),", remarks[0])


def test_equal_ends_on_either_side_of_a_peak_are_both_kept():
    wave = np.cos(2 * np.pi * (np.arange(40) + 0.5) / 40)
    assert to_target(array_table(wave), dt=1)[0].period == 40


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no numbers"),
        ("t,a\n", {}, "no numbers"),
        ("t,a\n0,1\n1,2\n", {}, "at least 4 rows"),
        (CLEAN.replace("0.15,", "oops,"), {}, "line 5, column 1 is not a number"),
        (CLEAN.replace("0.15,", "nan,"), {}, "line 5, column 1 is not finite"),
        (CLEAN.replace("0.15,", ","), {}, "line 5, column 1 is empty"),
        (CLEAN.replace("0.15,", ""), {}, "line 5 has 2 fields"),
        (CLEAN.replace("0.15,", "0.05,"), {}, "does not rise at row 4"),
        (CLEAN.replace("0.15,", "0.18,"), {}, "unevenly spaced"),
        (CLEAN.replace("knee", "hip"), {}, "'hip' twice"),
        (CLEAN.replace("0.00,", "#DIV/0!,"), {}, "line 2, column 1 is not a number"),
        (ROWS.replace("0.00,", "n/a,"), {}, "line 1, column 1 is not a number"),
        ("t,hip\n" + ROWS, {}, "header has 2 names"),
        (CLEAN, {"dt": 0.1}, "time column steps by 0.05"),
        (CLEAN, {"columns": ["toe"]}, "its columns are: t, hip, knee"),
        (CLEAN, {"columns": [0]}, "which is time"),
        ("1\n2\n1\n0\n", {}, "--dt"),
        ("0,1\n1,1\n2,1\n3,1\n", {}, "constant"),
        ("".join(f"{k},{k}\n" for k in range(30)), {}, "from where it starts"),
        ("".join(f"{k},{np.sin(k / 5)}\n" for k in range(100)), {}, "about 3.2 cycles"),
    ],
)
def test_a_bad_table_names_its_fault(text, options, message):
    with pytest.raises(InputError, match=message):
        to_target(parse_table(text), **options)


def test_a_table_past_the_limit_is_refused():
    with pytest.raises(InputError, match="over the limit"):
        to_target(Table(np.zeros((100_001, 2))), dt=1)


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
