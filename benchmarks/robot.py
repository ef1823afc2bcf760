"""A Unitree Go2 on the course in ../shared/robots: a limb network, beside four phase counters."""

import runpy
import sys
from multiprocessing import Pool

import numpy as np
from common import ROOT, SHARED, heading, row

import oscdesign
from oscdesign.training.direct.limbs import LOAD_GAIN

sys.path.append(str(SHARED / "robots"))
import course  # noqa: E402

Driver = runpy.run_path(str(ROOT / "examples/quadruped/walk.py"))["Driver"]
PERIOD, DUTY, DELAYS = 0.5, 0.6, np.array([0, 0.5, 0.5, 0])
REACH = 0.18  # m for each m/s
FORWARD = 0.07 / REACH, 0, 0  # the course's own stride
PLAIN, LIMBS = (
    oscdesign.fit("trot", period=PERIOD, duty=DUTY, limbs=x).model for x in (False, True)
)


class Counters:
    """A phase for each leg, coupled as in Kuramoto's model, with the same leg and the same rule."""

    dt = course.DT

    def __init__(self, size):
        self.phases, self.time, self.size = -DELAYS, 0.0, size

    def step(self, load):
        turned = np.exp(2j * np.pi * (self.phases + DELAYS))
        pull = (turned.sum() * turned.conj()).imag / 12
        hold = LOAD_GAIN * load * np.sin(2 * np.pi * (self.phases - DUTY / 2))
        self.phases, self.time = (
            self.phases + self.dt * (1 + pull - hold) / PERIOD,
            self.time + self.dt,
        )
        fade = min(self.time, 1) ** 2 * (3 - 2 * min(self.time, 1))
        return self.size * fade * PLAIN.target.at(self.phases)[:, :2].ravel()

    @property
    def phase(self):
        return (self.phases + DELAYS).mean() % 1


def stepper(net):
    return net.stepper(course.DT, pose=0, fade=1.0)


def with_contacts(gait, sensed):
    gait.contacts(sensed.load > 0.05)
    return gait.step()


def straight(make, step):
    def new(speeds):
        gait = make()
        return gait, lambda sensed: course.feet_of(step(gait, sensed))

    return new


def steered(make):
    def new(speeds):
        driver = Driver(make(), REACH, 0.07)
        driver.speeds[:] = speeds
        return driver.stepper, lambda sensed: driver.feet(speeds, sensed.load, sensed.velocity)

    return new


def with_load(gait, sensed):
    return gait.step(load=sensed.load)


CONTROLLERS = {
    "Open loop": straight(lambda: stepper(PLAIN), lambda gait, _: gait.step()),
    "`contacts`": straight(lambda: stepper(PLAIN), with_contacts),
    "Limbs, `load`": straight(lambda: stepper(LIMBS), with_load),
    "Limbs, `load` and sideways steps": steered(lambda: stepper(LIMBS)),
    "Counters, the same rule": straight(lambda: Counters(1), with_load),
    "Counters, the same rule and sideways steps": steered(lambda: Counters(1)),
    "Counters, the same rule, steps 1.3 times as large": straight(lambda: Counters(1.3), with_load),
    "Open loop, steps 1.3 times as large": straight(
        lambda: stepper(PLAIN), lambda gait, _: gait.step(amplitude=1.3)
    ),
}


def on_flat(name, speeds):
    """The mean forward, sideways and turning speeds after 2 s."""
    rows, up = course.run(course.ground(), CONTROLLERS[name](speeds)[1], 8)
    if not up:
        return np.full(3, np.nan)
    late = rows[rows[:, 0] > 2]
    moves = np.diff(late[:, 1:3], axis=0) @ [1, 1j] * np.exp(-1j * late[1:, 3])
    found = moves.mean().real, moves.mean().imag, np.degrees(np.diff(np.unwrap(late[:, 3])).mean())
    return np.array(found) / course.DT


def cadence(name):
    (gait, control), phases = CONTROLLERS[name](FORWARD), []
    course.run(course.ground(0), lambda sensed: (phases.append(gait.phase), control(sensed))[1], 10)
    return np.ptp(np.unwrap(phases, period=1)) / (len(phases) * course.DT)


def trials(name):
    def new():
        return CONTROLLERS[name](FORWARD)[1]

    distance, upright = course.rough(new)
    flat = f"{on_flat(name, FORWARD)[0]:.2f} m/s"
    return name, f"{distance:.2f} m", upright, f"{cadence(name):.2f} Hz", course.pushes(new), flat


if __name__ == "__main__":
    heading("Controller", "Rough ground", "Upright, of 20", "Cadence", "Pushes, of 24", "Flat")
    with Pool(2) as pool:
        for cells in pool.map(trials, CONTROLLERS, 1):
            row(*cells)
    heading("Asked: forward, left (m/s) and turning (°/s)", "Limbs", "Counters")
    for x, y, turn in [
        (0.55, 0, 0),
        (-0.55, 0, 0),
        (0, 0.55, 0),
        (0, -0.55, 0),
        (0, 0, 55),
        (0, 0, -55),
    ]:
        names = [name for name in CONTROLLERS if "sideways" in name]
        found = (on_flat(name, np.array([x, y, np.radians(turn)])) for name in names)
        cells = (
            "falls" if np.isnan(v).any() else "{:.2f}, {:.2f}, {:.0f}".format(*v) for v in found
        )
        row(f"{x:g}, {y:g}, {turn:g}", *cells)
