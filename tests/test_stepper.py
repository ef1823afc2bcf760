import pickle
import subprocess
import sys
from copy import copy, deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from oscdesign import ContinuousNet, InputError, Readout, Squash, Stepper
from oscdesign.orbits.rollout import Rollout

DT = 0.002


def play(stepper, steps, **controls):
    return np.array([stepper.step(**controls) for _ in range(steps)])


def solved(net, times, x=None, input=0.0):
    start = net.x0 if x is None else x
    found = solve_ivp(
        lambda t, x: net.velocity(x) + input,
        (0, times[-1]),
        start,
        t_eval=times,
        rtol=1e-9,
        atol=1e-11,
    )
    return net.outputs(found.y.T)


def apart(a, b):
    """Between phases."""
    return np.abs((a - b + 0.5) % 1 - 0.5)


@pytest.mark.parametrize(("dt", "speed"), [(DT, 1), (DT, 0.37), (0.04, 1), (0.04, 2.5)])
def test_a_flow_follows_scipy_at_any_loop_rate_and_speed(gaits, dt, speed):
    net, steps = gaits["walk"], round(3 / dt / speed)
    wanted = solved(net, speed * dt * np.arange(1, steps + 1))
    found = play(net.stepper(dt), steps, speed=speed)
    assert np.abs((found - wanted) / wanted.std(0)).max() < 3e-3


def test_a_map_gives_its_own_steps_and_a_smooth_curve_between(eights):
    net = eights["map"]
    wanted = net.outputs(Rollout(net).run(net.x0, net.dt, 300))
    assert np.allclose(play(net.stepper(net.dt), 300), wanted, atol=1e-9)
    slow = play(net.stepper(net.dt), 1200, speed=0.25)
    assert np.allclose(slow[3::4], wanted, atol=1e-9)
    assert (
        np.abs(np.diff(slow, 2, axis=0)).max() < 2 * np.abs(np.diff(wanted, 2, axis=0)).max() / 16
    )


@pytest.mark.parametrize("family", ["flow", "map"])
def test_the_phase_is_the_targets(eights, family):
    stepper = eights[family].stepper(0.05)
    phases = np.array([(stepper.step(), stepper.phase)[1] for _ in range(300)])
    assert apart(phases, 0.05 * np.arange(1, 301) / eights[family].period).max() < 2e-3


def test_amplitude_scales_about_the_mean_or_a_given_rest(eights):
    net = replace(eights["flow"], readout=replace(eights["flow"].readout, offset=[3, -2]))
    full = play(net.stepper(net.period / 200), 200)
    sized = play(net.stepper(net.period / 200, rest={"y": 1}), 200, amplitude=[-0.5, 2])
    rest = [full[:, 0].mean(), 1]
    assert np.allclose(sized - rest, (full - rest) * [-0.5, 2], atol=1e-4)


def test_ticks_of_any_length_keep_the_clock(gaits):
    net, ticks = gaits["walk"], np.random.default_rng(0).uniform(0.0005, 0.01, 600)
    stepper = net.stepper(DT)
    found = np.array([stepper.step(dt=tick) for tick in ticks])
    assert np.abs((found - solved(net, ticks.cumsum())) / found.std(0)).max() < 3e-3
    before = stepper.phase
    for tick in (0, -1, np.nan, 1e9):  # the last is held to half a period
        stepper.step(dt=tick)
    assert apart(stepper.phase, before + 0.5 + DT / net.period) < 1e-3


