"""Many training runs at once: vectorised in groups, with a thread for each group."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from oscdesign.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.training.discrete import gradient, kalman
from oscdesign.training.discrete.candidate import Candidate, halves
from oscdesign.training.discrete.plan import Plan
from oscdesign.training.discrete.rtrl import Learner, Rtrl
from oscdesign.values import Array

_CYCLES: dict[str, Callable[..., Any]] = {
    "gd": gradient.descent_cycle,
    "cg": gradient.conjugate_cycle,
    "gekf": kalman.kalman_cycle,
    "ndekf": kalman.kalman_cycle,
    "meka": partial(kalman.kalman_cycle, shared=False),
}
_GROUP = 8  # runs; more no longer fit in the processor's cache
_FIRST_WEIGHTS = 0.1
# The level is the amplitude that a sine has inside the net, where tanh cannot reach 1.
PAPER_LEVEL, PAPER_PROCESS_NOISE = 0.2, 1e-4
# No one setting suits every net and target, so the restarts spread over these ranges.
_LEVELS, _PROCESS_NOISES = (0.2, 0.5), (1e-4, 3e-3)
_NOISES, _TAPPED_NOISES = (0.005, 0.05), (0.002, 0.012)
_HIGHEST_PEAK = 1.6  # in levels
_DIVERGED = 3.0  # a training error of this many standard deviations


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """One run after some cycles."""

    cycles: int
    candidate: Candidate
    error: float  # in training: RMS, in standard deviations
    halves: Array  # of P_ss

    @property
    def p_ss(self) -> float:
        return float(self.halves.mean())

    @property
    def diverged(self) -> bool:
        return not (self.error < _DIVERGED and np.isfinite(self.candidate.w).all())


def checkpoints(plan: Plan, seed: int, limit: int) -> Iterator[list[Checkpoint]]:
    """Train for `limit` cycles, and yield every run's state now and then."""
    count = max(min(2, plan.restarts), -(-plan.restarts // _GROUP))
    size, done = -(-plan.restarts // count), 0
    # The groups are equal, so that they compile once. They do not depend on the number of cores.
    groups = [Group(plan, seed, range(k * size, (k + 1) * size)) for k in range(count)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        while done < limit:
            cycles = min(max(1, done // 5), plan.pace, limit - done)
            found = threads.map(Group.checkpoints_after, groups, [cycles] * count)
            yield [run for group in found for run in group][: plan.restarts]
            done += cycles


class Group:
    def __init__(self, plan: Plan, seed: int, runs: range) -> None:
        self.plan, self.cycles = plan, 0
        self.rtrl = Rtrl(plan.architecture, plan.visible, plan.forcing)
        self.rng = np.random.default_rng([seed, runs[0], 1])
        levels, noises, process_noises = np.array([_settings(plan, run) for run in runs]).T
        shape = plan.target.standardised.at(plan.phase)
        deviation = 1 / np.maximum(np.sqrt(2), np.abs(shape).max(axis=0) / _HIGHEST_PEAK)
        self.gain = 1 / np.outer(levels, deviation)
        self.wanted = shape / self.gain[:, None]
        self.noise = (levels * noises)[:, None, None]
        learners = [
            self._first_learner(np.random.default_rng([seed, run]), wanted, process_noise)
            for run, wanted, process_noise in zip(runs, self.wanted, process_noises, strict=True)
        ]
        self.learners = jax.tree.map(lambda *parts: np.stack(parts), *learners)

    def train(self, cycles: int) -> Array:
        """Each run's mean squared error in the last of these cycles, at its own level."""
        with double_on_cpu():
            for _ in range(cycles):
                teacher = self.wanted
                if self.noise.any():
                    teacher = teacher + self.noise * self.rng.normal(size=teacher.shape)
                self.learners, error = _compiled(
                    self.plan.trainer, self.rtrl, self.learners, self.wanted, teacher
                )
                # JAX would queue the next cycle behind those of the other groups.
                error = np.asarray(error)
        self.cycles += cycles
        return error

    def checkpoints_after(self, cycles: int) -> list[Checkpoint]:
        errors = np.sqrt(self.train(cycles)) / np.sqrt(np.mean(self.gain**-2, axis=1))
        runs = zip(
            np.array(self.learners.w), np.array(self.learners.trace.x), self.gain, strict=True
        )
        candidates = [Candidate(w, x, gain, 0 * gain) for w, x, gain in runs]
        return [
            Checkpoint(self.cycles, *run)
            for run in zip(candidates, errors, halves(self.plan, candidates), strict=True)
        ]

    def _first_learner(self, rng: np.random.Generator, wanted: Array, noise: float) -> Learner:
        plan, wiring = self.plan, self.plan.architecture
        # The visible units and their taps start on the target, and the hidden ones at 0.
        x, width = np.zeros(wiring.size), wiring.layers[-1].units
        taps = x[wiring.size - wiring.taps :].reshape(-1, width)
        taps[:, : plan.visible] = wanted[-1 - np.arange(wiring.delays) % plan.steps]
        for first in wiring.newest:
            x[first : first + plan.visible] = wanted[-1]
        memory: Any
        if plan.trainer == "gd":
            memory = gradient.descent_rates(wiring, plan.rate, plan.recurrent_rate)
        elif plan.trainer == "cg":
            memory = gradient.first_search(wiring)
        else:
            memory = kalman.first_filter(wiring, plan.trainer, noise, plan.forgetting, plan.rate)
        w = rng.uniform(-_FIRST_WEIGHTS, _FIRST_WEIGHTS, wiring.weights)
        return Learner(w, self.rtrl.begin(x), memory)


def _settings(plan: Plan, run: int) -> tuple[float, float, float]:
    """A run's level, noise on the forced values, and process noise."""
    level, noise, process_noise = PAPER_LEVEL, 0.0, PAPER_PROCESS_NOISE
    if not plan.plain:
        ranges = np.array([_LEVELS, _TAPPED_NOISES if plan.tapped else _NOISES, _PROCESS_NOISES])
        # Steps of these irrational lengths fill a cube evenly, however few are taken.
        place = (0.25 + run / 1.220744 ** np.arange(1, 4)) % 1
        level, noise, process_noise = ranges[:, 0] * (ranges[:, 1] / ranges[:, 0]) ** place
        if plan.trainer == "cg":  # its directions are conjugate only while the cost stays the same
            noise = 0.0
    return (
        level,
        noise if plan.noise is None else plan.noise,
        process_noise if plan.process_noise is None else plan.process_noise,
    )


def _cycle(trainer: str, rtrl: Rtrl, learners: Learner, wanted: Any, teacher: Any) -> Any:
    return jax.vmap(partial(_CYCLES[trainer], rtrl))(learners, wanted, teacher)


_compiled = jit_on_one_core(_cycle, "trainer", "rtrl")
