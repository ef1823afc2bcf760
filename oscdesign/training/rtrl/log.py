"""The course of every run, in memory that does not grow with the cycles."""

import numpy as np

from oscdesign.training.result import History
from oscdesign.training.rtrl.restarts import Checkpoint

_MAX_ROWS = 1000


class Log:
    def __init__(self) -> None:
        self._rows: list[np.ndarray] = []
        self._added, self._stride = 0, 1

    def add(self, runs: list[Checkpoint]) -> None:
        """The newest row is always kept. The others are thinned evenly once there are many."""
        if self._rows and (self._added - 1) % self._stride:
            self._rows.pop()
        self._rows.append(np.array([(run.cycles, run.error, run.p_ss) for run in runs]))
        self._added += 1
        if len(self._rows) > _MAX_ROWS:
            self._rows, self._stride = self._rows[::2], 2 * self._stride

    def history(self, run: int, kept: int | None = None) -> History:
        cycles, error, p_ss = np.array([row[run] for row in self._rows]).T
        return History(cycles, error, p_ss=p_ss, kept=kept)
