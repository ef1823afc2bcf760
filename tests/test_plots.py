from dataclasses import replace

import matplotlib
import numpy as np
import reference

from oscdesign import ContinuousNet, Squash, Target, fit
from oscdesign.training.judge import judge


def test_the_picture_shows_the_free_run_on_the_target(eight):
    settings = dict(matplotlib.rcParams)
    panels = {axes.get_title(): axes for axes in eight.plot().axes}
    assert set(panels) == {"x", "y", "Phase portrait", "Learning curve"}
    time, found = panels["y"].lines[1].get_data()
    assert abs(found - np.sin(2 * time)).max() < 0.05
    assert dict(matplotlib.rcParams) == settings


def test_names_stay_text(tmp_path):
    name = r"$\oops{$ <b>"
    fit(Target(reference.gait(1, channels=1), 1.0, (name,))).plot(tmp_path / "fit.svg")
    assert r"$\oops{$ &lt;b&gt;" in (tmp_path / "fit.svg").read_text()


def test_a_net_with_no_cycle_is_still_drawn(eight):
    for net in (ContinuousNet(np.eye(2)), ContinuousNet(-500 * np.eye(2), squash=Squash("linear"))):
        result = judge(replace(net, channels=("x", "y")), eight.target, "hand", eight.history)
        assert result.plot().get_suptitle().startswith("MISSED")
