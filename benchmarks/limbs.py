"""Limb networks and a net with commands, judged by the referee."""

import json
import tempfile
import time
from itertools import permutations
from pathlib import Path

import numpy as np
from common import CYCLES, SHARED, heading, referee, require_cycles, row

import oscdesign
from oscdesign.analysis.performance import shape_error

SPEEDS = {"very_slow": 0.5, "slow": 0.9, "free": 1.3, "fast": 1.7, "very_fast": 2.1}
PHASES = np.arange(256) / 256


def judged(net, target):
    with tempfile.TemporaryDirectory() as folder:
        net.save(path := Path(folder, "net.json"))
        return referee().judge(json.loads(path.read_text()), target.period, target.at(PHASES))


def least_stride(net):
    strides = []
    for first, second in permutations(["walk", "trot", "pace", "bound"], 2):
        stepper = net.stepper(net.period / 100)
        stepper.switch(first)
        steady = np.ptp([stepper.step()[::2] for _ in range(637)][-100:], axis=0)
        stepper.switch(second)
        swings = np.array([stepper.step()[::2] for _ in range(500)])
        strides += [(np.ptp(swings[k : k + 100], axis=0) / steady).min() for k in range(400)]
    return f"{min(strides):.0%}"


def limbs():
    heading("Gait", "Neurons", "Error", "Period error", "Reach", "Cycles to lock", "Stride", "Fit")
    cases = {
        name: (name, {}) for name in ["walk", "trot", "pace", "bound", "tripod", "wave", "swim"]
    }
    cases["swim, 16 segments"] = "swim", {"segments": 16}
    cases["Winter's leg, five uneven delays"] = (
        CYCLES / "winter_normal.csv",
        {"gait": [0, 0.4, 0.8, 0.2, 0.63]},
    )
    for name, (target, options) in cases.items():
        began = time.perf_counter()
        fit = oscdesign.fit(target, limbs=True, **options)
        seconds, found = time.perf_counter() - began, judged(fit.model, fit.target)
        figures = f"{found['error']:.2%}", f"{found['period_error']:.3%}", f"{found['reach']:g}"
        stride = least_stride(fit.model) if len(fit.model.notes["touchdowns"]) == 4 else ""
        row(name, fit.neurons, *figures, f"{fit.cycles_to_lock:.1f}", stride, f"{seconds:.1f} s")


def commands():
    heading("Recording", "Neurons", "Error", "Period error", "Largest error")
    files = {value: SHARED / f"data/speeds/{name}.csv" for name, value in SPEEDS.items()}
    whole = oscdesign.fit(list(files.values()), command=list(files))
    four = [value for value in files if value != SPEEDS["free"]]
    without = oscdesign.fit([files[value] for value in four], command=four)
    for name, fit in [*((name, whole) for name in SPEEDS), ("free", without)]:
        net = oscdesign.at_command(fit, SPEEDS[name])
        target = oscdesign.inspect(files[SPEEDS[name]]).target
        outputs = oscdesign.simulate(net, net.period, net.period / 256).outputs[:256]
        peak = abs(outputs - target.at(PHASES + shape_error(target, PHASES, outputs)[1])).max()
        found, label = judged(net, target), name.replace("_", " ") + ", left out" * (fit is without)
        row(
            label,
            fit.neurons,
            f"{found['error']:.2%}",
            f"{found['period_error']:.3%}",
            f"{peak:.2f}°",
        )


if __name__ == "__main__":
    require_cycles()
    limbs()
    commands()
