"""Limb networks and designed senses, held to SciPy, and their C to Python."""

import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import reference
from conftest import DATA
from scipy.integrate import solve_ivp
from test_stepper import apart, play
from typer.testing import CliRunner

import oscdesign
from oscdesign import InputError, Target
from oscdesign.targets.gaits import GAITS
from oscdesign_cli.main import app

PHASES = np.arange(200) / 200


@pytest.fixture(scope="module")
def trot():
    return oscdesign.fit("trot", limbs=True, period=0.5, duty=0.6)


def solved(net, start, times, drive=lambda t: 0):
    def velocity(t, x):
        return (net.bias + drive(t) - x - net.W @ np.tanh(x)) / net.tau

    return solve_ivp(velocity, (0, times[-1]), start, t_eval=times, rtol=1e-9, atol=1e-11).y.T


def shape_error(outputs, target, phases):
    """At the best shift, by brute force."""
    shifted = (target.at(phases + shift) for shift in np.arange(2000) / 2000)
    return min(np.sqrt(np.mean(((outputs - y) / target.deviation) ** 2)) for y in shifted)


def test_a_recorded_leg_with_uneven_delays_locks_from_a_random_start():
    leg = Target(reference.gait(0, 2), 1.0, ("hip", "knee"))
    fit = oscdesign.fit(leg, gait=[0, 0.37, 0.8], limbs=True)
    assert fit.passed and fit.reach == 1 and fit.cycles_to_lock < 5 and fit.p_ss > 99
    net, rng = fit.model, np.random.default_rng(0)
    late = net.outputs(solved(net, rng.normal(size=net.size), 8 + np.r_[PHASES, 1 + PHASES]))
    assert shape_error(late, fit.target, np.r_[PHASES, PHASES]) < 0.02


