"""Lock a loop to measured channels, by way of a `Follower`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.runtime.loop.bounds import UNBOUNDED
from oscdesign.runtime.loop.filter_bank import PHASE, RATE
from oscdesign.runtime.loop.follower import BAND, Follower, looked_up
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.phase_lock import FIRST_DOUBT
from oscdesign.runtime.loop.readings import one
from oscdesign.runtime.loop.setup import Setup
from oscdesign.runtime.loop.state import Controls
from oscdesign.values import Array

ROWS = 64  # of a cycle's table
WILD = 8.0  # standard deviations; a sample further than this from the mean is a glitch
UNSEEN = 1.0  # cycles without a sample, after which it halts
_QUIET_MARGIN, _LEAST_QUIET = 0.25, 0.55  # strides, as wearers linger where the model does not


class Templates(NamedTuple):
    """The followed channels' cycles."""

    mean: Array
    deviation: Array
    cycles: Array  # (gaits or recordings, ROWS, channels), standardised
    limbs: Array  # to which each belongs
    longest_quiet: float  # strides for which a walking wearer's channels might keep still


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
    limbs = columns * (len(setup.limbs) if setup.limbs else 0) // len(setup.channels)
    # For each number of rows, whether the cycle anywhere stays within the band for that many.
    moves = [abs(np.roll(cycles, -k, axis=1) - cycles).max(axis=2) for k in range(ROWS)]
    quiet = np.sum(np.maximum.accumulate(moves).min(axis=(1, 2)) < BAND) / ROWS
    return Templates(
        mean, deviation, np.array(cycles), limbs, max(quiet + _QUIET_MARGIN, _LEAST_QUIET)
    )


def followed(
    ops: Ops, setup: Setup, controls: Controls, measured: Mapping[str, Any], phase: Number
) -> Controls:
    """`phase` is the net's own."""
    if not isinstance(measured, Mapping):
        raise InputError("give follow() the channels by name, as in {'hip': 12.3}")
    xp, lock, follower = ops.xp, controls.lock, controls.follower
    if not measured:
        return controls
    names: Sequence[str] = sorted({*measured, *(follower.names if follower else ())}, key=str)
    templates = templates_of(setup, tuple(names))
    if follower is None or len(names) > len(follower.names):
        follower = Follower.of(names)
    elif ops.perhaps(lock.engaged == 0):
        follower = ops.pick(lock.engaged == 0, Follower.of(names), follower)
    given = xp.asarray([one(ops, name, measured.get(name), UNBOUNDED) for name in names])
    samples = (given - templates.mean) / templates.deviation
    seen, absent = abs(samples) < WILD, (given == UNBOUNDED).all()
    # A wearer who cannot be seen is not walked on.
    overdue = absent & ((lock.engaged == 0) | (lock.since > UNSEEN))
    lost = ops.pick(overdue, 1, (~seen & (given < UNBOUNDED)).sum())
    gap, read = ops.pick(overdue, UNSEEN, lock.since), seen.any() | (lost > 0)
    if not ops.perhaps(read):
        return controls._replace(follower=follower)

    shares = controls.shares.value if setup.commands else controls.mix.value
    table = (shares[:, None, None] * templates.cycles).sum(axis=0)
    shifts = (setup.limbs.delays - controls.slide.value)[templates.limbs] if setup.limbs else 0

    def cycle(phases: Array) -> tuple[Array, Array]:
        return looked_up(ops, table, phases[:, None] + shifts)

    with ops.precise():
        samples, quiet = xp.where(seen, samples, 0), templates.longest_quiet
        later, halts = follower.read(ops, samples, 1.0 * seen, lost, gap, cycle, quiet)
    found, rate = (ops.number(later.bank.leader[k]) for k in (PHASE, RATE))
    doubt = ops.pick(later.fits, 0.0, FIRST_DOUBT)
    steered = lock.set(ops, ops.pick(halts, 0.0, rate), found - phase, doubt)
    follower, lock = ops.pick(read, (later, steered), (follower, lock))
    return controls._replace(follower=follower, lock=lock, busy=1.0)
