"""What a fit to a recording must meet, and what it says of it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from signals import signal
from typer.testing import CliRunner

import oscdesign
from oscdesign.training.judge import require_accuracy
from oscdesign_cli.main import app

TURN = 2 * np.pi


@pytest.fixture(scope="module")
def rows():
    """A clean joint, and a faint and intricate rhythm under much noise."""
    time = np.arange(0, 8, 0.004)
    faint = signal(1, 1, 8, 250, sizes=np.ones(12), noise=1.5).table[:, 1]
    return np.c_[np.sin(TURN * time), faint]


def test_the_standard_error_is_that_of_a_mean():
    found = oscdesign.inspect(signal(0, cycles=16, noise=0.2).table)
    assert found.standard_error == pytest.approx(0.2 / 4, rel=0.05)


def test_a_noisy_channel_costs_few_neurons_and_spares_the_others(rows):
    result = oscdesign.fit(rows, dt=0.004)
    assert result.passed and result.error > 0.01 and result.accuracy.errors[0] < 0.015
    strict = oscdesign.fit(rows, dt=0.004, tol=0.02)
    assert strict.error < 0.02 and strict.neurons > result.neurons


def test_a_miss_names_its_channels(rows):
    rows = np.c_[rows[:, 0], signal(1, 1, 8, 250, sizes=np.ones(12), noise=0.3).table[:, 1]]
    for tol in (None, 0.05):
        [miss] = oscdesign.fit(rows, dt=0.004, neurons=4, tol=tol).misses
        assert "'y2' at" in miss


def test_leaving_the_recorded_range_is_a_miss(rows):
    result = oscdesign.fit(rows[:, 0], dt=0.004)
    narrow = replace(result.target, recorded=np.array([[-0.8], [0.8]]))
    result = replace(result, target=narrow, accuracy=replace(result.accuracy, target=narrow))
    assert result.figures()["overshoot"]["size"] == pytest.approx(0.2, abs=0.02)
    assert "leaves its recorded range" in require_accuracy(result, None).misses[0]
    assert require_accuracy(result, 0.02).passed


def test_what_is_shown_and_saved(tmp_path):
    phase = np.arange(41) / 40
    table = np.c_[phase, 30 * np.sin(TURN * phase) + phase, np.cos(TURN * phase), 2 * phase]
    header = "t,hip,knee,forward\ns,deg,rad,m"
    np.savetxt(log := tmp_path / "log.csv", table, delimiter=",", header=header, comments="")
    words = ["fit", str(log), "-o", str(path := tmp_path / "net.json")]
    found = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    model = oscdesign.load(path)
    run = oscdesign.simulate(model, 1, 0.001)
    peaks = np.abs(run.outputs - model.target.at(run.t)).max(axis=0)
    worst = model.channels.index(found["peak_error"]["channel"])
    assert found["peak_error"]["size"] == pytest.approx(peaks[worst], rel=0.1)
    assert list(found["dropped"]) == ["forward"] and found["closing_gap"] > 0.01
    assert model.target.recorded[:, 1].tolist() == [-1, 1]

    oscdesign.report(model, page := tmp_path / "report.html")
    for text in (CliRunner().invoke(app, words).stdout, page.read_text(encoding="utf-8")):
        assert all(word in text.lower() for word in ("peak", "overshoot", "gap", "forward"))


def test_a_gait_keeps_its_legs_range():
    result = oscdesign.fit(signal(0, 1, noise=0.1).table, gait="trot")
    assert result.passed and np.ptp(result.target.recorded, axis=1).tolist() == [0, 0]


def test_a_channel_that_is_not_followed_is_named():
    time = np.arange(0, 12, 0.01)
    buzz = np.sin(45 * TURN * time) * np.exp(-3 * (time % 1))
    result = oscdesign.fit(np.c_[np.sin(TURN * time), buzz], dt=0.01, neurons=4)
    assert result.passed and "hardly follows 'y2'" in str(result)
