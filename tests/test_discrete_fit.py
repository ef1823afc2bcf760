import json
from dataclasses import replace

import discrete_reference
import numpy as np
import pytest
import reference

from oscdesign import SolveError, Target, fit, simulate
from oscdesign.targets.shapes import SHAPES
from oscdesign.training.rtrl import restarts
from oscdesign.training.rtrl.candidate import Candidate
from oscdesign.training.rtrl.log import Log
from oscdesign.training.rtrl.options import TRAINERS, rtrl_options
from oscdesign.training.rtrl.polish import FreeRuns


@pytest.fixture(scope="module")
def eight():
    return fit("eight", net="4R", seed=1)


def plain_loop(model, steps):
    wiring, w = model.architecture, np.concatenate([m.ravel() for m in model.matrices])
    x, outputs = model.x0, []
    for _ in range(steps):
        x, y = discrete_reference.step(wiring.layers, wiring.delays, w, x)
        outputs.append(model.readout.matrix @ y + model.readout.offset)
    return np.array(outputs)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_each_trainer_learns_the_circle_in_a_single_run(trainer):
    result = fit("circle", net="2R", trainer=trainer, plain=True)
    assert result.passed and result.p_ss >= 99
    assert result.period == pytest.approx(2 * np.pi, rel=0.01)


def test_a_mixed_net_learns_the_circle():
    result = fit("circle", net="3x2Rx2(2)")
    assert result.passed and result.p_ss >= 99
    assert result.period == pytest.approx(2 * np.pi, rel=0.01)
    assert (result.neurons, result.forced) == (7, (5, 6))


def test_the_figure_eight_by_a_plain_loop_from_its_phase_0(eight):
    assert eight.passed and eight.p_ss >= 99
    t = eight.model.dt * np.arange(1, 101) * 2 * np.pi / eight.period
    miss = plain_loop(eight.model, 100) - np.c_[np.cos(t), np.sin(2 * t)]
    assert np.sqrt(2 * np.mean(miss**2)) == pytest.approx(eight.error, abs=0.002)
    assert eight.period == pytest.approx(2 * np.pi, rel=1e-3)

    # The same seed gives the same net, however many threads train it.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restarts.os, "cpu_count", lambda: 1)
        again = fit("eight", net="4R", seed=1)
    assert np.array_equal(again.model.matrices[0], eight.model.matrices[0])

    panels = {axes.get_title(): axes for axes in eight.plot().axes}
    time, found = panels["y"].lines[1].get_data()
    assert abs(found - np.sin(2 * time)).max() < 0.05
    assert panels["P_ss of the free run"].lines[1].get_xdata() == eight.history.kept


def test_a_target_keeps_its_units_period_and_constant_channel():
    samples = SHAPES["eight"].samples * [30, 0.01] + [5, -2]
    target = Target(np.insert(samples, 1, 7.0, axis=1), 0.4, ("hip", "still", "knee"))
    result = fit(target, net="4R", seed=1)
    assert result.passed and result.model.dt == 0.004
    outputs = simulate(result.model, 0.4, 0.4 / 128).outputs[:128]
    assert (abs(outputs - target.samples).max(axis=0) <= [1.5, 0, 5e-4]).all()


def test_a_real_gait_by_the_referee(shared, referee, tmp_path):
    cycle = shared / "data/cycles/fda_gait.csv"
    result = fit(cycle, net="6R")
    result.model.save(tmp_path / "gait.json")
    judged = referee.judge_files(tmp_path / "gait.json", cycle)
    assert judged["error"] < 0.05
    assert judged["error"] == pytest.approx(result.error, abs=5e-4)
    assert judged["period_error"] == pytest.approx(
        abs(result.period / result.target.period - 1), abs=2e-5
    )
    assert json.loads((tmp_path / "gait.json").read_text())["made"]["options"]["net"] == "6R"


def test_the_polish_descends_its_cost():
    plan = rtrl_options(SHAPES["circle"], net="2R")
    w = 1.02 * np.array([1, -0.066, 0.001, 0.064, 0.998, 0])
    net = Candidate(w, np.array([0.2, 0]), np.array([5.0, 6.0]), np.array([0.1, 0]))
    point = FreeRuns(plan, net, np.array([[0.28, 0], [0, 0.2]]), period_weight=10)
    slope = reference.numeric_jacobian(
        lambda p: np.array([point.moved_to(p).cost]), point.parameters
    )
    np.testing.assert_allclose(2 * point.normal_equations()[1], slope[0], rtol=0.002, atol=1e-4)


def test_a_net_too_small_is_a_miss():
    result = fit("eight", net="2R", plain=True, cycles=20)
    assert not result.passed and result.p_ss < 80
    assert result.history.time[-1] == 20


@pytest.mark.parametrize("plain", [True, False])
def test_training_that_diverges_is_an_error(plain):
    with pytest.raises(SolveError, match="diverged.*lower `rate`"):
        fit("circle", net="2RL", trainer="gd", rate=50, plain=plain)


def test_the_log_does_not_grow_with_the_cycles():
    log, run = Log(), restarts.Checkpoint(0, None, 0.1, np.ones(2))
    for cycles in range(1, 20_001):
        log.add([replace(run, cycles=cycles)])
    time = log.history(0).time
    assert len(time) <= 1000 and (time[0], time[-1]) == (1, 20_000)
    assert np.diff(time).max() <= 64
