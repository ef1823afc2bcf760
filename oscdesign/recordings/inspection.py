"""Read a recording, and say what was found in it."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from oscdesign.disk import PathLike, blaming
from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import Diagnostics, dropped_lines
from oscdesign.recordings.extraction.cycle import Cycle
from oscdesign.recordings.extraction.extract import extract
from oscdesign.recordings.readers.channels import Columns
from oscdesign.recordings.readers.read import read
from oscdesign.recordings.recording import Recording
from oscdesign.targets.target import FROM_RECORDING, MIN_SAMPLES, Target
from oscdesign.values import numbers, positive


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """The cycle in a recording. `target` is what `fit` would be given."""

    cycle: Cycle
    target: Target
    rows: int
    time_column: str | None
    time_unit: str
    units: dict[str, str]  # of the channels, where the file has a row of them
    dropped: dict[str, str]  # name to reason
    remarks: tuple[str, ...]

    plot: ClassVar[Callable[..., Any]]  # `oscdesign.methods` attaches it

    @property
    def period(self) -> float:
        return self.cycle.period

    @property
    def cycles(self) -> float:
        return self.cycle.count

    @property
    def channels(self) -> tuple[str, ...]:
        return self.cycle.names

    @cached_property
    def scatter(self) -> float | None:
        """The rows' RMS distance from the mean cycle, on the scale of a fit's error."""
        return None if self.cycle.single else self._overall("scatter")

    @cached_property
    def closing_gap(self) -> float | None:
        """How far a single cycle ended from its start, on the same scale."""
        return self._overall("gap") if self.cycle.single else None

    @cached_property
    def standard_error(self) -> float:
        """How far noise and scatter may have put the cycle off, on the same scale."""
        return self._overall("standard_error")

    @property
    def span(self) -> tuple[float, float]:
        """The first and last time that was used."""
        return float(self.cycle.spans[0, 0]), float(self.cycle.spans[-1, 1])

    def all_remarks(self) -> list[str]:
        """All that was left out or changed."""
        lines = dropped_lines(self.dropped)
        if self.closing_gap:
            widest = max(self.cycle.channels, key=lambda channel: abs(channel.gap))
            name = widest.name
            size = f"{abs(widest.gap):.3g} {self.units.get(name, '')}".rstrip()
            lines.append(
                f"Closed the cycle by spreading its gap evenly: at most {size}, in {name!r}."
            )
        if self.time_unit not in ("", "s") and self.target.period == self.period:
            lines.append(f"The period is in {self.time_unit}. To change that, fit with `period`.")
        return [*self.remarks, *lines]

    def figures(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "period": self.period,
            "period_spread": self.cycle.spread,
            "cycles": self.cycles,
            "span": list(self.span),
            "rows": self.rows,
            "time_column": self.time_column,
            "time_unit": self.time_unit or None,
            "channels": list(self.channels),
            "units": self.units,
            "dropped": self.dropped,
            "closing_gap": self.closing_gap,
            "scatter": self.scatter,
            "standard_error": self.standard_error,
            "remarks": list(self.remarks),
        }

    def _overall(self, figure: str) -> float:
        sizes = np.array([getattr(channel, figure) for channel in self.cycle.channels])
        moving = self.target.moving
        return float(np.sqrt(np.mean((sizes[moving] / self.target.deviation[moving]) ** 2)))


def inspect(
    source: PathLike | ArrayLike,
    *,
    dt: float | None = None,
    columns: Columns = None,
    time: int | str | None = None,
    between: ArrayLike | None = None,
    data_period: float | None = None,
    demo: int | str | None = None,
    topic: str | None = None,
    period: float | None = None,
) -> Inspection:
    """Find the cycle in a file or an array. Bad or unclear input raises `InputError`.

    Args:
        source: A file, or an array or DataFrame with a row for each time.
        dt: The time between rows, where there is no time column.
        columns: The names or indices of the columns to use.
        time: The name or index of the time column, or "none" if no column is time.
        between: The first and last time to use.
        data_period: The recording's period, where it cannot be found.
        demo: The index or name of the demonstration, sheet or section to read.
        topic: The topic to read from a ROS bag, where there is a choice.
        period: The period to give the target. By default, the recording's.
    """
    if data_period is not None:
        data_period = positive("`data_period`", data_period)
    found = Diagnostics(named=columns is not None)
    with (
        blaming(source) if isinstance(source, str | os.PathLike) else nullcontext(),
        threadpool_limits(1, "blas"),  # threads slow these small products down
    ):
        chosen = read(
            source,
            found,
            dt=dt,
            time=time,
            columns=columns,
            demo=demo,
            topic=topic,
            timeless=period is not None,
        )
        recording, declared = chosen.recording, chosen.clock.period
        if between is not None:
            recording = _between(recording, between)
            declared = None if chosen.clock.loops else declared
        cycle = extract(recording, data_period or declared, found)
        known = {
            name: np.transpose([getattr(channel, name) for channel in cycle.channels])
            for name in FROM_RECORDING
        }
        target = Target(cycle.samples, period or cycle.period, cycle.names, **known)
    units = {name: chosen.units[name] for name in cycle.names if chosen.units[name]}
    rows, unit = len(recording.time), chosen.clock.unit
    return Inspection(
        cycle, target, rows, chosen.time_name, unit, units, found.dropped, tuple(found.remarks)
    )


def _between(recording: Recording, between: ArrayLike) -> Recording:
    start, end = numbers("`between`", between, (2,))
    part = recording.between(start, end)
    if len(part.time) < MIN_SAMPLES:
        raise InputError(
            f"`between=({start:g}, {end:g})` holds {len(part.time)} rows, as its time runs from "
            f"{recording.time[0]:.8g} to {recording.time[-1]:.8g}: give a span within that"
        )
    return part