@pytest.mark.parametrize("twin", [copy, deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
@pytest.mark.parametrize("family", ["flow", "map"])
def test_a_copy_goes_on_by_itself(eights, family, twin):
    stepper, clean = (eights[family].stepper(0.05) for _ in range(2))
    for each in (stepper, clean):
        play(each, 30, speed=1.3)
    other, wanted = twin(stepper), play(clean, 100)
    stepper.step(amplitude=0.1)[:] = np.nan
    found = [(other.step(), stepper.step())[0] for _ in range(100)]
    assert np.array_equal(found, wanted) and np.isfinite(stepper.outputs).all()


COMMANDS = st.one_of(
    st.tuples(st.just("step"), st.floats(0, 2), st.floats(0, 1.5)),
    st.tuples(st.just("switch"), st.sampled_from(["trot", "walk"]), st.floats(0.5, 2)),
    st.tuples(st.just("stop"), st.floats(0.3, 1), st.floats(-1, 1)),
    st.tuples(st.just("start"), st.floats(0.3, 1)),
    st.tuples(st.just("lock"), st.floats(0, 1)),
)


@settings(max_examples=15)
@given(st.lists(st.tuples(COMMANDS, st.integers(1, 300)), min_size=3, max_size=8))
def test_no_command_makes_a_jump_and_rates_are_the_slopes(gaits, script):
    stepper = Stepper(gaits, dt := 0.0005)
    outputs, rates = [stepper.step()], [stepper.rates]
    for (name, *arguments), steps in script:
        getattr(stepper, name)(*arguments)
        for k in range(steps):
            outputs.append(stepper.step() if k or name != "step" else stepper.outputs)
            rates.append(stepper.rates)
    # Any jump would be a step that the rates on either side of it do not account for.
    slopes, (low, high) = np.diff(outputs, axis=0) / dt, np.sort([rates[:-1], rates[1:]], axis=0)
    unexplained, fastest = float(np.maximum(low - slopes, slopes - high).max()), float(high.max())
    assert unexplained < 0.5 and fastest < 200


def test_it_fades_in_from_a_pose_and_back(gaits):
    net, pose = gaits["trot"], np.linspace(-1, 1, 8)
    stepper = net.stepper(DT, pose=pose, fade=0.4)
    assert np.array_equal(stepper.outputs, pose)
    faded, plain = play(stepper, 300), play(net.stepper(DT), 300)
    assert np.abs(faded[0] - pose).max() < 1e-3 and np.allclose(faded[200:], plain[200:])
    stepper.stop()
    assert np.array_equal(play(stepper, 260)[-1], pose) and not stepper.rates.any()


@pytest.mark.parametrize("wait", [1, 77, 190])
def test_a_switch_keeps_the_phase_and_takes_its_cycles(gaits, wait):
    stepper = Stepper(gaits, DT)
    play(stepper, wait)
    phases = [stepper.phase]
    stepper.switch("walk", cycles=3)
    assert apart(stepper.phase, phases[0]) < 1e-3
    while np.unwrap(phases, period=1)[-1] < phases[0] + 3.01:
        phases.append((stepper.step(), stepper.phase)[1])
    net = gaits["walk"]
    wanted = solved(net, stepper.phase * net.period + DT * np.arange(1, 401))
    assert np.abs(play(stepper, 400) - wanted).max() < 0.01 and stepper.gait == "walk"
    assert np.diff(np.unwrap(phases, period=1)).min() > 0.9 * DT / 0.8


def test_input_and_alpha_change_the_dynamics(published):
    net = replace(published, squash=Squash("alpha", 2.0))
    stepper = net.stepper(0.01)
    for alpha, period in ((2, 6.29), (10, 9.25)):
        x = play(stepper, 8000, alpha=alpha)[3000:, 0]
        rises = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
        assert 0.01 * np.diff(rises).mean() == pytest.approx(period, rel=2e-3)
    rest = play(net.stepper(0.05), 2000, input=[3, 0])[-1]
    assert np.allclose(rest, solved(net, [0, 100], [1, 0], np.array([3, 0]))[-1], atol=1e-6)


@pytest.mark.parametrize("family", ["flow", "map"])
def test_nothing_from_a_sensor_spoils_the_outputs_or_passes_the_limits(eights, family):
    net = eights[family]
    stepper, clean = (net.stepper(0.05, limits={"x": (-0.5, 0.7)}) for _ in range(2))
    for bad in (np.nan, np.inf, -np.inf) * 20:
        stepper.lock(bad)
        stepper.kick(bad)
        stepper.contacts([bad * 0], [0])
        drive = {"input": bad} if family == "flow" else {}
        assert np.array_equal(stepper.step(bad, bad, alpha=bad, **drive), clean.step())
    stepper.kick(1e25)
    stepper.stop(3, [np.nan, 9])
    wild = play(stepper, 200, speed=1e9, amplitude=1e9)
    assert np.isfinite(wild).all() and wild[:, 0].min() >= -0.5 and wild[:, 0].max() <= 0.7


def test_a_kick_dies_away(gaits):
    stepper = gaits["trot"].stepper(DT)
    stepper.kick(0.5)
    off = np.abs(
        [stepper.step() - gaits["trot"].target.at(np.array(stepper.phase)) for _ in range(1500)]
    )
    assert off[:100].max() > 0.15 > off[-250:].max()


def test_an_edited_model_starts_on_its_new_cycle(eights):
    net = replace(eights["flow"], tau=eights["flow"].tau * 1.5)
    outputs = play(net.stepper(1.5 * eights["flow"].period / 100), 101)
    assert np.allclose(outputs[0], outputs[100], atol=1e-3)


def test_bad_set_ups(gaits, eights):
    for make, message in [
        (lambda: ContinuousNet(np.eye(2)).stepper(0.01), "ends on a fixed point"),
        (lambda: gaits["trot"].stepper(2), "check its unit"),
        (lambda: Stepper([gaits["trot"], eights["flow"]], DT), "same channels"),
        (lambda: gaits["trot"].stepper(DT, limits={"hip": (0, 1)}), "names 'hip'"),
        (lambda: gaits["trot"].stepper(DT, limits=(1, 0)), "low above high"),
        (lambda: eights["flow"].stepper(DT, limits=[(-1, 0.5), (0, 1)]), "could be"),
        (lambda: gaits["trot"].stepper(DT, max_rate=0), "above 0"),
        (lambda: gaits["trot"].stepper(DT).step(amplitude=[1, 2]), "one value or 8"),
        (lambda: gaits["trot"].stepper(DT).stop(envs=[1]), "picks from a `batch`"),
        (lambda: eights["flow"].stepper(DT).stance, "named gait"),
        (lambda: gaits["trot"].stepper(DT).switch("run"), "no gait 'run'"),
        (lambda: gaits["trot"].stepper(DT).step(alpha=2), "alpha squash"),
        (lambda: eights["map"].stepper(DT).step(input=1), "no external input"),
        (lambda: eights["flow"].stepper(DT).contacts([1, 0]), "touchdowns"),
    ]:
        with pytest.raises(InputError, match=message):
            make()


def test_mistakes_of_units_are_refused(gaits):
    net = gaits["trot"]
    in_ms = replace(net, tau=1000 * net.tau, period=None)
    in_degrees = replace(net, readout=Readout(40 * net.readout.matrix, 40 * net.readout.offset))
    labelled = [replace(net, notes={"units": {"LF_swing": unit}}) for unit in ("deg", "radians")]
    for make, message in [
        (lambda: in_ms.stepper(0.002), "`dt=2`.*`period=0.5`"),
        (lambda: in_ms.stepper(0.02), "milliseconds"),
        (lambda: in_degrees.stepper(DT, limits=(-3.14, 3.14)), "degrees in place of radians"),
        (lambda: in_degrees.stepper(DT, max_rate=20), "own units"),
        (lambda: Stepper(labelled, DT), "degrees in one gait"),
    ]:
        with pytest.raises(InputError, match=message):
            make()
    assert in_ms.stepper(2).step() == pytest.approx(net.stepper(0.002).step(), abs=1e-3)
    assert in_degrees.stepper(DT, limits={"LF_swing": (1, 1)}).step()[0] == 1


def test_it_needs_only_numpy(eights, tmp_path):
    for name, net in eights.items():
        net.save(tmp_path / name)
    code = (
        "import sys, oscdesign\n"
        "oscdesign.Stepper([oscdesign.load('flow'), oscdesign.load('map')], 0.01).step()\n"
        "assert not {'jax', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
