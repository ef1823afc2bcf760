"""Change a limb network's gait by sliding its delays.

Dragging a limb to its new delay by the coupling would shrink its stride. So each limb runs
on its own clock, a little fast or slow, and the coupling has nothing to correct.
"""

import numpy as np

from oscdesign.runtime.loop.easing import Blend
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.runners import Drive
from oscdesign.systems.limbs import turns_of
from oscdesign.values import Array

# The most by which the limbs' clocks differ, and the share of that by which one is slow. A slow
# limb falls short of a stride in each period, and the net's step is stable only so much longer.
MOST_SLIP, SLOW_SHARE = 0.4, 0.25
TIE = 1e-3  # cycles; choices closer than this are not left to rounding


def aimed(ops: Ops, slide: Blend, delays: Array, cycles: Number) -> Blend:
    """By the way that moves the limbs least against each other."""
    xp, change = ops.xp, (delays - slide.value) % 1
    ways = (change - change[:, None] + TIE) % 1 - TIE  # each has one limb that moves least
    best = (ways.max(axis=1) + TIE * np.arange(len(change)) / len(change)).argmin()
    span = -(ways[best] + change[best])
    shortest = 1.5 * ops.number(span.max() - span.min()) / MOST_SLIP
    length = ops.clip(cycles, shortest + 1e-6, 1e12)
    later = Blend(delays, delays + span, span, 1.0, length)
    return ops.pick(xp.all(delays == slide.goal), slide, later)


def driving(ops: Ops, drive: Drive, slide: Blend) -> Drive:
    slope = slide.slope
    clocks = 1 + (1 - SLOW_SHARE) * slope.max(axis=0) + SLOW_SHARE * slope.min(axis=0) - slope
    sliding = ops.pick(slide.left > 0, 1.0, 0.0)
    return drive._replace(turns=turns_of(slide.value), clocks=clocks, sliding=sliding)
