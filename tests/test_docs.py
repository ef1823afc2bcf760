"""What the docs show must run."""

import re
import runpy
import shutil
from pathlib import Path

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


def test_the_analysis_commands():
    for line in found_in("docs/analysis.md", r"\noscdesign ([^\n]+)"):
        assert CliRunner().invoke(app, line).exit_code == 0, line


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
