"""A rhythm that nothing declares must be a fair part of what was recorded."""

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction.cycle import Cycle
from oscdesign.recordings.extraction.period import FAINTEST, Rhythm
from oscdesign.recordings.extraction.series import TINY, lengths


def check_prominence(cycle: Cycle, rhythm: Rhythm, span: float) -> None:
    """Mains hum repeats well, and so may a few channels of a dance. Neither is its rhythm."""
    remedy = f"give `data_period={cycle.period:.4g}` if that is the rhythm"
    swings = np.array([channel.samples.std() for channel in cycle.channels])
    shares = rhythm.laps.weights * swings / (rhythm.repeat.size + TINY)
    share = shares.max() * np.sqrt(lengths(cycle.spans).sum() / span)
    if share < FAINTEST:
        raise InputError(
            f"only a ripple repeats, at {share:.1%} of the motion: {remedy}, or pick a span with "
            "`between`"
        )
    follows = swings > np.array([channel.scatter for channel in cycle.channels]) / 2
    strays = ~follows & [channel.restless for channel in cycle.channels]
    if strays.sum() > 2 * follows.sum():
        raise InputError(
            f"only {follows.sum()} of its channels repeat, and {strays.sum()} move in other ways: "
            f"{remedy}, or pick them with `columns`"
        )
