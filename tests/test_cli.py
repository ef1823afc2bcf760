import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from typer.testing import CliRunner

import oscdesign
from oscdesign_cli.main import app
from oscdesign_cli.parsing import degrees

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    np.save("A.npy", np.diag([1.0, 4.0]))
    table = np.c_[np.arange(100) / 100, reference.gait(2)]
    np.savetxt("gait.csv", table, delimiter=",", header="t,hip,=knee,ankle", comments="")


def run(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


def python(*args):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, check=True)


@pytest.fixture
def untuned(monkeypatch):
    """Take the suite's own settings away from the processes that a test starts."""
    for name in [name for name in os.environ if name.startswith(("JAX_", "XLA_", "EQX_"))]:
        monkeypatch.delenv(name)


def test_the_main_job_as_its_own_process(untuned):
    program = Path(sys.executable).with_name("oscdesign")
    line = [program, "fit", "--forced", "2", "--shape", ROOT / "examples/A.npy"]
    out = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    for words in ("forced: 2; free: 1", "period", "error", "P_ss", "Floquet", "random starts"):
        assert words in out
    assert out.endswith("Wrote oscillator.json\n")
    assert oscdesign.load("oscillator.json").period == pytest.approx(2 * np.pi, rel=1e-3)
    assert os.stat("cache/oscdesign").st_mode & 0o777 == 0o700
    assert list(Path("cache/oscdesign").glob("jit__solve*"))


def test_fit_then_simulate():
    report = json.loads(run("fit gait.csv --columns hip,3 --tol 2% --period 2 --json").stdout)
    assert report["model"] == "gait.json"
    assert 0.01 < report["error"] <= 0.02
    assert run("simulate gait.json --duration 2 --dt 0.02 -o run.csv").exit_code == 0
    assert Path("run.csv").read_text().startswith("t,hip,'=knee\n0.0,")
    found, wanted = np.loadtxt("run.csv", delimiter=",", skiprows=1), reference.gait(2)[:, :2]
    assert found.shape == (101, 3)
    assert (np.std(found[:100, 1:] - wanted, axis=0) < 0.03 * wanted.std(axis=0)).all()
    assert run("simulate gait.json --duration 2 --dt 0.02").stdout == Path("run.csv").read_text()


def test_no_file_is_replaced_without_o():
    Path("circle.json").write_text("mine")
    assert "Wrote circle-2.json" in run("fit circle").stdout
    assert Path("circle.json").read_text() == "mine"
    run("fit circle -o circle.json")
    assert Path("circle.json").read_text() == Path("circle-2.json").read_text()


def test_a_miss_keeps_its_attempt_and_leaves_o_alone():
    Path("out.json").write_text("mine")
    result = run("fit gait.csv --neurons 2 -o out.json")
    assert result.exit_code == 1
    assert "Missed" in result.stdout
    assert Path("out.json").read_text() == "mine"
    assert oscdesign.load("out-missed.json").notes["made"]["passed"] is False


