"""Write the example inputs: a shape matrix, and one made-up stride of a three-joint leg."""

from pathlib import Path

import numpy as np

here = Path(__file__).parent
np.save(here / "A.npy", np.array([[1.0, -0.5], [-0.5, 2.0]]))

PERIOD, ROWS = 1.1, 110
time = PERIOD * np.arange(ROWS) / ROWS


def bump(centre: float, sharpness: float) -> np.ndarray:
    return np.exp(sharpness * (np.cos(2 * np.pi * (time / PERIOD - centre)) - 1))


hip = 10 + 18 * bump(0.9, 1.5) - 22 * bump(0.52, 2)
knee = 3 + 16 * bump(0.15, 6) + 58 * bump(0.72, 3)
ankle = 12 * bump(0.45, 3) - 24 * bump(0.63, 10) - 6 * bump(0.06, 12)
table = np.c_[time, hip, knee, ankle]
np.savetxt(here / "gait.csv", table, "%.3f", ",", header="t,hip,knee,ankle", comments="")
