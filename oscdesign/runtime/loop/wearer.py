"""Lock a loop to measured channels, by way of a `Follower`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.runtime.loop.follower import Follower
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.phase_lock import FIRST_DOUBT
from oscdesign.runtime.loop.readings import one
from oscdesign.runtime.loop.setup import UNBOUNDED, Setup
from oscdesign.runtime.loop.state import Controls
from oscdesign.values import Array

ROWS = 64  # of a cycle's table
WILD = 8.0  # standard deviations; a sample further than this from the mean is a glitch


class Templates(NamedTuple):
    """The followed channels' cycles."""

    mean: Array
    deviation: Array
    cycles: Array  # (gaits or recordings, ROWS + 1, channels), standardised
    limbs: Array  # to which each belongs


@lru_cache(maxsize=16)
def templates_of(setup: Setup, names: tuple[str, ...]) -> Templates:
    first = setup.prepared[0]
    for name in names:
        if name not in setup.channels:
            raise InputError(f"{name!r} is not among the channels: {', '.join(setup.channels)}")
        if not first.net.moving[setup.channels.index(name)]:
            raise InputError(f"{name!r} is constant, so it has no phase to follow")
    columns = np.array([setup.channels.index(name) for name in names])
    mean, deviation = first.cycle[:, columns].mean(axis=0), first.cycle[:, columns].std(axis=0)
    cycles = [
        fourier.resample((cycle[:, columns] - mean) / deviation, ROWS, gait.origin)
        for gait in setup.prepared
        for cycle in gait.cycles
    ]
    limbs = columns * len(setup.limbs or "") // len(setup.channels)
    return Templates(mean, deviation, np.array(cycles)[:, np.arange(ROWS + 1) % ROWS], limbs)


def followed(
    ops: Ops, setup: Setup, controls: Controls, measured: Mapping[str, Any], phase: Number
) -> Controls:
    """`phase` is the net's own."""
    if not isinstance(measured, Mapping):
        raise InputError("give `follow` the channels by name, as in {'hip': 12.3}")
    xp, lock, follower = ops.xp, controls.lock, controls.follower
    if not measured:
        return controls
    names: Sequence[str] = sorted({*measured, *(follower.levels if follower else ())}, key=str)
    templates = templates_of(setup, tuple(names))
    if follower is None or len(names) > len(follower.levels):
        follower = Follower.of(names)
    elif ops.perhaps(lock.engaged == 0):
        follower = ops.pick(lock.engaged == 0, Follower.of(names), follower)
    given = xp.asarray([one(ops, name, measured.get(name), UNBOUNDED) for name in names])
    samples = (given - templates.mean) / templates.deviation
    seen = abs(samples) < WILD
    if not ops.perhaps(seen.any()):
        return controls._replace(follower=follower)

    shares = controls.shares.value if setup.commands else controls.mix.value
    table = (
        xp.tensordot(shares, templates.cycles, 1)
        if len(shares) > 1
        else xp.asarray(templates.cycles[0])
    )
    shifts = (setup.limbs.delays - controls.slide.value)[templates.limbs] if setup.limbs else 0

    def cycle(phases: Array) -> tuple[Array, Array]:
        row, part = divmod((phases[:, None] + shifts) * ROWS, 1)
        row, columns = row.astype(int) % ROWS, np.arange(len(names))
        before, after = table[row, columns], table[row + 1, columns]
        return before + part * (after - before), ROWS * (after - before)

    with ops.precise():
        later = follower.read(ops, xp.where(seen, samples, 0), 1.0 * seen, lock.since, cycle)
    found, rate, fits = later.estimate(ops)
    steered = lock.set(ops, rate, found - phase, ops.pick(fits, 0.0, FIRST_DOUBT))
    follower, lock = ops.pick(seen.any(), (later, steered), (follower, lock))
    return controls._replace(follower=follower, lock=lock, busy=1.0)
