"""What would hurt a robot or its wearer, in Python and in C."""

import numpy as np
import pytest
import reference
from test_stepper import DT, apart, play

import oscdesign
from oscdesign import Target

TROT = np.array([0, 0.5, 0.5, 0])


def peak_acceleration(outputs):
    return np.abs(np.diff(np.asarray(outputs, float), 2, axis=0)).max(axis=0)


def travel(stepper, steps, before):
    """The phase, not wrapped, with `before(k)` called ahead of each step."""
    phases = [stepper.phase]
    for k in range(steps):
        before(k)
        stepper.step()
        phases.append(stepper.phase)
    return np.unwrap(phases, period=1)


@pytest.mark.parametrize("options", [{}, {"limits": (-0.6, 0.8)}, {"max_rate": 9, "smoothing": 0}])
def test_no_commands_double_the_acceleration(make, gaits, options):
    steady = np.max([peak_acceleration(play(net.stepper(DT), 410)) for net in gaits.values()], 0)
    stepper, rng, outputs = make(gaits, **options), np.random.default_rng(0), []
    commands = [
        lambda: stepper.stop(rng.uniform(0, 0.6)),
        lambda: stepper.stop(rng.uniform(0, 0.6), rng.uniform(-1, 1, 8)),
        lambda: stepper.start(rng.uniform(0, 0.6)),
        lambda: stepper.start(),
        lambda: stepper.switch(rng.choice(list(gaits)), rng.uniform(0, 2)),
        lambda: stepper.lock(rng.random()),
        lambda: stepper.contacts(rng.random(4) < 0.5),
        lambda: stepper.kick(list(rng.normal(0, 0.3, gaits["walk"].size))),
        lambda: outputs.append(stepper.step(rng.random(), rng.uniform(-1, 1, 8))),
        lambda: outputs.append(stepper.step(1.0, 1.0)),
    ]
    for _ in range(200):
        commands[rng.integers(len(commands))]()
        outputs += list(play(stepper, rng.integers(1, 120)))
    assert (peak_acceleration(outputs) < 2 * steady).all()
    low, high = options.get("limits", (-np.inf, np.inf))
    assert low <= np.min(outputs) and np.max(outputs) <= high
    assert np.abs(np.diff(outputs, axis=0)).max() <= 1.001 * DT * options.get("max_rate", np.inf)
    stepper.stop(0.1, 0.25)
    assert np.allclose(play(stepper, 300)[-1], 0.25) and np.allclose(stepper.rates, 0)


@pytest.mark.parametrize("speed", [0.5, 1.0, 3.0])
def test_a_gait_inside_its_bounds_is_untouched(make, gaits, speed):
    free = play(gaits["walk"].stepper(DT, headroom=1e6), 900, speed=speed, amplitude=1.5)
    bounds = {"limits": (free.min(0) - 0.01, free.max(0) + 0.01)}
    bounds["max_rate"] = 1.01 * np.abs(np.diff(free, axis=0)).max(0) / DT
    found = play(make(gaits["walk"], **bounds), 900, speed=speed, amplitude=1.5)
    assert np.abs(found - free).max() < 1e-3


def test_a_constant_channel_reaches_its_pose_in_time(make):
    wave = np.sin(2 * np.pi * np.arange(32) / 32)
    net = oscdesign.fit(Target(np.c_[wave, np.full(32, 0.3)], 0.5, ("a", "b"))).model
    stepper = make(net, pose=[0, 2])
    assert play(stepper, 255)[-1, 1] == pytest.approx(0.3)
    stepper.stop()
    assert play(stepper, 255)[-1] == pytest.approx([0, 2])


def test_a_command_at_every_tick_is_one_command(make, gaits):
    stepper = make(gaits["trot"])
    travel(stepper, 260, lambda k: stepper.stop())
    assert np.allclose(stepper.step(), 0, atol=1e-3)


@pytest.mark.parametrize("size", [0.5, -0.5])
def test_the_ground_stays_where_it_is(make, gaits, size):
    full = play(gaits["walk"].stepper(DT), 400)
    stepper = make(gaits["walk"])
    wanted = full * np.tile([size, 0.5], 4)
    assert np.allclose(play(stepper, 400, amplitude=size), wanted, atol=1e-3)
    stepper.stop()
    assert not play(stepper, 410)[-1, 1::2].any() and stepper.stance.all()


def test_simulate_keeps_the_ground_too(gaits):
    lift = oscdesign.simulate(gaits["trot"], amplitude=0.5).outputs[:, 1]
    assert [lift.min(), lift.max()] == pytest.approx([0, 0.5], abs=0.02)


def test_stance_is_when_the_target_is_on_the_ground(make, gaits):
    stepper = make(gaits)
    for name, net in gaits.items():
        stepper.switch(name)
        play(stepper, 900)
        flags = np.array([(stepper.step(), stepper.stance)[1] for _ in range(400)])
        phases = stepper.phase - DT / net.period * np.arange(399, -1, -1)
        assert np.mean(flags == (net.target.at(phases)[:, 1::2] < 2e-4)) > 0.98


@pytest.mark.parametrize("shift", [0.03, 0.3, 0.5])
def test_a_switch_aligns_recordings(make, shift):
    cycle, names = reference.gait(0, 2), ("hip", "knee")
    later = np.roll(cycle, -round(shift * len(cycle)), axis=0)
    fits = (oscdesign.fit(Target(y, 1, names), tol=0.05) for y in (cycle, later))
    stepper = make(dict(zip("ab", (fit.model for fit in fits), strict=True)))
    play(stepper, 77)
    before = stepper.phase
    stepper.switch("b", 6.0)
    assert apart(stepper.phase, before) < 1e-3
    ranges = np.ptp(play(stepper, 3000).reshape(6, 500, 2), axis=1)
    assert (ranges > 0.95 * np.minimum(ranges[0], ranges[-1])).all()


