"""A first, rough phase: each period-long window is matched to a typical one."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oscdesign.recordings.extraction.series import TINY, centred_mean
from oscdesign.values import Array

_HARMONICS = 8  # that windows are compared on
_SHIFTS, _MOVES = 32, 6  # in a period, and the most that half a period can add or lose
_MOVE_PRICE = 0.15  # of the largest move, where a perfect match earns 1
_LANE, _OVERLAP = 256, 16  # hops
_VOTERS = 64  # windows that choose the typical one


def rough_lead(y: Array, lap: int) -> tuple[Array, Array, Array]:
    """For hops of half a period: the time, the lead over a steady clock, and whether it matches."""
    starts = np.arange(0, y.shape[1] - lap + 1, lap // 2)
    k = np.arange(1, min(_HARMONICS + 1, lap // 2))
    waves = np.exp(-2j * np.pi * np.outer(np.arange(lap), k) / lap)
    windows = np.ascontiguousarray(sliding_window_view(y, lap, axis=1)[:, :: lap // 2])
    series = (windows @ waves.view(float)).view(complex) * waves[starts % lap]
    turns = np.exp(-2j * np.pi * np.outer(k, np.arange(_SHIFTS)) / _SHIFTS)
    power = np.einsum("cwk,cwk->w", series, series.conj()).real + TINY
    pattern = _typical(series, power, turns)
    overlap = np.einsum("cwk,ck->wk", series, series[:, pattern].conj()) @ turns
    match = (2 * overlap.real / (power + power[pattern])[:, None]).astype(np.float32)
    shifts = _likeliest(match)
    along = centred_mean(match[np.arange(len(match)), shifts], 3)
    return starts / lap + 0.5, np.unwrap(shifts / _SHIFTS, period=1), along > along.max() / 2


def _typical(series: Array, power: Array, turns: Array) -> int:
    """Of the windows that the next period repeats, the one that is most like the others."""
    both = power[:-2] + power[2:]
    repeated = np.einsum("cwk,cwk->w", series[:, :-2], series[:, 2:].conj()).real
    lively = np.quantile(both, 0.5, weights=np.sqrt(both), method="inverted_cdf")
    likeness = repeated / (both + lively / 8)  # a rest is no repeat
    voters = np.flatnonzero(likeness >= min(likeness.max(), 0.7 * likeness.max()))
    voters = voters[:: 1 + len(voters) // _VOTERS]
    some = series[:, voters]
    overlap = (np.einsum("cak,cbk->abk", some, some.conj()) @ turns).real.max(axis=-1)
    alike = 2 * overlap / np.add.outer(power[voters], power[voters])
    return int(voters[np.sum(np.maximum(alike, 0) ** 4, axis=1).argmax()])


def _likeliest(scores: Array) -> Array:
    """Viterbi's path through scores shaped (hops, shifts). Overlapping lanes run side by side."""
    hops = len(scores)
    length = min(hops, _LANE)
    padded = np.pad(scores, [(_OVERLAP, _OVERLAP + -hops % length), (0, 0)])
    lanes = sliding_window_view(padded, length + 2 * _OVERLAP, axis=0)[::length].T.copy()
    moves = np.arange(-_MOVES, _MOVES + 1)[:, None]
    costs = (_MOVE_PRICE * (moves / _MOVES) ** 2).astype(np.float32)
    sources = (np.arange(_SHIFTS) - moves) % _SHIFTS
    for before, score in pairwise(lanes):
        score += (before[sources] - costs[..., None]).max(axis=0)
    path, each = [lanes[-1].argmax(axis=0)], np.arange(lanes.shape[2])
    for score in lanes[-2::-1]:
        options = sources[:, path[-1]]
        path.append(options[(score[options, each] - costs).argmax(axis=0), each])
    return np.array(path[::-1])[_OVERLAP:-_OVERLAP].T.ravel()[:hops]
