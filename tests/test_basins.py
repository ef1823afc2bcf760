import json
from pathlib import Path

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, entropy
from test_attractors import BISTABLE, PUBLISHED
from typer.testing import CliRunner

from oscdesign import ContinuousNet, DiscreteNet, InputError, Layer, Squash, load, scan_basins
from oscdesign.analysis.basins import labeller, scanner, statistics
from oscdesign_cli.main import app


@pytest.mark.parametrize("name", ["published", "bistable2", "multistable8"])
def test_the_shared_nets_agree_with_their_reference(shared, name):
    wanted = np.load(shared / f"nets/{name}.labels.npz")["labels"]
    basins = scan_basins(load(shared / f"nets/{name}.json"), grid=256, bounds=(-3, 3))
    assert len(basins.attractors) == wanted.max() + 1
    assert reference.agreement(basins.labels.ravel(), wanted.ravel()) >= 0.999


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_random_nets_agree_with_fine_steps(seed):
    rng = np.random.default_rng(seed)
    W = rng.normal(size=(2, 2)) - 1.8 * np.eye(2)
    net = ContinuousNet(W, rng.uniform(0.5, 2, 2), 0.3 * rng.normal(size=2))
    basins, cells = scan_basins(net, 160), rng.choice(160**2, 2000)
    wanted = reference.basin_labels(net, basins.starts.states(cells).T, basins.attractors)
    assert np.mean(basins.labels.ravel()[cells] == wanted) >= 0.999


def test_labels_do_not_depend_on_earlier_calls_chunks_or_cores(monkeypatch):
    first = scan_basins(BISTABLE, 301, workers=1).labels
    scan_basins(PUBLISHED, 64)
    monkeypatch.setattr(scanner, "_CHUNK", 3000)
    monkeypatch.setattr(labeller, "_TILES", 2)
    assert np.array_equal(scan_basins(BISTABLE, 301, workers=5).labels, first)


