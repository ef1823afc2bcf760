"""A step in Python and in C beside a step of pydmps, and a batch beside bare JAX."""

import math
import subprocess
import tempfile
import time
from pathlib import Path
from timeit import timeit

import jax
import jax.numpy as jnp
import numpy as np
from common import CYCLES, heading, require_cycles, row
from pydmps.dmp_rhythmic import DMPs_rhythmic

import oscdesign
from oscdesign.numerics.arrays import rk4_step

STEPS, ROUNDS, BATCH = 20_000, 7, 4096
MAIN = """#include <stdio.h>
#include <time.h>
#include "cpg.h"
int main(void) {
    cpg_state s;
    float out[CPG_OUTPUTS], sum = 0;
    clock_t start = clock();
    cpg_init(&s);
    for (int k = 0; k < 1000000; k++) { cpg_step(&s, out); sum += out[0]; }
    printf("%f %f", (double)(clock() - start) / CLOCKS_PER_SEC, sum);
}
"""


def microseconds(step):
    """Of each call."""
    stamps, clock = [], time.perf_counter
    for _ in range(STEPS + 1):
        stamps.append(clock())
        step()
    return 1e6 * np.diff(stamps)


def c_step(folder, net, dt):
    oscdesign.export(net, dt, folder)
    (folder / "main.c").write_text(MAIN)
    subprocess.run(["cc", "-O2", "main.c", "cpg.c", "-lm", "-o", "main"], cwd=folder, check=True)
    return lambda: np.array([float(subprocess.check_output(folder / "main").split()[0])])


def speeds(folder, net):
    discrete = oscdesign.fit(CYCLES / "laikago_trot.csv", net="18R").model
    jobs = {}
    for bases in (200, 25):
        dmp = DMPs_rhythmic(n_dmps=12, n_bfs=bases)
        dmp.imitate_path(net.target.samples.T.copy())
        jobs[f"pydmps, {bases} bases"] = lambda dmp=dmp: microseconds(dmp.step)
    for name, model, dt in [
        ("500 Hz", net, 0.002),
        ("100 Hz", net, 0.01),
        ("18R, 500 Hz", discrete, 0.002),
    ]:
        stepper = model.stepper(dt)
        jobs[f"Python, {name}"] = lambda stepper=stepper: microseconds(stepper.step)
        jobs[f"C, {name}"] = c_step(folder / name, model, dt)
    busy, speed = (
        net.stepper(0.002, limits=(-1.3, 1.3)),
        iter(np.linspace(0.9, 1.1, 10**6).tolist()),
    )
    jobs["Python, 500 Hz, with limits and a changing speed"] = lambda: microseconds(
        lambda: busy.step(next(speed), 0.9)
    )
    limbs, load = (
        oscdesign.fit("trot", period=0.5, limbs=True).model.stepper(0.002),
        np.full(4, 0.2),
    )
    jobs["Python, a trot of four limbs with `load`, 500 Hz"] = lambda: microseconds(
        lambda: limbs.step(load=load)
    )
    rounds = [[job() for job in jobs.values()] for _ in range(ROUNDS)]
    times = dict(zip(jobs, zip(*rounds, strict=True), strict=True))
    means = {name: np.median([each.mean() for each in runs]) for name, runs in times.items()}
    peer = min(mean for name, mean in means.items() if "pydmps" in name)
    heading("Step", "Mean", "99.9th percentile", "Times as fast")
    for name, mean in sorted(means.items(), key=lambda item: item[0][0], reverse=True):
        tail = "" if name[0] == "C" else f"{np.quantile(times[name], 0.999):.0f} µs"
        row(name, f"{mean:.3g} µs", tail, f"{peer / mean:.3g}")


def batches(nets):
    """Beside RK4 in JAX with nothing else, in one step and in as many as the stepper takes."""
    heading("Net", "Loop of steppers", "Bare RK4, 1 step", "Bare RK4, our steps", "`batch=4096`")
    for name, net in nets.items():
        many, each = net.stepper(0.02, batch=BATCH), [net.stepper(0.02) for _ in range(BATCH)]
        many.reset(phase=np.linspace(0, 1, BATCH))
        steps = math.ceil(0.02 / many.loop.setup.prepared[0].playback.runner.step)
        jobs = {lambda each=each: [one.step() for one in each]: 1}
        jobs |= dict.fromkeys([bare(net, 1), bare(net, steps), many.step], 100)
        rounds = [[timeit(job, number=n) / n for job, n in jobs.items()] for _ in range(ROUNDS)]
        *others, ours = 1e3 * np.median(rounds, axis=0)
        row(name, *(f"{ms:.3g} ms ({ms / ours:.3g}×)" for ms in others), f"{ours:.3g} ms")


def bare(net, steps):
    W, tau, bias, h = *map(jnp.asarray, (net.W, net.tau, net.bias)), 0.02 / steps

    def velocity(x):
        return (bias - x - jnp.tanh(x) @ W.T) / tau

    run = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, x: rk4_step(velocity, x, h), x))
    x = jnp.tile(net.x0, (BATCH, 1))
    return lambda: run(x).block_until_ready()


if __name__ == "__main__":
    require_cycles()
    trot = oscdesign.fit(CYCLES / "laikago_trot.csv").model
    with tempfile.TemporaryDirectory() as scratch:
        speeds(Path(scratch), trot)
    batches({"`trot`, 8 neurons": oscdesign.fit("trot", period=0.5).model, "Laikago trot": trot})
