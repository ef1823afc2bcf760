"""The exported C, compiled strictly and held to the Python stepper."""

import json
import re
import runpy
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from compiled import STRICT, Compiled
from typer.testing import CliRunner

import oscdesign
from oscdesign import DiscreteNet, InputError, Layer, Squash, Stepper
from oscdesign_cli.main import app

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


def agree(compiled, stepper, script, steps=2000):
    """`script(stepper, k)` gives commands, and may return the controls for step k."""
    runs = []
    for each in (compiled, stepper):
        rows = [(each.step(**script(each, k) or {}), each.rates, each.phase) for k in range(steps)]
        runs.append([np.array(part) for part in zip(*rows, strict=True)])
    (outputs, rates, phase), (wanted, wanted_rates, wanted_phase) = runs
    assert np.abs((outputs - wanted) / wanted.std(0)).max() < 0.005
    # At a limit the rate drops to 0, and the two may reach it a step apart.
    assert np.quantile(np.abs((rates - wanted_rates) / wanted_rates.std(0)), 0.998) < 0.005
    assert np.abs((phase - wanted_phase + 0.5) % 1 - 0.5).max() < 1e-3
    assert compiled.export.cost.ram == compiled.c.state_size()
    return outputs.astype(float)


def test_every_control_matches_python(tmp_path, gaits):
    options = {"pose": [0.2] * 8, "fade": 0.3, "limits": (-0.9, 1.1), "max_rate": 15}

    def script(stepper, k):
        if k in (300, 420, 1000):  # the second interrupts the first
            stepper.switch("trot" if k == 420 else "walk", 1.5)
        if k == 700:
            stepper.kick([0.2] * gaits["walk"].size)
        if 800 < k < 1200:
            stepper.lock(0.2 + 0.004 * k if k % 5 else np.nan)
        if k in (1300, 1400):
            stepper.stop(0.4, [np.nan] + [0.1] * 7 if k == 1400 else None)
        if k == 1650:
            stepper.start(0.2)
        if k > 1500:
            stepper.contacts([k % 300 < 150, k % 300 > 150, False, True])
        speed = np.nan if k % 7 == 0 else 1 + k // 250 % 3 / 4
        if k == 1250:
            stepper.unlock()
        size = np.linspace(-1, 1.2, 8) if 500 < k < 650 else 0.8 + k // 330 % 2 / 2
        dt = 0.001 + k % 3 / 1000 if k > 900 else None
        return {"speed": speed, "amplitude": size, "input": 0.5 * (k > 1750), "dt": dt}

    pair = Compiled(tmp_path, gaits, 0.002, **options), Stepper(gaits, 0.002, **options)
    outputs = agree(*pair, script)
    assert -0.9 <= outputs.min() < -0.8999 and 1.0999 < outputs.max() <= 1.1


