"""Run the online rule until its weights settle. Importing this imports JAX."""

from dataclasses import dataclass

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.training.forcing_rule import SAVES_PER_CYCLE, Rule, State, begin, last, learn
from oscdesign.training.lesson import ForcingOptions
from oscdesign.training.result import History
from oscdesign.values import Array, Progress

_CHUNK = 10  # cycles between looks at the weights
_MAX_HISTORY = 4000  # rows; a longer history is thinned


@dataclass(frozen=True, eq=False)
class Learned:
    W: Array
    states: Array  # the last cycle under forcing, from the teacher's phase 0
    history: History
    settled: bool


def rule_for(options: ForcingOptions) -> Rule:
    size, taught = options.size, options.taught
    forced = np.isin(np.arange(size), options.forced)
    count = 1 + min(64, fourier.bandwidth(taught, 1e-4 * options.amplitude))
    teacher = np.zeros((count, size), complex)
    teacher[:, options.forced] = fourier.harmonics(taught)[:count]
    return Rule(
        np.array([teacher.real, -teacher.imag]),
        forced,
        replaced=np.diag(forced) if options.self_only else np.tile(forced, (size, 1)),
        omega_tau=options.omega_tau,
        shape=np.zeros((size, size)) if options.shape is None else options.shape,
        rate=options.rate / options.amplitude**2,
        beta=1 / options.amplitude**2,
        squash=options.squash,
    )


def first_state(options: ForcingOptions, rng: np.random.Generator, turn: int = 1) -> State:
    """Small random weights plus a rotation, whose direction `turn` is 1 or −1."""
    size = options.size
    rotation = 0.5 * turn * (np.eye(size, k=-1) - np.eye(size, k=1))
    W = rng.uniform(-0.1, 0.1, (size, size)) + rotation
    return begin(options.amplitude * rng.uniform(-0.1, 0.1, size), W)


def train(
    options: ForcingOptions, state: State, limit: int, still: float, progress: Progress
) -> Learned:
    """Learn for `options.cycles`, or else until ten cycles move the weights by less than `still`.

    `still` is a share of the largest weight, and `limit` caps the cycles where that is the test.
    """
    rule, total = rule_for(options), options.cycles or limit
    rows, done, stride = [(0.0, state.costs, state.W)], 0, 1
    while done < total:
        cycles = min(_CHUNK, total - done)
        # A whole chunk is solved even for the last few cycles, so that it compiles once.
        states = State(*(part[: cycles * SAVES_PER_CYCLE] for part in learn(rule, state, _CHUNK)))
        for save, row in enumerate(zip(states.costs, states.W, strict=True), 1):
            if (done * SAVES_PER_CYCLE + save) % stride == 0:
                rows.append((done + save / SAVES_PER_CYCLE, *row))
        if len(rows) > _MAX_HISTORY:
            rows, stride = rows[::2], 2 * stride
        moved = np.abs(states.W[-1] - state.W).max() / np.abs(state.W).max()
        state, done, settled = last(states), done + cycles, bool(moved < still)
        progress(f"learning, cycle {done} of at most {total}", done / total)
        if settled and options.cycles is None:
            break
    history = _history(options, *map(np.array, zip(*rows, strict=True)))
    return Learned(state.W, np.roll(states.x[-SAVES_PER_CYCLE:], 1, axis=0), history, settled)


def _history(options: ForcingOptions, time: Array, integrals: Array, weights: Array) -> History:
    """Turn the costs' integrals into their means over a cycle about each time."""
    begins = np.clip(time - 0.5, 0, time[-1] - 1)
    cost, shape_cost = (
        np.maximum(np.interp(begins + 1, time, total) - np.interp(begins, time, total), 0)
        / (2 * np.pi)
        for total in integrals.T
    )
    error = np.sqrt(2 * cost / np.sum(options.taught.var(axis=0)))
    return History(time, error, weights, None if options.shape is None else shape_cost)