@pytest.mark.parametrize("offset", [-0.04, 0.025, 0.04])
def test_its_own_feet_do_not_change_its_cadence(make, gaits, offset):
    stepper = make(gaits["trot"], 0.005)
    phases = travel(
        stepper, 12_000, lambda k: stepper.contacts((stepper.phase - offset - TROT) % 1 < 0.5)
    )
    cadence = np.diff(phases[::100])  # in each half second
    assert abs(cadence - 1).max() < 0.1 and cadence[-1] == pytest.approx(1, abs=0.005)
    assert stepper.locked
    travel(stepper, 200, lambda k: stepper.contacts([0] * 4))
    assert not stepper.locked


def test_an_early_foot_hurries_the_stride_and_a_bounce_does_not(make, gaits):
    def gained(down):
        stepper = make(gaits["trot"])
        phases = travel(stepper, 1500, lambda k: stepper.contacts(down(k, stepper.phase - TROT)))
        return phases[-1] - phases[0] - 6

    early = gained(lambda k, phase: (phase + 0.08 * (600 < k < 800)) % 1 < 0.5)
    bouncing = gained(lambda k, phase: (phase % 1 < 0.5) & (abs(phase % 1 - 0.15) > 0.07))
    assert 0.05 < early < 0.12 and abs(bouncing) < 0.05


@pytest.mark.parametrize("ratio", [0.7, 1, 1.4])
@pytest.mark.parametrize("at_events", [False, True])
def test_it_locks_to_a_rhythm_and_lets_go(make, gaits, ratio, at_events):
    stepper, outside = make(gaits["trot"]), 0.4 + np.arange(3001) * DT * ratio / 0.5
    told = np.diff(outside // 1, prepend=0) > 0 if at_events else outside > 0
    assert not stepper.locked
    phases = travel(stepper, 3000, lambda k: told[k] and stepper.lock(outside[k] % 1))
    assert apart(phases, outside)[-500:].max() < 2e-3 and stepper.locked
    play(stepper, 600)
    assert not stepper.locked
    free = play(stepper, 3000)
    assert np.abs(free[-1] - free[-251]).max() < 5e-3


@pytest.mark.parametrize("held_at", [None, 0.0, 0.45, 0.8])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_it_halts_and_resumes_with_its_wearer(make, gaits, held_at, noise):
    stepper, tick = make(gaits["trot"]), np.arange(4000)
    walked = np.cumsum((tick < 1030) | (tick >= 2500)) * DT / 0.5
    if held_at is not None:
        walked[1030:] += held_at - walked[1030]
    told = walked + np.random.default_rng(0).normal(0, noise, len(tick))
    told[1500:2400] = np.nan  # a wearer who stands still is not walked off by a lost sensor
    locked = []
    phases = travel(
        stepper, len(tick), lambda k: (locked.append(stepper.locked), stepper.lock(told[k]))
    )
    assert phases[2500] - phases[1030] < 0.3 and phases[2500] - phases[1030 + 125] < 0.005
    assert apart(phases[:-1], walked)[3000:].max() < 0.02
    assert locked[1000] and not any(locked[1150:2500]) and locked[-1]


def test_unlock_frees_a_halted_stepper(make, gaits):
    stepper = make(gaits["trot"])
    assert np.ptp(travel(stepper, 1000, lambda k: stepper.lock(0.0))) < 0.25
    stepper.unlock()
    phases = travel(stepper, 2000, lambda k: None)
    assert phases[-1] - phases[-251] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "events",
    [
        np.sort([*range(20), 8.3]),
        np.sort([*range(20), 8.5]),
        np.delete(np.arange(20), 8),
        np.r_[np.arange(10) / 1.2, 7.5 + np.arange(1, 10) / 0.75],
        np.r_[np.arange(7) / 0.7, 6 / 0.7 + np.arange(1, 16) / 1.4],
    ],
)
def test_a_lock_on_events_comes_back_to_one_cycle_for_each(make, gaits, events):
    stepper, ticks = make(gaits["trot"], 0.005), np.round(100 * events).astype(int)
    phases = travel(stepper, ticks[-1] + 1, lambda k: k in ticks and stepper.lock(0.0))
    assert np.diff(phases[ticks[-4:]]) == pytest.approx([1] * 3, abs=0.03) and stepper.locked


def test_a_phase_of_four_values_is_followed(make, gaits):
    stepper = make(gaits["trot"])
    phases = travel(stepper, 3000, lambda k: stepper.lock(k * DT * 0.9 / 0.5 * 4 // 1 / 4))
    assert phases[-1] - phases[500] == pytest.approx(9, abs=0.2)


def test_it_stops_at_a_pose_that_keeps_moving(make, gaits):
    stepper, rng = make(gaits["trot"]), np.random.default_rng(0)
    travel(stepper, 300, lambda k: stepper.stop(0.5, 1e-3 * k + rng.normal(0, 1e-4, 8)))
    assert np.allclose(stepper.step(), 0.3, atol=0.005) and not stepper.stance.any()


def test_a_first_pose_outside_the_limits_makes_no_jump(make, gaits):
    outputs = play(make(gaits["trot"], pose=2, fade=0.5, limits=(-1.1, 1.1)), 500)
    assert outputs[0] == pytest.approx([2] * 8, abs=1e-3) and outputs[250:].max() <= 1.1
    assert (peak_acceleration(outputs) < 2 * peak_acceleration(outputs[250:])).all()
