"""A 64 × 64 sweep of a two-neuron net, beside SciPy loops that find the same periods."""

import math
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import PROGRAM, heading, least, process, row
from scipy.integrate import odeint, solve_ivp

import oscdesign

W = [[-1.31, -1.27], [1.19, -1.13]]
VARY = {"w1,1": np.linspace(-2.5, 0, 64), "w2,1": np.linspace(0.4, 3, 64)}
EVERY = 11  # the loops take every eleventh value, and their time is scaled up
END, TIMES = 100, np.linspace(0, 100, 2001)


def field(t, x, w11, w21):
    a, b = math.tanh(x[0]), math.tanh(x[1])
    return -x[0] - w11 * a - W[0][1] * b, -x[1] - w21 * a - W[1][1] * b


def last_lap(rises, late):
    return rises[-1] - rises[-2] if len(rises) > 3 and np.ptp(late) > 0.1 else np.nan


def with_solve_ivp(*weights):
    def rising(t, x, *_):
        return x[0]

    rising.direction = 1
    run = solve_ivp(field, (0, END), [1, 0], events=rising, args=weights, rtol=1e-6, atol=1e-8)
    return last_lap(run.t_events[0], run.y[0, run.t > 0.8 * END])


def with_odeint(*weights):
    x = odeint(field, [1, 0], TIMES, weights, tfirst=True, rtol=1e-6, atol=1e-8)[:, 0]
    k = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    return last_lap(TIMES[k] + TIMES[1] * x[k] / (x[k] - x[k + 1]), x[-400:])


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


if __name__ == "__main__":
    net = oscdesign.ContinuousNet(W)
    found = oscdesign.sweep(net, VARY)
    heading("Method", "Time", "Times ours, on one core", "Periods within 0.1% of ours")
    ours, both = (least(partial(oscdesign.sweep, net, VARY, workers=n), 6) for n in (1, 2))
    row("oscdesign, one core", f"{ours:.2f} s", "", "")
    row("Both cores", f"{both:.2f} s", "", "")
    with tempfile.TemporaryDirectory() as folder:
        net.save(model := Path(folder, "net.json"))
        vary = [f"--vary={name}={v[0]}:{v[-1]}:64" for name, v in VARY.items()]
        seconds, _ = process(PROGRAM, "sweep", model, *vary, "-o", Path(folder, "sweep.csv"))
        row("The whole command", f"{seconds:.1f} s", "", "")
    cells, periods = (
        found.values_at(np.arange(0, 4096, EVERY)).tolist(),
        found.period.ravel()[::EVERY],
    )
    for name, loop in (("`solve_ivp`", with_solve_ivp), ("`odeint`", with_odeint)):
        theirs, seconds = timed(lambda loop=loop: np.array([loop(*cell) for cell in cells]))
        both = ~np.isnan(theirs + periods)
        agreed = f"{np.mean(np.abs(theirs / periods - 1)[both] < 1e-3):.1%}"
        row(name, f"{EVERY * seconds:.1f} s", f"{EVERY * seconds / ours:.1f}", agreed)
