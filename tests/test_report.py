import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from typer.testing import CliRunner

import oscdesign
from oscdesign import ContinuousNet, InputError
from oscdesign.views.report.origin import command
from oscdesign_cli.main import app

NAMES = "</h1><script>alert(1)</script>", r"$\frac{ $cost$ &amp;"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_a_full_report_is_self_contained_and_keeps_names_as_text(eight, tmp_path):
    net, settings = eight.model, dict(matplotlib.rcParams)
    notes = {**net.notes, "units": {NAMES[0]: "$^{"}, "time_unit": "<b>$_{$"}
    target = replace(net.target, channels=NAMES)
    replace(net, channels=NAMES, target=target, notes=notes).save(model := tmp_path / "net.json")
    words = ["report", str(model), "--title", NAMES[0], "-o", str(tmp_path / "r.html"), "--json"]
    said = json.loads(CliRunner().invoke(app, words).stdout)
    page = Page(tmp_path / "r.html")
    assert said["verdict"].startswith("This network is a stable oscillator")
    assert said["verdict"] in page.text and NAMES[0] in page.text and "6.283 <b>" in page.text
    assert not {"script", "b"} & set(page.tags) and all(x.startswith("data:") for x in page.links)
    assert page.tags.count("img") == 8 and "oscdesign fit eight" in page.text
    assert re.search(
        "Target.*portrait.*kick.*Floquet.*response.*Basins.*Weights.*Learning", page.text, re.S
    )
    assert dict(matplotlib.rcParams) == settings


def test_the_verdict_on_a_net_that_rests(tmp_path):
    verdict = oscdesign.report(ContinuousNet(np.eye(2)), tmp_path / "r.html")
    assert verdict == "This network does not oscillate steadily. Its runs come to rest."


def test_a_damaged_history_is_named(eight, tmp_path):
    with pytest.raises(InputError, match='"history" is damaged'):
        oscdesign.report(replace(eight.model, notes={"history": {"time": [1]}}), tmp_path / "r")


def test_the_command_makes_the_same_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    angle = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    np.savetxt("my leg.csv", np.c_[np.sin(2 * angle), np.sin(angle), np.cos(angle)])
    options = {"dt": 0.1, "columns": [1, 2], "gait": [0, 0.25], "tol": 0.05, "seed": 3}
    net = oscdesign.fit("my leg.csv", **options).model
    assert CliRunner().invoke(app, command(net).removeprefix("oscdesign ") + " -o b").exit_code == 0
    assert np.array_equal(oscdesign.load("b").W, net.W)
