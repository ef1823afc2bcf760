"""The lags after which a recording comes back to where it was: the candidates for its period.

Each octave of lags is searched in frames a few periods long. So wander, rests and a change of
speed hide nothing, and a long recording costs no more than a short one.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from oscdesign.recordings.extraction.series import TINY, known_variance
from oscdesign.recordings.recording import Recording
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

FEWEST_CYCLES = 1.4  # that can be compared with each other
ALIKE = 0.85  # a likeness from which a channel plainly repeats
_LAG = 16  # samples in an octave's shortest lag
_FRAME, _FRAMES = 6 * _LAG, 24
_ROUNDING = 2e-3  # of the motion in a frame; a smaller repeat is in the last digit of a ramp
RIPPLE = 0.3  # of a channel's swing; a smaller repeat may be a ripple on something slower
SAME = 0.08  # periods closer than this are one


@dataclass(frozen=True, eq=False)
class Repeat:
    """The arrays have a value for each channel."""

    period: float
    merit: float  # only orders the candidates
    likeness: Array  # 1 for a perfect repeat, and 0 for no more than chance gives
    swing: Array  # RMS, of the motion at this scale
    size: Array  # RMS, of all its motion but a steady drift
    clearest: float  # the time at which it shows best

    @property
    def weights(self) -> Array:
        return weights_for(self.likeness)


def weights_for(likeness: Array) -> Array:
    """How much each channel tells of the phase. Those far behind the best are left out."""
    weights = (likeness + TINY) / (1.2 - likeness)
    return np.where(weights > weights.max() / 4, weights / weights.max(), 0)


def repeats(recording: Recording) -> list[Repeat]:
    """The likeliest first."""
    shortest = MIN_SAMPLES * recording.step
    octaves = int(np.ceil(np.log2(recording.span / FEWEST_CYCLES / shortest)))
    steps = shortest / _LAG * 2.0 ** np.arange(octaves)
    found = [repeat for octave in _octaves(recording, steps) for repeat in octave.peaks()]
    kept: list[Repeat] = []
    for repeat in sorted(found, key=lambda repeat: -repeat.merit):
        if all(abs(repeat.period / other.period - 1) > SAME for other in kept):
            kept.append(repeat)
    return kept


def repeats_near(recording: Recording, period: float) -> list[Repeat]:
    """What a given period may stand for: a repeat beside it, itself, or one a little way off."""
    lag = 3 * _LAG // 2
    [octave] = _octaves(recording, np.array([period / lag]))
    peaks = sorted(octave.peaks(), key=lambda repeat: abs(repeat.period / period - 1))
    beside = [repeat for repeat in peaks if abs(repeat.period / period - 1) < SAME]
    near = [repeat for repeat in peaks if abs(repeat.period / period - 1) < 2 * SAME]
    beside.sort(key=lambda repeat: -repeat.merit)
    return beside[:1] or [octave.at(min(lag, len(octave.score) - 1), period), *near[:1]]


class _Octave:
    """Frames shaped (channels, frames, samples), compared with themselves at every lag."""

    def __init__(self, frames: Array, times: Array, step: float, size: Array, span: float) -> None:
        self.times, self.step, self.size, self.span = times, step, size, span
        count = frames.shape[-1]
        frames = frames - frames.mean(axis=-1, keepdims=True)
        lags = np.arange(min(2 * _LAG + 2, int(count / FEWEST_CYCLES) + 3, count - 2))
        # A polynomial of one degree for each period takes up wander, but not the rhythm.
        degree = max(0, 2 * count // (3 * _LAG) - 1)
        floor = _ROUNDING**2 * frames.var(axis=-1) + (_ROUNDING**3 * size[:, None]) ** 2 + TINY
        differences = np.zeros((len(lags), *frames.shape[:2]))
        for lag in lags[1:]:
            change = frames[..., lag:] - frames[..., :-lag]
            trend = change @ _polynomials(count - lag, degree)
            rest = np.einsum("cfk,cfk->cf", change, change) - np.einsum("cfk,cfk->cf", trend, trend)
            differences[lag] = np.maximum(rest / (count - lag - degree - 1), 0) + floor
        # YIN's measure (de Cheveigné and Kawahara 2002): against the mean at shorter lags.
        usual = np.cumsum(differences, axis=0) / np.maximum(lags, 1)[:, None, None]
        usual[0] = floor
        self.mismatch = differences / usual
        self.likeness = np.maximum(1 - self.mismatch, 0)
        self.likeness[0] = 0
        self.swing = np.sqrt(usual / 2)
        # A multiple of a period repeats too, so a lag counts for what no shorter one explains.
        shorter = np.maximum.accumulate(self.likeness)[2 * lags // 3]
        own = np.maximum(self.likeness - shorter, 0) * self.likeness
        self.score = own * np.sqrt(np.minimum(self.swing / (RIPPLE * size[:, None] + TINY), 1))

    def peaks(self) -> list[Repeat]:
        curve = self.score.sum(axis=(1, 2))
        lags = range(_LAG - 1, len(curve) - 1)
        return [self.at(lag) for lag in lags if curve[lag - 1] < curve[lag] >= curve[lag + 1]]

    def at(self, lag: int, period: float | None = None) -> Repeat:
        """Without a `period`, it is found between the lags."""
        by_frame = self.score[lag].sum(axis=0)
        frames = (by_frame + TINY) / np.sum(by_frame + TINY)
        if period is None:
            before, at, after = np.sum(self.mismatch[lag - 1 : lag + 2] * self.score[lag], (1, 2))
            bend = max(before - 2 * at + after, TINY)
            period = self.step * (lag + np.clip((before - after) / (2 * bend), -1, 1))
        return Repeat(
            float(period),
            float(by_frame.mean() * (1 - period / self.span)),
            self.likeness[lag] @ frames + TINY,
            self.swing[lag] @ frames,
            self.size,
            float(np.quantile(self.times, 0.5, weights=frames, method="inverted_cdf")),
        )


def _octaves(recording: Recording, steps: Array) -> list[_Octave]:
    """One pass over the rows gives every octave its frames, and each channel its size."""
    start, span = recording.time[0], recording.span
    activity = _activity(recording)
    grids = [start + np.linspace(0, span, 2 * _FRAME * _FRAMES)[None]]
    for step in steps:
        count = min(_FRAME, int(span / step))
        length = count * step
        frames = min(_FRAMES, int(np.ceil(2 * span / length)) - 1)
        centres = np.interp((np.arange(frames) + 0.5) / frames, *activity)
        firsts = np.clip(centres - length / 2, start, start + span - length)
        grids.append(firsts[:, None] + step * np.arange(count + 1))
    edges = np.concatenate([grid.ravel() for grid in grids])
    with np.errstate(divide="ignore", invalid="ignore"):  # from one frame to the next is no box
        means, _ = recording.means(np.r_[edges, start])
    parts = np.split(means, np.cumsum([grid.size for grid in grids])[:-1], axis=1)
    whole, *frames_of = (
        part.reshape(-1, *grid.shape)[..., :-1] for part, grid in zip(parts, grids, strict=True)
    )
    line = _polynomials(whole.shape[-1], 1)
    size = np.std(whole - whole @ line @ line.T, axis=(1, 2))
    # Slow octaves see less of a fast rhythm, and a straight ramp has no size at all.
    size = np.maximum(size, frames_of[0].std(axis=-1).mean(axis=-1)) if frames_of else size
    return [
        _Octave(frames, grid.mean(axis=1), step, size, span)
        for frames, grid, step in zip(frames_of, grids[1:], steps, strict=True)
    ]


def _activity(recording: Recording) -> tuple[Array, Array]:
    """The share of all its motion that is over by some times, and those times.

    Frames are placed by this, so that a short walk in a long log gets most of them.
    """
    count = len(recording.time)
    blocks = min(_FRAME, count // MIN_SAMPLES)
    edges = np.linspace(0, count - 1, blocks + 1).astype(int)
    rows = np.random.default_rng(0).integers(edges[:-1], edges[1:] + 1, (_FRAME, blocks)).T
    variance = known_variance(np.array([y[rows] for y in recording.values]))
    shares = np.sum(variance / (variance.mean(axis=1, keepdims=True) + TINY), axis=0) + TINY
    # Half of them are spread evenly, so that one jolt does not draw them all.
    done = np.r_[0, np.cumsum(shares + shares.mean())]
    return done / done[-1], recording.time[edges]


@cache
def _polynomials(count: int, degree: int) -> Array:
    """Orthonormal columns."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, count), degree + 1))[0]