@pytest.mark.parametrize("grid", [21, 201])
def test_a_start_on_an_unstable_point_is_undecided(grid):
    basins = scan_basins(PUBLISHED, grid, (-3, 3))
    assert [found.kind for found in basins.attractors] == ["cycle"]
    assert np.argwhere(basins.labels == -1).tolist() == [[grid // 2] * 2]
    assert basins.undecided == 1 / grid**2


def test_diverged_starts_have_their_own_label():
    # x1 grows unless it is 0, and those starts end on the saddle.
    basins = scan_basins(ContinuousNet([[-2, 0], [0, 1]], squash=Squash("linear")), 11, (-1, 1))
    assert basins.attractors == ()
    assert (basins.labels == np.where(np.arange(11) == 5, -1, -2)[:, None]).all()


def test_a_small_basin_inside_a_cycle_is_not_swallowed():
    # Just before a subcritical Hopf point, the stable point's basin is a speck.
    net = ContinuousNet([[-4, 4], [-2, 0]], tau=[1, 5], bias=[0, 1.08])
    basins = scan_basins(net, 400)
    assert [found.kind for found in basins.attractors] == ["cycle", "fixed point"]
    starts = basins.starts.states(np.arange(400**2)).T
    cells = np.argsort(np.linalg.norm(starts - basins.attractors[1].states, axis=1))[:400]
    wanted = reference.basin_labels(net, starts[cells], basins.attractors, dt=0.1)
    assert 0 < wanted.sum() == basins.counts[1] < 100
    assert np.array_equal(basins.labels.ravel()[cells], wanted)


def test_any_plane_with_the_other_states_set():
    # Three switches: a start's signs name its attractor.
    net = ContinuousNet(-2 * np.eye(3))
    basins = scan_basins(net, 10, [(-1, 2), (-3, 1)], plane=(2, 0), at=-0.5)
    ends = np.array([found.states[0] for found in basins.attractors])[basins.labels]
    x3, x1 = np.meshgrid(np.linspace(-1, 2, 10), np.linspace(-3, 1, 10), indexing="ij")
    decided = basins.labels >= 0
    assert np.array_equal(decided, x3 != 0)
    assert np.array_equal(np.sign(ends[decided]), np.sign(np.dstack([x1, 0 * x1 - 1, x3]))[decided])


def test_random_starts_of_a_map():
    net = DiscreteNet([Layer(None, 2 * np.eye(2), [0, 0])])
    basins = scan_basins(net, random=5000, bounds=(-1, 3))
    ends = np.array([found.states[0] for found in basins.attractors])[basins.labels]
    assert np.array_equal(np.sign(ends), np.sign(basins.starts.points))
    assert basins.shares == pytest.approx([9 / 16, 3 / 16, 3 / 16, 1 / 16], abs=0.02)
    assert 0 < basins.entropy[0] < 0.1 < basins.entropy[1]


def test_the_time_to_converge_of_a_plain_decay():
    basins = scan_basins(ContinuousNet(np.zeros((2, 2)), tau=3), 20, (1, 5))
    exact = 3 * np.log(np.hypot(*np.meshgrid(basins.starts.x, basins.starts.y)) / 0.02)
    assert (exact <= basins.times + 0.01).all()
    assert (basins.times <= exact + 2).all()
    assert basins.convergence[0, 0] == pytest.approx(np.median(exact), rel=0.1)


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_is_wilsons(total, share):
    wanted = binomtest(round(share * total), total).proportion_ci(method="wilson")
    assert statistics.interval(round(share * total), total) == pytest.approx(
        tuple(wanted), abs=1e-6
    )


@given(st.integers(0, 100))
def test_entropy_is_that_of_each_square(seed):
    labels = np.random.default_rng(seed).integers(-2, 2, (12, 12))
    squares = [labels[i : i + 5, j : j + 5] for i in (0, 5) for j in (0, 5)]
    wanted = [entropy(np.unique(square, return_counts=True)[1]) for square in squares]
    assert statistics.grid_entropies(labels) == pytest.approx(wanted)


def test_a_net_too_stiff_is_refused():
    with pytest.raises(InputError, match="limit of 100,000"):
        scan_basins(ContinuousNet(np.eye(2), tau=[1e-7, 1]))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BISTABLE.save("net.json")
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False)


def test_the_basins_command(run):
    report = json.loads(run("basins net.json --grid 64 --range -3:3 --times --plot --json").stdout)
    assert [found["kind"] for found in report["attractors"]] == ["fixed point", "cycle"]
    with np.load(report["output"]) as saved:
        assert np.array_equal(saved["labels"], scan_basins(BISTABLE, 64, (-3, 3)).labels)
        assert np.mean(saved["labels"] == 1) == report["attractors"][1]["share"]
        assert np.isfinite(saved["times"]).all()
    assert Path("net-basins.png").read_bytes().startswith(b"\x89PNG")
    assert "Wrote net-basins-2.npz" in run("basins net.json --random 100").stdout


def test_the_analyze_command(run):
    result = run(
        "analyze net.json --min-basin 30% --max-floquet 0.5 --prc prc.csv --plot a.svg --json"
    )
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"], report["cycle"]) == (0, True, 1)
    assert report["attractors"][1]["floquet"] == pytest.approx(0.2457, abs=1e-4)
    assert Path("prc.csv").read_text().startswith("phase,x1,x2\n0,")
    assert "x1 nullcline" in Path("a.svg").read_text()
    failed = run("analyze net.json --min-basin 0.9")
    assert failed.exit_code == 1 and "under 90%" in failed.stdout

    ContinuousNet(np.zeros((2, 2))).save("still.json")
    assert run("analyze still.json --max-floquet 0.9").exit_code == 1
    assert run("analyze still.json --prc none.csv").exit_code == 1
    assert not Path("none.csv").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("basins net.json --grid 100000", "from 2 to 10,000"),
        ("basins net.json --random 99999999999", "from 1 to 50,000,000"),
        ("basins net.json --random 10 --grid 8", "whole space"),
        ("basins net.json --range 3:-3", "low to high"),
        ("basins net.json --range 3", "low:high"),
        ("basins net.json --range 0:1,0:1,0:1", "2 of them"),
        ("basins net.json --range 0:1e30", "over the limit"),
        ("basins net.json --range 0:nan", "not finite"),
        ("basins net.json --plane 1,3", "states of the 2, as in --plane 1,2"),
        ("basins net.json --plane 1,1", "two different"),
        ("basins net.json --at 1,2,3", "list of 2"),
        ("basins net.json --at 5=1", "from 1 to 2"),
        ("basins net.json --at 1=2,3", "as in 3=0.5"),
        ("basins net.json -o net.json", "would replace"),
        ("analyze net.json --min-basin 90", "at most 1"),
        ("analyze net.json --plane 4,5", "states of the 2, as in --plane 1,2"),
        ("analyze net.json --target nothing.csv", "no such file"),
        ("analyze nothing.json", "no such file"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, line, message):
    result = run(line)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["net.json"]
