"""What the docs show must run."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import oscdesign
from oscdesign_cli.main import app

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def found_in(page, pattern):
    found = re.findall(pattern, (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert found
    return found


def test_the_readme_commands():
    for line in found_in("README.md", r"bin/oscdesign ([^\n]+)"):
        assert CliRunner().invoke(app, line).exit_code == 0, line


def run_commands(page):
    for line in found_in(page, r"\noscdesign ([^\n]+)"):
        assert CliRunner().invoke(app, line).exit_code == 0, line


@pytest.mark.parametrize("page", ["analysis", "recordings", "sweeps"])
def test_the_commands_of(page):
    run_commands(f"docs/{page}.md")


def test_the_plots_example():
    exec(found_in("docs/views.md", r"```python\n(.*?)```")[0], names := {})
    assert names["right"].get_title() == "My title" and names["left"].lines


def test_the_systems_page():
    exec("\n".join(found_in("docs/systems.md", r"```python\n(.*?)```")), names := {})
    assert [names[key] for key in ("period", "multiplier")] == pytest.approx(
        [6.6632869, 0.16], 1e-7
    )
    assert names["hopf"] == pytest.approx(2, abs=2e-3)
    assert names["cost"](names["better"]) < names["cost"](names["net"])


def test_the_published_models_example(capsys):
    runpy.run_path("examples/published_models.py", run_name="__main__")
    assert "Beer: period 29," in capsys.readouterr().out
    assert oscdesign.load("matsuoka.json").squash.name == "relu"


def test_the_shaping_example(capsys):
    runpy.run_path("examples/shaping.py")
    assert "At 10: period 9.25" in capsys.readouterr().out and Path("shaping.png").exists()


def test_the_robot_page():
    run_commands("docs/robot.md")
    exec(found_in("docs/robot.md", r"```python\n(.*?)```")[0], names := {})
    assert names["stepper"].gait == "walk"
    Path("firmware/use.c").write_text(found_in("docs/robot.md", r"```c\n(.*?)```")[0])
    if shutil.which("cc"):
        subprocess.run(["cc", "-Wall", "-Werror", "-c", "firmware/use.c"], check=True)


def test_the_batches_page():
    exec("\n".join(found_in("docs/batches.md", r"```python\n(.*?)```")), names := {})
    assert names["targets"].shape == (4096, 8) and abs(names["slopes"]).min() > 0.1


def test_the_limbs_page():
    run_commands("docs/limbs.md")
    exec("\n".join(found_in("docs/limbs.md", r"```python\n(.*?)```")), names := {})
    assert names["stepper"].gait == (0, 0.1, 0.5, 0.6) and names["result"].passed


def test_the_wearer_page():
    exec("\n".join(found_in("docs/wearer.md", r"```python\n(.*?)```")), names := {})
    assert names["assist"] and names["stepper"].phase == pytest.approx(0.4, abs=0.01)


def test_the_quadruped_goes_where_it_is_driven():
    example = runpy.run_path("examples/quadruped/walk.py")
    track = example["walk"]()
    asked = np.array([speeds for *_, speeds in example["PLAN"]])
    assert np.abs(example["speeds_reached"](track) - asked).max() < 0.25 < track[:, 1].min()


def test_the_swimmer_improves():
    example = runpy.run_path("examples/swimmer.py")
    assert (
        example["score"](example["tune"](generations=3)) > example["score"](example["FIRST"]) + 50
    )


def test_the_python_page():
    names = {}
    exec(found_in("docs/python.md", r"```python\n(.*?)```")[0], names)
    assert names["knee"].max() == pytest.approx(61, abs=1)


def test_the_typed_models_oscillate():
    for text in found_in("docs/model-file.md", r"```json\n(.*?)```"):
        Path("net.json").write_text(text)
        late = oscdesign.simulate(oscdesign.load("net.json")).outputs[-100:]
        assert late.min() < -0.2 and late.max() > 0.2


def test_the_disturbed_learning_example(capsys):
    runpy.run_path("examples/disturbed_learning.py")
    assert float(capsys.readouterr().out.split()[-1]) < 0.01
