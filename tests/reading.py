"""Read a source as `inspect` does, and stop before a cycle is looked for."""

from dataclasses import dataclass

import numpy as np

from oscdesign.recordings.diagnostics import Diagnostics
from oscdesign.recordings.readers.read import read

TIME = 0.02 * np.arange(60)
HIP = np.round(0.5 * np.sin(2 * np.pi * TIME / 0.46), 4)
KNEE = np.round(0.9 + 0.4 * np.cos(2 * np.pi * TIME / 0.46), 4)


@dataclass
class Read:
    time: np.ndarray
    channels: dict[str, np.ndarray]
    units: dict[str, str]
    time_unit: str
    period: float | None
    dropped: dict[str, str]
    remarks: str

    def check(self, names=("hip", "knee"), time=TIME, unit="s", values=(HIP, KNEE)):
        assert (tuple(self.channels), self.time_unit) == (tuple(names), unit)
        np.testing.assert_allclose(self.time, time, rtol=0, atol=1e-6)
        np.testing.assert_allclose(list(self.channels.values()), values, rtol=0, atol=1e-6)


def selected(source, **options):
    defaults = dict.fromkeys(["dt", "time", "columns", "demo", "topic"])
    chosen = read(source, found := Diagnostics(), timeless=False, **defaults | options)
    recording, clock = chosen.recording, chosen.clock
    channels = dict(zip(recording.channels, recording.values, strict=True))
    remarks = " ".join(found.remarks)
    return Read(
        recording.time, channels, chosen.units, clock.unit, clock.period, found.dropped, remarks
    )


def from_text(folder, text, name="log.csv", **options):
    (folder / name).write_text(text, encoding="utf-8")
    return selected(folder / name, **options)


def lines(*columns, between=","):
    """A column may be one cell, which is then in every row."""
    rows = max(len(column) for column in columns if not np.isscalar(column))
    columns = [[column] * rows if np.isscalar(column) else column for column in columns]
    return "".join(between.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
