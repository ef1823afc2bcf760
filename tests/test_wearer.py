"""One net for several recordings, and following a wearer."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import DATA
from test_limbs import PHASES, shape_error
from test_stepper import apart, play

import oscdesign
from oscdesign import InputError, Readout, Target

NAMES = ("hip", "knee")


def stride(speed, shift=0.0):
    """A made-up leg whose shape and period change with its speed."""
    angle = 2 * np.pi * (PHASES + shift)
    hip = 15 + (12 + 7 * speed) * np.cos(angle) - 4 * np.cos(2 * angle + 0.3)
    knee = (
        25 - (12 + 6 * speed) * np.sin(angle + 0.3) - (6 + 3 * speed**2) * np.cos(2 * angle + 0.5)
    )
    return Target(np.c_[hip, knee], 1 / (0.5 + 0.5 * speed), NAMES)


@pytest.fixture(scope="module")
def walk():
    """Given out of order, from different points of the stride."""
    shifts = {1.0: 0, 0.4: 0.37, 1.8: 0.81}
    return oscdesign.fit([stride(*pair) for pair in shifts.items()], command=list(shifts))


@pytest.mark.parametrize(
    ("command", "speed", "tol"),
    [(0.4, 0.4, 0.01), (1.8, 1.8, 0.01), (1.4, 1.4, 0.03), (-5, 0.4, 0.01), (np.nan, 1.0, 0.01)],
)
def test_it_walks_as_commanded(make, walk, command, speed, tol):
    target = stride(speed)
    stepper = make(walk.model, target.period / 200)
    play(stepper, 300, command=command)
    start, outputs = stepper.phase, play(stepper, 200)
    assert walk.passed and shape_error(outputs, target, PHASES) < tol
    assert apart(stepper.phase, start) < tol
    if command == speed:
        alone = oscdesign.simulate(oscdesign.at_command(walk, command), cycles=1).outputs[:100]
        assert shape_error(alone, target, PHASES[::2]) < tol


def test_a_change_of_command_is_smooth_and_rates_are_its_slopes(make, walk):
    stepper, rng = make(walk.model, 0.001), np.random.default_rng(0)
    commands = np.repeat(rng.uniform(0, 2, 8), 250)
    outputs, rates = np.swapaxes([(stepper.step(command=c), stepper.rates) for c in commands], 0, 1)
    slopes = np.gradient(outputs.astype(float), 0.001, axis=0)
    assert np.abs(slopes - rates)[1:-1].max() < 0.02 * np.abs(rates).max()


def test_a_miss_names_the_command():
    result = oscdesign.fit([stride(0.4), stride(1.8)], command=[1, 2], neurons=2)
    assert not result.passed and result.misses[0].startswith("at 1 its error")


def test_the_five_real_speeds(shared):
    names = "very_slow", "slow", "free", "fast", "very_fast"
    files = [shared / f"data/speeds/{name}.csv" for name in names]
    result = oscdesign.fit(files, command=range(5))
    assert result.neurons <= 14 and max(at.error for at in result.commands) <= 0.01


def test_bad_commands(walk, gaits):
    one, other = stride(1), stride(2)
    in_radians = replace(other, samples=np.radians(other.samples))
    thrice = replace(other, samples=other.samples[np.arange(200) * 3 % 200])
    edited = replace(walk.model, readout=Readout(2 * walk.model.readout.matrix, 0))
    for ask, message in [
        (lambda: oscdesign.fit([one, other]), "need a `command`"),
        (lambda: oscdesign.fit([one, other], command=[1]), "1 values for 2"),
        (lambda: oscdesign.fit([one, other], command=[1, 1]), "twice"),
        (lambda: oscdesign.fit([one, other], command=[1, 2], period=1), "keep their own"),
        (
            lambda: oscdesign.fit([one, replace(other, channels=("a", "hip"))], command=[1, 2]),
            "same",
        ),
        (lambda: oscdesign.fit([one, in_radians], command=[1, 2]), "check their units"),
        (lambda: oscdesign.fit([one, thrice], command=[1, 2]), "too unlike"),
        (lambda: gaits["trot"].stepper(0.01).step(command=1), "takes no `command`"),
        (lambda: oscdesign.Stepper([walk, walk], 0.01), "loop of its own"),
        (lambda: edited.stepper(0.01), "readout has been changed"),
        (lambda: walk.model.stepper(0.01).follow({"toe": 1}), "not among the channels"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()


def followed(stepper, hips, **controls):
    found = []
    for hip in hips:
        stepper.follow({"hip": hip})
        found.append((stepper.phase, stepper.locked))
        stepper.step(**controls)
    return np.transpose(found)


def measured(phases, speed=1.0, seed=0):
    return (
        stride(speed).at(phases)[:, 0] + 3 + np.random.default_rng(seed).normal(0, 2, len(phases))
    )


@pytest.mark.parametrize(("cadence", "speed"), [(0.6, 0.7), (1, 1), (1.4, 1.5)])
def test_it_locks_within_a_stride_from_any_start(make, walk, cadence, speed):
    stepper = make(walk.model, 0.01, follow="hip")
    for seed, start in enumerate([0.1, 0.35, 0.6, 0.85]):
        stepper.reset(phase=0.0)
        true = start + cadence * np.arange(round(400 / cadence)) / 100
        phases, locked = followed(stepper, measured(true, speed, seed))
        late = true > start + 1
        assert apart(phases, true)[late].max() < 0.05 and locked[late].all()
        assert np.sqrt(np.mean(apart(phases, true)[true > start + 2] ** 2)) < 0.015


def test_it_follows_a_wandering_cadence_through_lost_samples(make, walk):
    true = np.cumsum(1 + 0.3 * np.sin(np.arange(2000) / 200)) / 100
    hips = measured(true)
    hips[::7], hips[900:930], hips[1500] = np.nan, np.nan, -9999
    phases, _ = followed(make(walk.model, 0.01, follow="hip"), hips)
    assert np.sqrt(np.mean(apart(phases, true)[200:] ** 2)) < 0.015


@pytest.mark.parametrize("stop", [400, 425, 450, 475])
def test_it_halts_and_resumes_with_its_wearer(make, walk, stop):
    tick = np.arange(1300)
    true = np.cumsum((tick < stop) | (tick >= 900)) / 100
    phases, locked = followed(make(walk.model, 0.01, follow="hip"), measured(true))
    phases = np.unwrap(phases, period=1)
    assert phases[900] - phases[stop] < 0.5 and phases[900] - phases[stop + 120] < 0.005
    assert not locked[stop + 120 : 900].any() and apart(phases, true)[1100:].max() < 0.04


def test_catching_up_keeps_to_the_gaits_range(make, walk):
    net = oscdesign.at_command(walk, 1)
    stepper, cycle = make(net, 0.01, follow="hip"), stride(1).samples
    for start in np.arange(10) / 10:
        stepper.reset(phase=0.0)
        for hip in stride(1).at(start + 0.014 * np.arange(150))[:, 0]:
            stepper.follow({"hip": hip})
            outputs = stepper.step()
            assert (abs(outputs - outputs.clip(cycle.min(0), cycle.max(0))) < 1.5).all()


def test_it_locks_again_after_the_stride_shrinks(make, walk):
    stepper = make(walk.model, 0.01, follow="knee")
    for k, knee in enumerate(stride(1).at(np.arange(2500) / 100)[:, 1]):
        stepper.follow({"knee": 25 + (knee - 25) * (1.6 if k < 1030 else 0.6)})
        stepper.step()
    assert stepper.locked and apart(stepper.phase, 0) < 0.02


@pytest.mark.parametrize("reading", [np.nan, 900.0])
def test_a_sensor_that_stays_dead_halts_it(make, walk, reading):
    hips = np.r_[
        measured(np.arange(300) / 100), np.full(700, reading), measured(np.arange(400) / 100)
    ]
    phases, locked = followed(make(walk.model, 0.01, follow="hip"), hips)
    phases = np.unwrap(phases, period=1)
    assert phases[1000] - phases[300] < 1.2 and not locked[450:1000].any() and locked[-1]


def test_the_first_recording_sets_the_phase_and_the_order_of_channels():
    other = stride(1.8, 0.4)
    swapped = Target(other.samples[:, ::-1], other.period, NAMES[::-1])
    result = oscdesign.fit([stride(0.4), swapped], command=[1, 2])
    assert result.model.channels == NAMES and "At 2: played from 60%" in str(result)
    first = oscdesign.at_command(result, 1).stepper(0.01).outputs
    assert first == pytest.approx(stride(0.4).samples[0], abs=0.5)


def test_it_does_not_lock_to_what_is_no_stride(make, walk):
    noise = np.random.default_rng(0).normal(15, 20, 600)
    for hips in (noise, np.radians(measured(np.arange(600) / 100))):
        phases, locked = followed(make(walk.model, 0.01, follow="hip"), hips)
        assert not locked[200:].any() and np.ptp(np.unwrap(phases[200:], period=1)) < 0.05


def test_it_follows_a_limb_that_has_slid_by_two_channels(make):
    net = oscdesign.load(DATA / "limbs-v1.json")
    wearer, stepper = net.stepper(0.01), make(net, 0.01, follow=net.channels)
    wearer.reset(phase=0.4)
    for each in (wearer, stepper):
        each.switch([0, 0.2])
        play(each, 400, command=1)
    for _ in range(300):
        stepper.follow(dict(zip(net.channels, wearer.outputs, strict=True)))
        stepper.step()
        wearer.step(speed=1.2)
    assert apart(stepper.phase, wearer.phase) < 0.01 and stepper.locked


def test_a_batch_follows_as_single_steppers_do(walk):
    many, true = walk.model.stepper(0.01, batch=2), np.arange(200) / 100
    hips, commands = np.c_[measured(true + 0.3), measured(1.3 * true, 1.6)], [1, 1.6]
    phases, locked = followed(many, hips, command=commands).swapaxes(0, 1)
    for k in range(2):
        alone, _ = followed(walk.model.stepper(0.01), hips[:, k], command=commands[k])
        assert apart(phases[k], alone).max() < 0.005 and locked[k, -1]
    many.reset([0])
    assert many.locked.tolist() == [False, True]
