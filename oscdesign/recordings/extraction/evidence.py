"""Whether laps repeat better than noise would, and whether several of them make one cycle."""

import numpy as np

from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES
from oscdesign.recordings.extraction.series import (
    TINY,
    centred_mean,
    known_mean,
    known_variance,
    running_mean,
    stacked,
    wander,
)
from oscdesign.values import Array

# The correlation from one "cycle" to the next that smooth noise reaches: as it is, and once its
# pace has been evened out.
_NOISE, _EVENING = 0.45, 0.4
_SURE = 3.3  # standard errors
# What a longer period adds, as an RMS share of the motion: under FAINT it is not worth having,
# and from CLEAR on it is part of the rhythm.
_FAINT, _CLEAR = 0.025, 0.06
_LIKELY, _CERTAIN = 0.05, 0.002  # chances of a match by luck
MOST_SWINGS = 5  # of a channel in one cycle, for the laps to be tried as parts of it
WANDER = 3.5  # cycles; a slow repeat with fewer may be only wander
_RESOLUTION = 16  # phases in a cycle; finer detail is mostly noise


def mismatches(laps: Laps) -> Array:
    """The share of each channel's variance that its mean cycle leaves, wander included."""
    y = centred_mean(laps.by_phase(laps.view.values), max(1, laps.lap // _RESOLUTION))
    return _unexplained(y, laps.lap) / (known_variance(y) + TINY)


def likeness(laps: Laps) -> Array:
    """The share of each channel's variance that its mean cycle holds, once wander is out."""
    y = laps.swings()
    variance = known_variance(y)
    moving = variance > 1e-20 * known_mean(laps.view.values**2)
    return moving * np.maximum(1 - _unexplained(y, laps.lap) / (variance + TINY), 0)


def is_rhythm(laps: Laps) -> bool:
    return surprise(laps) > _SURE


def surprise(laps: Laps) -> float:
    """Fisher's z for the cycles' likeness, over what noise gives, in standard errors."""
    y = _leading(laps)
    evened = laps.by_phase(y)
    known = np.nan_to_num(evened)
    # Bartlett's count of the independent values, in time and across the channels.
    products = np.fft.irfft(np.sum(np.abs(np.fft.rfft(known, 2 * known.shape[1])) ** 2, axis=0))
    memory = 2 * np.sum((products[: laps.lap // 2] / (products[0] + TINY)) ** 2) - 1
    covariance = known @ known.T
    channels = np.trace(covariance) ** 2 / (np.sum(covariance**2) + TINY)
    rate = channels / max(memory, 1)  # for each sample
    # Evening out the pace makes noise look alike too, the more so the less a cycle holds.
    freed = min(1, 2 / (rate * laps.lap + TINY))
    readings = [
        (y, round(laps.period / laps.view.step), _NOISE),
        (evened, laps.lap, _NOISE + freed * _EVENING),
    ]
    scores = []
    for values, lag, usual in readings:
        pairs = np.count_nonzero(~np.isnan(values[:, lag:] - values[:, :-lag])) / len(y)
        excess = np.arctanh(_correlation(values, lag)) - np.arctanh(usual)
        scores.append(excess * np.sqrt(max(rate * pairs - 1 / 2, 0)))
    # The best channels of many, and the best part of a long recording, match by luck more often.
    moving = np.count_nonzero(np.ptp(laps.view.values, axis=1))
    tries = moving / len(y) / laps.matched.mean()
    global DEBUG
    DEBUG = (*scores, _correlation(evened, laps.lap), rate * pairs, tries, freed)
    return float(max(scores) - np.sqrt(np.log(max(tries, 1)) / 2))


def is_multiple(laps: Laps, times: int, row_step: float, singly: bool = True) -> bool | None:
    """Whether the true period is so many of these laps. None if that is too close to call."""
    lap, cycles = laps.lap, np.count_nonzero(laps.matched) / laps.lap
    if cycles < FEWEST_CYCLES * times:
        return False
    values = laps.by_phase(laps.view.values)
    # A limp may show in timing alone, so time is one more channel.
    values = np.vstack([values, laps.by_phase(laps.view.time) * 2 * np.pi / laps.period])
    known = laps.by_phase(np.vstack([laps.view.known, laps.matched]) & laps.matched)
    width = max(1, lap // _RESOLUTION)
    swings = (values - wander(values, n * lap, known[-1]) for n in (1, times))
    fine, broad = (running_mean(y, width) for y in swings)
    fine, broad = (np.where(running_mean(known, width) == 1, y, np.nan) for y in (fine, broad))
    variance = known_variance(broad) + 1e-18 * known_mean(values**2) + TINY
    variance[-1] = 1
    weights = np.r_[laps.weights, 0] / laps.weights.sum()
    short, long = _unexplained(broad, lap) / variance, _unexplained(broad, times * lap) / variance
    added = short - long
    # Wander blurs that comparison, and less so once the mean over one lap is taken out.
    ratio = np.minimum(
        long / (short + TINY), _unexplained(fine, times * lap) / (_unexplained(fine, lap) + TINY)
    )
    # Straight lines between rows are wrong by about this much, in a way that can alternate.
    coarse = 10 * (row_step / laps.period) ** 2
    overlap = cycles - times

    def verdict(added: float, ratio: float, freedom: float, tries: float) -> bool | None:
        share = np.sqrt(max(added, 0)) - coarse
        if share < _FAINT or ratio > 1 / 2:
            return False
        # Chernoff's bound on a chi-squared variable being this small by chance.
        chance = tries * (times - 1) ** 3 * (max(ratio, 1e-12) * np.exp(1 - ratio)) ** (freedom / 2)
        if chance > (_LIKELY if share > 2 * _CLEAR else _CERTAIN):
            return False
        return True if share > _CLEAR else None

    pooled = weights @ (ratio * short) / (weights @ short + TINY)
    if times > MOST_SWINGS:
        # So slow a change is wander, unless it also reshapes the laps.
        reshaped = weights @ (_unexplained(fine, lap) / known_variance(fine + TINY).clip(TINY))
        return (
            cycles > WANDER * times
            and reshaped > (5 * _CLEAR) ** 2
            and bool(verdict(weights @ added, pooled, overlap, 1))
        )
    verdicts = [verdict(weights @ added, pooled, overlap + 3 * np.sqrt(overlap), 1)]
    # One channel of many may tell the laps apart. It must then repeat as well as the others do,
    # or else it has a rhythm of its own.
    few = times > 2 and cycles < WANDER * times
    locked = long < (_CLEAR**2 if few else 4 * np.clip(weights @ long, _CLEAR**2, 1 / 16))
    for c in np.flatnonzero(added > (3 * _CLEAR) ** 2) if singly else []:
        one = verdict(added[c], ratio[c], 2 * overlap, 10 * len(values))
        verdicts.append(one if locked[c] else None if one and times == 2 else False)
    # A few swings of wander can pass for a long cycle, unless they repeat all but exactly.
    if few and verdicts[0] and weights @ long > _CLEAR**2:
        verdicts[0] = None if pooled < 1 / 10 else False
    return True if True in verdicts else None if None in verdicts else False


def _leading(laps: Laps) -> Array:
    """The channels that give the phase, weighted, without wander, and NaN where not matched."""
    leading = laps.weights > 0
    y, width = laps.view.values[leading], max(1, laps.lap // _RESOLUTION)
    y = centred_mean(y - wander(y, laps.lap, laps.matched), width)
    y[~(laps.view.known[leading] & laps.matched)] = np.nan
    y[:, : width // 2 + 1] = y[:, -width // 2 - 1 :] = np.nan
    return y * np.sqrt(laps.weights[leading] / (known_mean(y**2) + TINY))[:, None]


def _correlation(y: Array, lag: int) -> float:
    """Across a lag. What merely changes slowly is alike at shorter lags too, and does not count."""
    early, late = y[:, :-lag], y[:, lag:]
    both = ~np.isnan(early + late)
    early, late = (np.where(both, part, np.nan) for part in (early, late))
    lags = np.unique(np.linspace(0, lag, _RESOLUTION, endpoint=False).astype(int))[1:]
    shorter = np.sum([known_mean((y[:, k:] - y[:, :-k]) ** 2) for k in lags]) / (len(lags) + 1)
    spread = min(np.sum(known_variance(early) + known_variance(late)), shorter) + TINY
    return float(np.clip(1 - (known_variance(early - late).sum() + 1e-6) / spread, 0, 1))


def _unexplained(y: Array, lap: int) -> Array:
    """Each channel's variance about its mean cycle of this length."""
    cycles = stacked(y, lap)
    freedom = np.maximum(np.count_nonzero(~np.isnan(cycles), axis=1) - 1, 0).sum(axis=1)
    squares = np.nansum((cycles - known_mean(cycles, axis=1)[:, None]) ** 2, axis=(1, 2))
    return np.where(freedom > lap / 4, squares / np.maximum(freedom, 1), known_variance(y))
