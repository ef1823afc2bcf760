import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from oscdesign import ContinuousNet, DiscreteNet, InputError, Layer, Squash, sweep, tolerance
from oscdesign.analysis.sweeps.cells import Cells
from oscdesign.analysis.sweeps.parameters import Variation
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import find_cycle
from oscdesign_cli.main import app


def changes(found):
    return [(event.kind, event.change) for event in found.events]


def test_the_published_net_starts_to_oscillate_at_its_hopf_point(published, tmp_path):
    replace(published, squash=Squash("alpha", 2.0)).save(model := tmp_path / "net.json")
    words = ["sweep", str(model), "--vary", "alpha=1:10:10", "-o", str(tmp_path / "s.csv")]
    said = json.loads(CliRunner().invoke(app, [*words, "--plot", "--json"]).stdout)
    assert [event["value"] for event in said["events"]] == pytest.approx([4 / 2.44] * 2, rel=1e-3)
    assert all("Hopf" in event["cause"] for event in said["events"])
    rows = {row["alpha"]: row for row in csv.DictReader((tmp_path / "s.csv").open())}
    assert (rows["1"]["kind"], rows["1"]["period"], rows["2"]["share"]) == ("fixed point", "", "1")
    assert [float(rows[k]["period"]) for k in ("2", "10")] == pytest.approx([6.29, 9.25], abs=0.005)
    assert rows["2"]["branch"] == rows["10"]["branch"] != rows["1"]["branch"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["net.json", "s.csv", "s.png"]


def test_tied_weights_turn_four_fixed_points_into_a_cycle():
    found = sweep(ContinuousNet(-2 * np.eye(2)), {"w1,2+-w2,1": [0.3, 0.5, 0.7]})
    assert sorted(changes(found)) == [("cycle", "appears")] + [("fixed point", "vanishes")] * 4
    assert all(0.54 < event.value < 0.55 for event in found.events)
    assert found.rows["share"][:4] == pytest.approx(0.25, abs=0.03)
    assert "4 fixed points vanish" in str(found)


def test_a_plane_agrees_with_scipy_and_with_the_hopf_line(published, tmp_path):
    found = sweep(published, {"w1,1": np.linspace(-2, 0, 9), "tau2": [0.7, 1, 1.6]})
    own, tau = found.values_at(np.arange(27)).T
    unstable = (-1 - own) + 0.13 / tau > 0  # the trace at the origin
    assert np.array_equal(np.isfinite(found.period).ravel(), unstable)
    for row in found.rows[found.rows["kind"] == "cycle"][[0, 7]]:
        period, states = reference.settled_cycle(found.net_at(row["cell"]), 6, [1, 0])
        assert row["period"] == pytest.approx(period, rel=1e-4)
        assert row["high"] == pytest.approx(states.max(axis=0), rel=2e-3)
    assert sorted(found.regimes[0]) == ["1 cycle", "1 fixed point"]
    assert len(found.plot(tmp_path / "plane.png").axes) == 3


@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_many_nets_at_once_agree_with_a_finder_for_each(seed):
    rng = np.random.default_rng(seed)
    net = ContinuousNet(rng.normal(-1.5, 0.6, 2) * np.eye(2), bias=rng.normal(0, 0.2, 2))
    cells = Cells(Variation.of(net, ["w1,2", "w2,1"]), 32, None, 1)
    values = rng.uniform(0, 2, (4, 2)) * [1, -1]
    quick = cells((0, values))
    for k, value in enumerate(values):
        both = quick[quick["cell"] == k], cells.alone(cells.variation.at(value), k)
        ours, theirs = (np.sort(r[r["share"] > 0], order=["kind", "centre"]) for r in both)
        assert sorted(ours["share"]) == pytest.approx(sorted(theirs["share"]), abs=0.04)
        for name in ("period", "floquet"):
            assert np.allclose(np.sort(ours[name]), np.sort(theirs[name]), 1e-3, 1e-3, True)


def test_a_map_starts_to_turn_where_its_eigenvalues_leave_the_circle():
    net = DiscreteNet([Layer(None, 1.1 * np.array([[0.8, -0.6], [0.6, 0.8]]), [0, 0])], period=10)
    found = sweep(net, {"gain": [0.85, 0.95]}, starts=16)
    assert sorted(changes(found)) == [("cycle", "appears"), ("fixed point", "vanishes")]
    assert [event.value for event in found.events] == pytest.approx([1 / 1.1] * 2, rel=5e-3)


def test_each_name_sets_its_own_numbers(published, eights):
    net = Variation.of(published, ["tau+bias2", "input1+-w1,2"]).at(np.array([2.0, 0.5]))
    assert (net.tau.tolist(), net.bias.tolist(), net.W[0, 1]) == ([2, 2], [1, 2], -0.5)
    steps = Variation.of(eights["map"], ["w3,1", "r1,2@2"]).at(np.array([7.0, 9.0]))
    assert (steps.layers[0].W[2, 0], steps.layers[1].R[0, 1]) == (7, 9)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"speed": [1]}, "no parameter"),
        ({"w1,3": [1]}, "from 1 to 2 and from 1 to 2"),
        ({"alpha": [1]}, "only the alpha squash"),
        ({"tau1": [0, 1]}, "above 0"),
        ({"tau": [1], "tau1": [1]}, "already varied"),
        ({"gain": np.arange(20_000)}, "from 1 to 10,000"),
        ({"gain": [np.nan]}, "not finite"),
        ({}, "one parameter or two"),
    ],
)
def test_bad_sweeps(published, vary, message):
    with pytest.raises(InputError, match=message):
        sweep(published, vary)


def test_tolerance_matches_the_spread_that_theory_gives(published):
    found = tolerance(published, [0.002, 0.5], [16, 2], nets=30)
    small, large, fine, coarse = found.trials
    changed = [replace(published, W=published.W * (1 + 0.002 * e.reshape(2, 2))) for e in np.eye(4)]
    slopes = [find_cycle(Rollout(n)).period - found.period for n in changed]
    assert small.kept.all() and small.periods.std() == pytest.approx(np.linalg.norm(slopes), 0.35)
    assert large.kept.mean() < 0.3 and np.isnan(large.periods).any()
    assert fine.errors[0] < 1e-3 and not coarse.kept[0]
    assert "0.2% noise" in str(found) and found.figures()["trials"][3]["kept"] == 0
