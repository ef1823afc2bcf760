"""Fitting real gaits beside four other ways to do it. Every error is that of a settled free run."""

import time
from typing import NamedTuple

import numpy as np
import reservoir_search
from common import CYCLES, heading, require_cycles, row
from threadpoolctl import threadpool_limits

import oscdesign
from oscdesign.analysis.performance import shape_error
from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import rk4_step
from oscdesign.training.judge import judge

NAMES = ("winter_normal", "laikago_trot", "opensim_run")
STARTS, HARMONICS, BASES, ADAM_STEPS = 32, 8, 200, 2000


class Score(NamedTuple):
    error: float
    states: int
    parameters: int
    reach: float  # the share of random starts that end on the cycle
    seconds: float


def error_of(target, lap):
    return float(shape_error(target, np.arange(len(lap)) / len(lap), lap)[0])


def scored(target, laps, states, parameters, seconds):
    """The first lap is from the method's own start, and the rest from random ones."""
    own, *others = (error_of(target, lap) for lap in laps)
    return Score(own, states, parameters, np.mean(np.less(others, min(own + 0.02, 0.5))), seconds)


def net_score(result, seconds):
    net = result.model
    parts = (net.W, net.tau, net.bias, net.readout.matrix, net.readout.offset)
    parameters = sum(map(np.count_nonzero, parts))
    return Score(result.error or np.nan, net.size, parameters, result.reach or 0, seconds)


def ours(target):
    began = time.perf_counter()
    return net_score(oscdesign.fit(target), time.perf_counter() - began)


def hopf_and_fourier(target):
    began = time.perf_counter()
    series = fourier.harmonics(target.samples)[: HARMONICS + 1]
    seconds, rng, lap = time.perf_counter() - began, np.random.default_rng(0), []
    z = np.r_[1, rng.normal(size=STARTS) + 1j * rng.normal(size=STARTS)]
    for _ in range(10 * 128):
        lap.append(z := rk4_step(lambda z: (1 + 1j - abs(z) ** 2) * z, z, 2 * np.pi / 128))
    outputs = (np.transpose(lap[-128:])[..., None] ** np.arange(HARMONICS + 1) @ series).real
    return scored(target, outputs, 2, (2 * HARMONICS + 1) * series.shape[1] + 1, seconds)


def pydmps(target):
    from pydmps.dmp_rhythmic import DMPs_rhythmic

    count, began = len(target.channels), time.perf_counter()
    dmp = DMPs_rhythmic(n_dmps=count, n_bfs=BASES)
    dmp.imitate_path(np.vstack([target.samples, target.samples[:1]]).T)
    seconds, rng, laps = time.perf_counter() - began, np.random.default_rng(0), []
    for start in range(9):  # its steps are slow, so it gets fewer starts
        dmp.reset_state()
        if start:
            dmp.y, dmp.dy = 2 * rng.normal(size=(2, count))
        laps.append(
            np.array([dmp.step()[0].copy() for _ in range(2 * dmp.timesteps)])[dmp.timesteps :]
        )
    return scored(target, laps, 2 * count + 1, (BASES + 1) * count, seconds)


def reservoirpy(target):
    began = time.perf_counter()
    best = reservoir_search.search(fourier.resample(target.samples, reservoir_search.SAMPLES))
    seconds, rng = time.perf_counter() - began, np.random.default_rng(0)
    starts = [best.x, *(best.x.mean() + 2 * best.x.std() * rng.normal(size=(STARTS, len(best.x))))]
    parameters = sum(map(np.count_nonzero, (best.W, best.Win, best.bias, best.Wout, best.offset)))
    return scored(target, map(best.last_lap, starts), len(best.x), parameters, seconds)


def diffrax_and_adam(target):
    """Our own kind of net, of 16 neurons, trained through two periods of its run."""
    import diffrax
    import jax
    import jax.numpy as jnp

    began, rng, size = time.perf_counter(), np.random.default_rng(0), 16
    wanted, times = (
        np.tile(fourier.resample(target.samples, 48), (2, 1)),
        np.arange(96) * np.pi / 24,
    )
    W = 0.3 * rng.normal(size=(size, size))
    W[:2, :2] = [[-1.31, -1.27], [1.19, -1.13]]  # without an oscillation to start from it fails
    parts = W, np.r_[0, 0, -np.ones(size - 2)], np.zeros(size), np.eye(size)[0]
    start = [*parts, np.zeros((size, wanted.shape[1])), np.zeros(wanted.shape[1])]

    def loss(parameters):
        W, log_tau, bias, x0, matrix, offset = parameters
        term = diffrax.ODETerm(lambda t, x, _: (bias - x - W @ jnp.tanh(x)) * jnp.exp(-log_tau))
        options = {"saveat": diffrax.SaveAt(ts=times), "max_steps": 128, "throw": False}
        x = diffrax.diffeqsolve(term, diffrax.Bosh3(), 0, times[-1], times[1], x0, **options).ys
        # The second term asks the run to close on itself.
        return jnp.mean((x @ matrix + offset - wanted) ** 2) + jnp.mean((x[48:] - x[:48]) ** 2)

    def adam(k, carry):
        parameters, mean, square = carry
        slope, rate = jax.grad(loss)(parameters), 0.01 * (1 + jnp.cos(np.pi * k / ADAM_STEPS))
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, slope)
        square = jax.tree.map(lambda v, g: 0.99 * v + 0.01 * g * g, square, slope)
        step = jax.tree.map(lambda m, v: rate * m / (jnp.sqrt(v) + 1e-8), mean, square)
        return jax.tree.map(jnp.subtract, parameters, step), mean, square

    start = jax.tree.map(jnp.asarray, start)
    zeros = jax.tree.map(jnp.zeros_like, start)
    found = jax.lax.fori_loop(0, ADAM_STEPS, adam, (start, zeros, zeros))[0]
    W, log_tau, bias, x0, matrix, offset = (np.array(part, float) for part in found)
    seconds, tau = time.perf_counter() - began, np.exp(log_tau) * target.period / (2 * np.pi)
    net = oscdesign.ContinuousNet(W, tau, bias, readout=oscdesign.Readout(matrix.T, offset), x0=x0)
    return net_score(judge(net, target, "", None), seconds)


METHODS = {
    "oscdesign": ours,
    "Hopf and Fourier": hopf_and_fourier,
    "pydmps": pydmps,
    "ReservoirPy": reservoirpy,
    "diffrax and Adam": diffrax_and_adam,
}

if __name__ == "__main__":
    from oscdesign_cli.process import tune_process

    require_cycles()
    tune_process()  # diffrax gets the flag that speeds its loops up
    heading("Cycle", "Method", "Error", "States", "Parameters", "Starts that converge", "Time")
    for name in NAMES:
        target = oscdesign.inspect(CYCLES / f"{name}.csv").target.standardised
        for method, run in METHODS.items():
            with threadpool_limits(1, "blas"):
                score = run(target)
            error = "no cycle" if np.isnan(score.error) else f"{score.error:.2%}"
            seconds = f"{score.seconds:.2g} s" if score.seconds > 1e-3 else "under 1 ms"
            counts = score.states, f"{score.parameters:,}", f"{score.reach:.0%}"
            row(name * (run is ours), method, error, *counts, seconds)
