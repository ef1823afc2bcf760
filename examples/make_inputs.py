"""Write the example inputs: a shape matrix, and a made-up three-joint leg, clean and as logged."""

from pathlib import Path

import numpy as np

here = Path(__file__).parent
np.save(here / "A.npy", np.array([[1.0, -0.5], [-0.5, 2.0]]))

PERIOD, ROWS = 1.1, 110


def leg(phase: np.ndarray) -> np.ndarray:
    def bump(centre: float, sharpness: float) -> np.ndarray:
        return np.exp(sharpness * (np.cos(2 * np.pi * (phase - centre)) - 1))

    hip = 10 + 18 * bump(0.9, 1.5) - 22 * bump(0.52, 2)
    knee = 3 + 16 * bump(0.15, 6) + 58 * bump(0.72, 3)
    ankle = 12 * bump(0.45, 3) - 24 * bump(0.63, 10) - 6 * bump(0.06, 12)
    return np.c_[hip, knee, ankle]


phase = np.arange(ROWS) / ROWS
table = np.c_[PERIOD * phase, leg(phase)]
np.savetxt(here / "gait.csv", table, "%.3f", ",", header="t,hip,knee,ankle", comments="")

# A second of standing, then eight uneven strides, with noise and a few lost values.
rng = np.random.default_rng(0)
ends = 1 + np.cumsum(np.r_[0, rng.normal(PERIOD, 0.04, 8)])
time = np.arange(0, ends[-1], 0.02)
phase = np.interp(time, ends, range(9))
joints = leg(phase) + rng.normal(0, 0.7, (len(time), 3))
joints[rng.random(joints.shape) < 0.01] = np.nan
header = "Made-up walk\nframe,time,hip,knee,ankle,forward\n,s,deg,deg,deg,m"
table = np.c_[np.arange(len(time)), time, joints, 1.3 * phase]
np.savetxt(here / "walk_log.csv", table, "%d" + ",%.2f" * 5, header=header, comments="")
