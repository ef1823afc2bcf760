"""Number the attractors so that each keeps its number from value to value."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from oscdesign.analysis.sweeps.continuation import CLOSE, follow
from oscdesign.analysis.sweeps.parameters import Variation
from oscdesign.analysis.sweeps.rows import distance
from oscdesign.values import Array, Progress

_FINEST = 5e-5  # of the range


@dataclass(frozen=True)
class Event:
    """`change` is "appears" or "vanishes", as the parameter rises."""

    value: float
    kind: str
    change: str
    branch: int
    cause: str


def along_line(
    variation: Variation, values: Array, rows: Array, progress: Progress
) -> tuple[Array, list[Event]]:
    """For one rising parameter. An attractor that no start reached is added, with a share of 0."""
    cells = [list(rows[rows["cell"] == k]) for k in range(len(values))]
    numbers, events = count(), list[Event]()
    for row in cells[0]:
        row["branch"] = next(numbers)
    finest = _FINEST * np.ptp(values)

    def carry(row: Array, k: int, to: int) -> Array | None:
        """The same attractor in a neighbouring cell, if it lasts that far."""
        half = variation.at(values[to, None]).box.half
        near = [other for other in cells[to] if distance(row, other, half) < CLOSE]
        rivals = [r for r in cells[k] if near and distance(near[0], r, half) < 2 * CLOSE]
        if len(near) == len(rivals) == 1:
            return near[0]
        end = follow(variation, row, float(values[k]), float(values[to]), finest)
        if end.cause is not None:
            change = "vanishes" if to > k else "appears"
            events.append(Event(end.value, str(row["kind"]), change, int(row["branch"]), end.cause))
            return None
        same = min(cells[to], key=lambda other: float(distance(end.row, other, half)), default=None)
        if same is None or distance(end.row, same, half) > CLOSE / 10:
            cells[to].append(same := end.row.copy())
            same["cell"], same["share"], same["branch"] = to, 0, -1
        return same

    for k in range(len(values) - 1):
        progress("following the attractors", k / len(values))
        for row in cells[k + 1]:
            row["branch"] = -1
        for row in cells[k]:
            if (later := carry(row, k, k + 1)) is not None and later["branch"] < 0:
                later["branch"] = row["branch"]
            elif later is not None:
                middle, kind = float(values[k : k + 2].mean()), str(row["kind"])
                cause = f"it merges with branch {later['branch']}, between two values"
                events.append(Event(middle, kind, "vanishes", int(row["branch"]), cause))
        for new in [row for row in cells[k + 1] if row["branch"] < 0]:
            new["branch"] = next(numbers)
            for back in range(k + 1, 0, -1):
                if (earlier := carry(new, back, back - 1)) is None:
                    break
                if earlier["branch"] >= 0:
                    middle, kind = float(values[back - 1 : back + 1].mean()), str(new["kind"])
                    cause = f"it splits from branch {earlier['branch']}, between two values"
                    events.append(Event(middle, kind, "appears", int(new["branch"]), cause))
                    break
                earlier["branch"], new = new["branch"], earlier
    found = np.array([row for cell in cells for row in cell], rows.dtype)
    return found, sorted(events, key=lambda event: event.value)


def over_plane(rows: Array, shape: tuple[int, ...], half: Array) -> Array:
    """For two parameters: attractors that are close in neighbouring cells share a number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts = np.searchsorted(rows["cell"], np.arange(np.prod(shape) + shape[1] + 1))
    links = [np.zeros((2, 0), int)]
    for shift, inside in ((1, (rows["cell"] + 1) % shape[1] > 0), (shape[1], True)):
        first, end = firsts[rows["cell"] + shift], firsts[rows["cell"] + shift + 1]
        nearest, gap = np.zeros(len(rows), int), np.full(len(rows), CLOSE)
        for k in range((end - first).max(initial=0)):
            other = np.minimum(first + k, len(rows) - 1)
            apart = np.where(inside & (first + k < end), distance(rows, rows[other], half), np.inf)
            nearest, gap = np.where(apart < gap, other, nearest), np.minimum(apart, gap)
        links.append(np.array([np.flatnonzero(gap < CLOSE), nearest[gap < CLOSE]]))
    pairs = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(rows),) * 2)
    rows["branch"] = connected_components(graph, directed=False)[1]
    return rows
