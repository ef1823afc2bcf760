"""What a model says of itself is measured before it is used."""

from dataclasses import replace

import numpy as np
import pytest
import reference

import oscdesign
from oscdesign import ContinuousNet, InputError, simulate


@pytest.fixture(params=[2, 3, 1.01, 0.5])
def faster(request, eights):
    """Its stored period is that from before τ was changed."""
    return replace(eights["flow"], tau=eights["flow"].tau / request.param), request.param


def played_period(run):
    y = run.states[len(run.t) // 2 :, 0]
    y, t = y - y.mean(), run.t[len(run.t) // 2 :]
    k = np.flatnonzero((y[:-1] < 0) & (y[1:] >= 0))
    return np.diff(t[k] + (t[1] - t[0]) * y[k] / (y[k] - y[k + 1])).mean()


def test_simulate_plays_the_period_that_was_asked(faster):
    net, factor = faster
    assert played_period(simulate(net, 10, 0.002, period=1)) == pytest.approx(1, rel=1e-4)
    assert simulate(net).t[-1] == pytest.approx(10 * net.period / factor, rel=1e-4)


def test_the_stepper_keeps_its_phase(faster):
    net, factor = faster
    stepper = net.stepper(net.period / factor / 100)
    for _ in range(130):
        stepper.step()
    assert stepper.phase == pytest.approx(0.3, abs=0.002)


def test_tolerance_and_the_report_measure_the_period(eights, tmp_path):
    net = replace(eights["flow"], tau=eights["flow"].tau / 2)
    assert oscdesign.tolerance(net, 1e-5, nets=4).trials[0].kept.all()
    verdict = oscdesign.report(net, tmp_path / "r.html")
    assert (
        "no longer matches its fit (its file claims a period of 6.283, but it has 3.142" in verdict
    )
    assert "It has been changed since" in (tmp_path / "r.html").read_text()


def test_a_map_with_another_step_has_another_period(eights):
    net = replace(eights["map"], dt=eights["map"].dt / 2)
    assert simulate(net, cycles=4).t[-1] == pytest.approx(2 * net.period, rel=3e-3)


@pytest.mark.parametrize("gain", [0.9995, 0.99999])
def test_a_slow_spiral_gets_no_stepper(gain):
    net = ContinuousNet([[-gain, 1], [-1, -gain]], x0=[0.01, 0], period=2 * np.pi)
    with pytest.raises(InputError, match="no rhythm"):
        net.stepper(0.01)


def test_the_period_is_that_under_the_input(published):
    run = simulate(published, 12, 0.002, period=1, input=[0.5, 0])
    assert played_period(run) == pytest.approx(1, rel=2e-4)
    with pytest.raises(InputError, match="no rhythm"):
        simulate(published, period=1, input=[5, 0])
    assert simulate(published, cycles=2, input=[5, 0]).t[-1] == pytest.approx(12.578, abs=0.07)


def test_phase_0_stays_by_x0_when_the_weights_move(eights):
    net = replace(eights["flow"], W=1.02 * eights["flow"].W)
    _, states = reference.settled_cycle(net, net.period)
    nearest = states[np.linalg.norm(states - net.x0, axis=1).argmin()]
    assert net.stepper(0.01).outputs == pytest.approx(net.outputs(nearest), abs=0.1)


def test_a_path_or_a_result_stands_for_a_model(eight, tmp_path):
    eight.model.save(path := tmp_path / "eight.json")
    for model in (eight, path, str(path)):
        assert oscdesign.performance(model, eight.target) == eight.performance
        assert (
            oscdesign.Stepper(model, 0.01).channels == simulate(model, 1, 1).channels == ("x", "y")
        )
    with pytest.raises(InputError, match="its file or a fit's result"):
        oscdesign.analyze(np.eye(2))


def test_the_report_sees_an_x0_that_has_moved_along_the_cycle(eight, tmp_path):
    later = simulate(eight, cycles=0.5).states[-1]
    verdict = oscdesign.report(replace(eight.model, x0=later), tmp_path / "r.html")
    assert "its x0 is not at its target's phase 0" in verdict
