"""The explorer, driven by Matplotlib's own events on a canvas with no window."""

import time
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from typer.testing import CliRunner

import oscdesign
from oscdesign.analysis.phase_plane import phase_plane
from oscdesign.analysis.region import Grid
from oscdesign.views.explorer.sliders import sliders_for
from oscdesign.views.explorer.window import Explorer
from oscdesign_cli.main import app

MODEL = Path(__file__).parents[1] / "examples/bistable.json"


def opened(net, output):
    figure = FigureCanvasAgg(Figure((12, 7))).figure
    return settled(Explorer(figure, net, Grid.of(net, 2), sliders_for(net, (0, 1), None), output))


def settled(explorer):
    while explorer.busy:
        explorer.poll()
        time.sleep(0.01)
    return explorer


def mouse(explorer, name, axes, place, **more):
    MouseEvent(name, explorer.canvas, *axes.transData.transform(place), **more)._process()


def kinds(explorer):
    return sorted(found.kind for found in explorer.shown.attractors)


def test_clicks_sliders_zoom_and_saving(tmp_path):
    explorer = opened(oscdesign.load(MODEL), tmp_path / "net.json")
    plane = explorer.scene.plane
    assert kinds(explorer) == ["cycle", "fixed point"] and len(explorer.shown.unstable) == 2
    mouse(explorer, "button_press_event", plane, (2, 1), button=1)
    mouse(explorer, "scroll_event", plane, (0, 0), step=2)
    width = np.ptp(explorer.shown.grid.x)
    states = settled(explorer).shown.runs[-1][1]
    assert (
        np.allclose(states[0], (2, 1), atol=0.02)
        and np.abs(explorer.net.velocity(states[-1])).max() < 1e-6
    )
    assert np.ptp(explorer.shown.grid.x) == pytest.approx(0.64 * width)

    KeyEvent("key_press_event", explorer.canvas, "s")._process()
    before = np.array(explorer.canvas.buffer_rgba())
    mouse(explorer, "button_press_event", explorer.sliders["w2,1"].ax, (3, 0.5), button=1)
    assert kinds(settled(explorer)) == ["fixed point"]
    assert np.mean(np.array(explorer.canvas.buffer_rgba()) != before) > 0.03
    KeyEvent("key_press_event", explorer.canvas, "s")._process()
    first, second = (oscdesign.load(tmp_path / name) for name in ("net.json", "net-2.json"))
    assert first.period == pytest.approx(10.057, abs=1e-3) and second.period is None
    assert second.W[1, 0] == pytest.approx(3, abs=0.02)
    explorer.close()


def test_saving_starts_on_a_cycle_that_owns_no_cell(tmp_path):
    explorer = opened(oscdesign.load(MODEL), tmp_path / "net.json")
    explorer.shown.labels[:] = -1
    assert oscdesign.load(explorer.save()).period == pytest.approx(10.057, abs=1e-3)
    explorer.close()


def test_an_empty_mapping_asks_for_no_sliders():
    assert sliders_for(oscdesign.load(MODEL), (0, 1), {}) == []


def test_a_draft_agrees_with_the_careful_scan():
    net = oscdesign.load(MODEL)
    both = [phase_plane(net, Grid.of(net, 48), [net.start], 10, draft) for draft in (True, False)]
    draft, careful = (np.array([*(a.kind for a in p.attractors), "", ""])[p.labels] for p in both)
    assert np.mean(draft == careful) > 0.99


def test_a_discrete_net(eights, tmp_path):
    explorer = opened(eights["map"], tmp_path / "net.json")
    assert "cycle" in kinds(explorer)
    explorer.sliders["gain"].set_val(0.5)
    assert kinds(settled(explorer)) == ["fixed point"]
    explorer.close()


def test_a_users_own_equations(tmp_path, capsys):
    def rule(x, p):
        return [p["mu"] * x[0] - x[1] - x[0] * (x @ x), p["mu"] * x[1] + x[0] - x[1] * (x @ x)]

    explorer = opened(oscdesign.Flow(rule, {"mu": 0.5}, [(-2, 2), (-2, 2)]), tmp_path / "net.json")
    assert kinds(explorer) == ["cycle"] and list(explorer.sliders) == ["mu"]
    explorer.sliders["mu"].set_val(-0.3)
    assert kinds(settled(explorer)) == ["fixed point"]
    KeyEvent("key_press_event", explorer.canvas, "s")._process()
    assert "Not saved" in capsys.readouterr().out
    explorer.close()


def test_with_no_display_it_points_to_the_other_commands():
    matplotlib.use("agg")  # what Matplotlib falls back to
    done = CliRunner().invoke(app, ["explore", str(MODEL)])
    assert done.exit_code == 2 and "basins" in done.stderr and "report" in done.stderr