def test_a_fixed_point_is_a_miss():
    result = run("fit --no-polish --cycles 1 --json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["misses"] == ["it ends on a fixed point"]


@pytest.mark.parametrize(
    ("line", "picture"),
    [
        ("circle --plot", "circle.png"),
        ("--plot circle", "circle.png"),
        ("circle --plot p.png", "p.png"),
    ],
)
def test_plot_with_or_without_a_file(line, picture):
    assert run(f"fit {line}").exit_code == 0
    assert Path(picture).read_bytes().startswith(b"\x89PNG")


def test_a_discrete_net_is_fitted_and_simulated():
    report = json.loads(run("fit circle --net 2R --plain --period 2 --json").stdout)
    assert (report["method"], report["forced"], report["passed"]) == ("GEKF on 2R", [1, 2], True)
    t, x, _ = np.loadtxt(run("simulate circle.json").stdout.splitlines()[1:], delimiter=",").T
    assert t[1] == 0.02
    assert abs(x - np.cos(2 * np.pi * t / report["period"])).max() < 0.03


def test_training_that_diverges_saves_nothing():
    result = run("fit circle --net 2RL --trainer gd --rate 50 --plain -o net.json")
    assert (result.exit_code, list(Path().glob("*.json"))) == (1, [])
    assert "diverged" in result.stderr


def test_a_failed_simulation_writes_nothing():
    oscdesign.ContinuousNet([[-3]], squash=oscdesign.Squash("linear")).save("net.json")
    for option in ("", "-o run.csv"):
        result = run(f"simulate net.json --duration 1000 {option}")
        assert (result.exit_code, result.stdout) == (1, "")
        assert "diverges" in result.stderr
    assert not list(Path().glob("*run.csv"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit --forced 2 --shape B.npy", "B.npy: no such file"),
        ("fit --forced 2 --shape 1,0,0;0,1,0", "must be square"),
        ("fit --forced 2 --shape A.npy --neurons 3", "needs 3×3"),
        ("fit --forced 2 --shape 1,0;0,nan", "not finite"),
        ("fit --forced 2 --shape 1,0.5;0,1", "not symmetric"),
        ("fit --forced 2 --shape 1,2;2,1", "not positive-definite"),
        ("fit --forced 2 --shape 0,0;0,0", "not positive-definite"),
        ("fit --forced 3 --shape A.npy", "--forced 3 is out of range"),
        ("fit --forced 0", "out of range"),
        ("fit --forced two", "neuron numbers"),
        ("fit --forced 1,1", "twice"),
        ("fit --forced 1,2 --shape A.npy", "all are forced"),
        ("fit --forced 2 --phases 0,90", "one forced neuron for each"),
        ("fit --phases 0,1.57", "degrees or radians"),
        ("fit --amplitude 0", "--amplitude must be from"),
        ("fit --tau 1e-9", "--tau must be from"),
        ("fit --neurons 17", "at most 16"),
        ("fit --dt 0.1", "none was given"),
        ("fit gait.csv --no-polish", "--no-polish is for teacher forcing"),
        ("fit gait.csv --amplitude 2", "drop --amplitude"),
        ("fit circle --forced 1,2 --phases 0,90", "drop them or the target"),
        ("fit gait.csv --tol 1", "one percent as 0.01"),
        ("fit gait.csv --tol tight", "0.01 or 1%"),
        ("fit gait.csv --neurons 1", "from 2 to 64"),
        ("fit gait.csv --period 0", "--period must be above 0"),
        ("fit gait.csv --seed -1", "--seed"),
        ("fit gait.csv -o gait.csv", "would replace"),
        ("fit gait.csv -o nowhere/gait.json", "no folder nowhere"),
        ("fit gait.csv --plot fit.gif", "must end in"),
        ("fit eight --net 8y2", "malformed"),
        ("fit eight --net 8x2", "feeds nothing to its first layer"),
        ("fit eight --net 0x2(1)", "empty layer"),
        ("fit gait.csv --net 8x2(4)", "ends in a layer of 2, but the target has 3"),
        ("fit eight --net 999999999R", "over the limit of 2,000"),
        ("fit eight --net 1x2(200)", "over the limit of 256"),
        ("fit eight --net 4R --trainer adam", "one of gd, cg, gekf, ndekf, meka"),
        ("fit eight --net 4R --forcing 2", "from 0 to 1"),
        ("fit eight --net 4R --forgetting 0.5", "from 0.9 to 1"),
        ("fit eight --net 4R --steps 5", "from 20 to 2,000"),
        ("fit eight --net 4R --trainer cg --rate 1", "drop it for cg"),
        ("fit eight --net 4R --plain --restarts 4", "single run"),
        ("fit eight --net 4R --neurons 4", "--neurons is for continuous nets"),
        ("fit eight --trainer gekf", "add --net"),
        ("fit --net 4R", "needs a target"),
        ("reproduce smith", "hagner or jouffroy"),
        ("fit square", "no built-in target"),
        ("fit .", "folder"),
        ("simulate gait.csv", "gait.csv: it is damaged"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(line, message):
    before = set(Path().iterdir())
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert set(Path().iterdir()) == before


def test_phases_in_any_unit():
    found = degrees("0,90,5deg,pi/2,-pi,2pi/3,1rad")
    assert found == pytest.approx([0, 90, 5, 90, -180, 120, 57.2958], abs=1e-4)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("fit --help", "numpy"), ("fit circle", "jax"), ("fit circle", "matplotlib")],
)
def test_heavy_imports_wait_until_they_are_needed(line, unwanted):
    program = "from oscdesign_cli.main import main; main()"
    imports = python("-X", "importtime", "-c", program, *line.split()).stderr.split()
    assert "typer" in imports
    assert unwanted not in imports


def test_the_library_changes_no_global_setting(untuned):
    python(
        "-c",
        "import os, jax, matplotlib, numpy\n"
        "def settings():\n"
        "    found = jax.config.values, os.environ, dict.items(matplotlib.rcParams)\n"
        "    return [*map(dict, found), numpy.geterr(), numpy.get_printoptions()]\n"
        "before = settings()\n"
        "import oscdesign, oscdesign.plots\n"
        "oscdesign.analyze(oscdesign.ContinuousNet([[1]]), starts=8)\n"
        "assert settings() == before",
    )
