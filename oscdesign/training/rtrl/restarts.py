"""Many training runs at once: vectorised in groups, with a thread for each group."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.training.rtrl import gradient, kalman
from oscdesign.training.rtrl.candidate import Candidate, halves
from oscdesign.training.rtrl.options import RtrlOptions
from oscdesign.training.rtrl.rtrl import Learner, Rtrl
from oscdesign.training.rtrl.starts import Start, start
from oscdesign.values import Array

_CYCLES: dict[str, Callable[..., Any]] = {
    "gd": gradient.descent_cycle,
    "cg": gradient.conjugate_cycle,
    "gekf": kalman.kalman_cycle,
    "ndekf": kalman.kalman_cycle,
    "meka": partial(kalman.kalman_cycle, shared=False),
}
_GROUP = 8  # runs; more no longer fit in the processor's cache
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


def checkpoints(options: RtrlOptions, seed: int, limit: int) -> Iterator[list[Checkpoint]]:
    """Train for `limit` cycles, and yield every run's state now and then."""
    count = max(min(2, options.restarts), -(-options.restarts // _GROUP))
    size, done = -(-options.restarts // count), 0
    # The groups are equal, so that they compile once. They do not depend on the number of cores.
    groups = [Group(options, seed, range(k * size, (k + 1) * size)) for k in range(count)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        while done < limit:
            cycles = min(max(1, done // 5), options.pace, limit - done)
            found = threads.map(Group.checkpoints_after, groups, [cycles] * count)
            yield [run for group in found for run in group][: options.restarts]
            done += cycles


class Group:
    def __init__(self, options: RtrlOptions, seed: int, runs: range) -> None:
        self.options, self.cycles = options, 0
        # Where no teacher reaches the state, the pacemaker must keep time in its place.
        held = None if options.forced else options.pacemaker
        self.rtrl = Rtrl(options.architecture, options.visible, options.forcing, held)
        self.rng = np.random.default_rng([seed, runs[0], 1])
        starts = [start(options, seed, run) for run in runs]
        self.gain = np.array([each.gain for each in starts])
        self.wanted = np.array([each.wanted for each in starts])
        self.noise = np.array([[[each.settings.level * each.settings.noise]] for each in starts])
        learners = [Learner(s.w, self.rtrl.begin(s.x), _memory(options, s)) for s in starts]
        self.learners = jax.tree.map(lambda *parts: np.stack(parts), *learners)

    def train(self, cycles: int) -> Array:
        """Each run's mean squared error in the last of these cycles, at its own level."""
        with double_on_cpu():
            for _ in range(cycles):
                teacher = self.wanted
                if self.noise.any():
                    teacher = teacher + self.noise * self.rng.normal(size=teacher.shape)
                self.learners, error = _compiled(
                    self.options.trainer, self.rtrl, self.learners, self.wanted, teacher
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
            for run in zip(candidates, errors, halves(self.options, candidates), strict=True)
        ]


def _memory(options: RtrlOptions, start: Start) -> Any:
    wiring, process_noise = options.architecture, start.settings.process_noise
    if options.trainer == "gd":
        return gradient.descent_rates(wiring, options.rate, options.recurrent_rate)
    if options.trainer == "cg":
        return gradient.first_search(wiring)
    return kalman.first_filter(
        wiring, options.trainer, process_noise, options.forgetting, options.rate
    )


def _cycle(trainer: str, rtrl: Rtrl, learners: Learner, wanted: Any, teacher: Any) -> Any:
    return jax.vmap(partial(_CYCLES[trainer], rtrl))(learners, wanted, teacher)


_compiled = jit_on_one_core(_cycle, "trainer", "rtrl")