@pytest.mark.parametrize("names", [["map"], ["map", "flow"]])
def test_a_map_alone_and_beside_a_flow(tmp_path, eights, names):
    nets = {name: eights[name] for name in names}

    def script(stepper, k):
        if k % 600 == 300:
            stepper.switch(names[(k // 600 + 1) % len(names)], 1.0)
        return {"speed": 1 + 0.3 * (k > 500)}

    agree(Compiled(tmp_path, nets, 0.03), Stepper(nets, 0.03), script)


def test_alpha_changes_as_it_runs(tmp_path, published):
    net = replace(published, squash=Squash("alpha", 2.0))
    agree(Compiled(tmp_path, net, 0.04), net.stepper(0.04), lambda _, k: {"alpha": 2 + k // 200})


@pytest.mark.parametrize("name", ["beer", "matsuoka"])
def test_logistic_and_relu_units(tmp_path, name):
    net = runpy.run_path(str(Path(__file__).parents[1] / "examples/published_models.py"))[name]
    agree(Compiled(tmp_path, net, 0.1), net.stepper(0.1), lambda _, k: {"input": 0.02 * (k > 900)})


def test_logistic_and_relu_layers(tmp_path):
    R = 4.3 * np.array([[0.96, -0.28], [0.28, 0.96]])
    turning = Layer(None, R, -R.sum(axis=1) / 2, "logistic")
    net = DiscreteNet([turning, Layer(np.eye(2), None, [-0.45, -0.5], "relu")])
    assert agree(Compiled(tmp_path, net, 0.3), net.stepper(0.3), lambda _, k: {}).max() > 0.1


@pytest.mark.parametrize("name", ["trot", "walk"])
def test_it_is_on_its_cycle_and_its_clock_after_an_hour(tmp_path, gaits, name):
    net = gaits[name]
    compiled, fresh = Compiled(tmp_path, net, 0.002), net.stepper(0.002)
    compiled.call("repeat", compiled.out, 1_800_000)
    assert abs((compiled.phase - 3600 / net.period + 0.5) % 1 - 0.5) < 0.02
    fresh.reset(phase=compiled.phase)
    assert max(abs(compiled.step() - fresh.step()).max() for _ in range(400)) < 0.01


@pytest.mark.parametrize("flags", [["-O0"], ["-Ofast"], ["-O3", "-ffinite-math-only"]])
def test_no_compiler_mode_removes_the_guards(tmp_path, gaits, flags):
    compiled, clean = Compiled(tmp_path, gaits, 0.002, flags=flags), Stepper(gaits, 0.002)
    for bad in (np.nan, np.inf, -np.inf, 1e35) * 50:
        compiled.lock(bad)
        compiled.kick([bad] * compiled.setup.states)
        found = compiled.step(bad, [bad] * 8, bad, bad, bad), compiled.step(amplitude=bad)
        assert np.allclose(found, [clean.step(), clean.step()], atol=1e-3)
    compiled.stop(np.nan, [np.nan] * 8)
    compiled.switch("walk", np.nan)
    compiled.call("repeat", compiled.out, 300)
    assert np.allclose(compiled.out, 0, atol=1e-3)


def test_every_name_in_capitals_has_the_prefix(tmp_path, gaits):
    """Arduino.h defines LOW and HIGH, and other boards' headers many more."""
    code = oscdesign.export(gaits, 0.002, tmp_path, limits=(-1, 1), max_rate=50).code.read_text()
    bare = re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)
    assert {name[:4] for name in re.findall(r"\b[A-Z][A-Z_]+\b", bare)} == {"CPG_"}


def test_only_its_own_files_are_replaced(tmp_path, gaits):
    def export(dt):
        return oscdesign.export(gaits["trot"], dt, tmp_path, name="gait")

    code, header = tmp_path / "gait.c", tmp_path / "gait.h"
    code.write_text("int mine;")
    with pytest.raises(InputError, match="did not write"):
        export(0.002)
    assert code.read_text() == "int mine;" and not header.exists()
    code.unlink()
    export(0.002)
    code.write_bytes(code.read_bytes().replace(b"\n", b"\r\n"))
    assert "CPG" not in (text := export(0.004).header.read_text()) and "4.0e-03f" in text
    code.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        export(0.002)
    code.chmod(0o644)
    code.write_text(code.read_text() + "int mine;")
    with pytest.raises(InputError, match="edited"):
        export(0.002)
    assert header.read_text() == text and len(list(tmp_path.iterdir())) == 2


def test_it_says_the_period_and_which_boards_keep_time(tmp_path, gaits):
    fast, slow = (oscdesign.export(gaits["trot"], dt, tmp_path) for dt in (0.002, 0.02))
    assert "0.5 (the model names no unit) for 'gait1': 250 steps of 0.002" in str(fast)
    boards = fast.figures()["boards"]
    assert [boards[key]["keeps_time"] for key in ("avr", "m4")] == [False, True]
    assert slow.figures()["boards"]["m0"]["step_seconds"] > boards["m0"]["step_seconds"]


def test_hostile_names_stay_out_and_cpp_can_use_it(tmp_path, eights):
    names = ('*/ #include "x"\\\n', "?? $tables Ω")
    replace(eights["flow"], channels=names).save(model := tmp_path / "a*b.json")
    words = ["export", str(model), "--dt", "0.01", "--name", "flow", "-o", str(tmp_path / "a/b")]
    said = json.loads(CliRunner().invoke(app, [*words, "--limits", "-1:1", "--json"]).stdout)
    header = (tmp_path / "a/b/flow.h").read_text()
    assert "#define FLOW_OUT_INCLUDE_X 0" in header and "??" not in header
    (tmp_path / "main.cpp").write_text(
        '#include "a/b/flow.h"\n'
        "int main() { flow_state s; float out[FLOW_OUTPUTS]; flow_init(&s); flow_step(&s, out);\n"
        "  return out[FLOW_OUT_INCLUDE_X] < 0.9f; }\n"
    )
    for line in (
        ["cc", "-std=c99", *STRICT, "-c", said["code"]],
        ["c++", *STRICT, "-x", "c++", "-c", said["code"], "-o", "as_cpp.o"],
        ["c++", *STRICT, "main.cpp", "flow.o", "-o", "main"],
        ["./main"],
    ):
        subprocess.run(line, cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "flow.o"], cwd=tmp_path, text=True).splitlines()
    assert not [line for line in symbols if line.split()[-2] in "bBdDC" or "alloc" in line]


def test_zero_weights_take_no_room(tmp_path, gaits):
    net = gaits["trot"]
    dense = replace(net, W=np.where(net.W == 0, 1e-9, net.W))
    sparse, full = (oscdesign.export(each, 0.01, tmp_path).cost for each in (net, dense))
    assert full.table_bytes - sparse.table_bytes >= 5 * np.sum(net.W == 0) > 0


def test_it_replaces_nothing_unasked_and_refuses_bad_names(tmp_path, eights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [oscdesign.export(eights["flow"], 0.01).code.parent.name for _ in range(2)]
    assert folders == ["cpg", "cpg-2"]
    for name in ("../x", "1st", "math", "Arduino", "a b"):
        with pytest.raises(InputError, match="cannot name a C file"):
            oscdesign.export(eights["flow"], 0.01, name=name)