def test_sixteen_segments_need_no_jax():
    code = (
        "import sys, oscdesign\n"
        "fit = oscdesign.fit('swim', segments=16, limbs=True)\n"
        "fit.model.stepper(0.01).switch([k / 32 for k in range(16)])\n"
        "assert fit.passed and fit.cycles_to_lock < 5 and 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_change_of_gait_keeps_the_stride(make, trot):
    stepper = make(trot.model, 0.005)
    for first, second in permutations(["walk", "trot", "pace", "bound"], 2):
        stepper.switch(first)
        play(stepper, 337)
        stepper.switch(second)
        swings = play(stepper, 450)[:, ::2]
        assert min(np.ptp(swings[k : k + 100], axis=0).min() for k in range(0, 350, 5)) > 1.7
        assert apart(stepper.phase - stepper.limb_phases, GAITS[second].offsets).max() < 0.005


def test_after_a_slide_it_is_the_gait_with_those_delays(make, trot):
    stepper, delays = make(trot.model, 0.0025), [0, 0.13, 0.5, 0.71]
    stepper.switch(delays)
    play(stepper, 1200)
    wanted = oscdesign.targets.gaits.Gait.of(delays).target(duty=0.6)
    assert shape_error(play(stepper, 200), wanted, PHASES) < 0.025
    flags = np.array([(stepper.step(), stepper.stance)[1] for _ in range(200)])
    lift = wanted.at(stepper.phase + PHASES + 1 / 200)[:, 1::2]
    assert np.mean(flags == (lift < 2e-4)) > 0.98


def test_the_gait_is_named(trot):
    stepper = trot.model.stepper(0.01)
    names = [stepper.gait]
    for gait in ("pace", [0, 0.1, 0.2, 0.3], 0):
        stepper.switch(gait)
        names.append(stepper.gait)
    assert names == ["trot", "pace", (0, 0.1, 0.2, 0.3), "trot"]


def test_load_acts_as_the_file_says(make, trot):
    net, load = trot.model, np.array([0.3, 0, 0.1, 0.2])
    drive = np.array(net.notes["senses"]["load"]["weights"]) @ load
    wanted = net.outputs(solved(net, net.x0, 0.002 * np.arange(1, 501), lambda t: drive))
    stepper = make(net, headroom=100)
    found = [stepper.step(load=load if k % 2 == 0 else np.nan) for k in range(500)]
    assert np.abs(found - wanted)[250:].max() < 0.03  # it begins one of the net's steps late


def test_a_loaded_leg_waits_and_keeps_its_foot_on_the_ground(trot):
    stepper = trot.model.stepper(0.002)
    outputs = np.array([stepper.step(load=0.45 * stepper.stance) for _ in range(1500)])
    assert outputs[:, 1::2].min() > -0.1 and 2.2 < np.ptp(outputs[:, 0]) < 3.2
    stepper.reset(phase=0.45)
    play(stepper, 40, load=[1, 0, 0, 0])
    assert 0.03 < stepper.limb_phases[3] - stepper.limb_phases[0] < 0.16


def test_a_batch_slides_and_feels_as_single_steppers_do(trot):
    many, each = trot.model.stepper(0.02, batch=2), [trot.model.stepper(0.02) for _ in range(2)]
    many.switch(["walk", "bound"])
    for stepper, gait in zip(each, ("walk", "bound"), strict=True):
        stepper.switch(gait)
    for load in np.random.default_rng(0).uniform(0, 0.3, (100, 2, 4)):
        wanted = [stepper.step(load=one) for stepper, one in zip(each, load, strict=True)]
        assert np.allclose(many.step(load=load), wanted, atol=2e-3)
    assert many.gait == ["walk", "bound"]


@pytest.mark.parametrize("name", ["published", "limbs"])
def test_a_sense_moves_the_phase_as_it_says(published, trot, name):
    """By small pulses in SciPy, and the shift that is left when the net has settled."""
    result = oscdesign.design_sense(
        published if name == "published" else trot, "touch", oscdesign.towards(0.3, 0.5)
    )
    wanted = -0.5 * np.sin(2 * np.pi * (np.arange(256) / 256 - 0.3))
    assert result.passed and np.allclose(result.wanted, wanted)
    net, found = result.model, []
    weights = np.array(net.notes["senses"]["touch"]["weights"])
    period = oscdesign.simulate(net, cycles=1).t[-1]
    lap = oscdesign.analyze(net).cycle.at_phases(256) if net.x0 is None else None
    lap = solved(net, net.x0, period * np.arange(256) / 256) if lap is None else lap
    for start in lap[::32]:
        change = 1e-4 * weights[:, 0] / net.tau
        ahead, behind = (solved(net, start + each, [8 * period])[0] for each in (change, -change))
        heading = net.velocity(ahead)
        # All the limbs come to share what one has gained.
        found.append(weights.shape[1] * (ahead - behind) @ heading / (heading @ heading) / 2e-4)
    assert np.allclose(found, result.found[::32], atol=0.005)
    assert np.linalg.norm(found - wanted[::32]) / np.linalg.norm(wanted[::32]) == pytest.approx(
        result.error, abs=0.05
    )


@pytest.mark.parametrize("limbs", [False, True])
def test_no_input_throws_a_recorded_joint_far_out_of_range(limbs):
    leg = Target(reference.gait(0, 2), 1.0, ("hip", "knee"))
    if limbs:
        net = oscdesign.fit(leg, gait=[0, 0.5], limbs=True).model
    else:
        net = oscdesign.design_sense(oscdesign.fit(leg), "load", oscdesign.towards(0.1)).model
    stepper = net.stepper(0.005)
    outputs = np.array([stepper.step(load=700 * (k % 470 < 200))[:2] for k in range(2000)])
    beyond = abs(outputs - outputs.clip(*leg.extent)) / np.ptp(leg.extent, axis=0)
    assert beyond.max() < 0.15 and net.notes["senses"]["load"]["range"][1] > 0.15


def test_the_sense_command_and_its_miss(trot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trot.model.save("net.json")
    assert CliRunner().invoke(app, "sense net.json heel --towards 0.1 -o net.json").exit_code == 0
    assert set(oscdesign.load("net.json").notes["senses"]) == {"load", "heel"}
    assert CliRunner().invoke(app, "sense net.json push --response 1 -o net.json").exit_code == 1
    assert "push" not in oscdesign.load("net.json").notes["senses"]


def test_its_pictures_show_the_gait(trot, tmp_path):
    *_, diagram, recovery = trot.plot().axes
    starts = [bars.get_paths()[1].vertices[0, 0] for bars in diagram.collections]
    assert apart(np.array(starts), GAITS["trot"].offsets).max() < 0.01
    first = recovery.lines[1].get_ydata()
    assert first[0] == pytest.approx(0.25, abs=0.02) and abs(first[-1]) < 1e-3


def test_a_saved_limb_network_with_commands_opens_whole(tmp_path):
    net = oscdesign.load(DATA / "limbs-v1.json")
    stepper = net.stepper(0.01)
    stepper.switch([0, 0.25])
    outputs = play(stepper, 900, command=2, load=0)[-80:]
    assert np.ptp(outputs, axis=0) == pytest.approx([4, 4], rel=0.03)
    assert np.allclose(outputs[20:, 1], outputs[:-20, 0], atol=0.05)
    net.save(tmp_path / "again.json")
    assert oscdesign.load(tmp_path / "again.json").notes == net.notes


def test_bad_requests(trot, gaits, eights):
    for ask, message in [
        (lambda: oscdesign.fit("eight", limbs=True), "for a gait"),
        (lambda: oscdesign.fit(gait=[0], limbs=True), "from 2 to 32"),
        (lambda: oscdesign.fit("trot", limbs=True, neurons=30), "multiple of the 4"),
        (lambda: oscdesign.fit("trot", limbs=True, net="6R"), "direct design"),
        (lambda: trot.model.stepper(0.01).switch("tripod"), "has 6 limbs"),
        (lambda: trot.model.stepper(0.01).switch([0, 180, 90, 0]), "in cycles"),
        (lambda: trot.model.stepper(0.01).step(load=[1, 2]), "one value or 4"),
        (lambda: trot.model.stepper(0.01).step(lode=1), "only load"),
        (lambda: gaits["trot"].stepper(0.01).step(load=1), "with `limbs`"),
        (lambda: oscdesign.design_sense(trot, "speed", [1, -1]), "cannot name"),
        (lambda: oscdesign.design_sense(trot, "touch", 0), "nothing to design"),
        (lambda: oscdesign.design_sense(eights["map"], "touch", [1, -1]), "discrete"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()
