"""A designed sense beside what was wanted of it."""

import numpy as np
from matplotlib.figure import Figure

from oscdesign.training.senses import SenseResult
from oscdesign.views.style import BLUE, GREY, Picture


def sense_figure(result: SenseResult) -> Figure:
    axes = (figure := Picture((7, 4))).subplots()
    phases = np.arange(len(result.wanted)) / len(result.wanted)
    axes.plot(phases, result.wanted, color=GREY, linewidth=4.5, label="wanted")
    axes.plot(phases, result.found, color=BLUE, label="designed")
    verdict = "" if result.passed else "MISSED: "
    axes.set_title(f"{verdict}The sense {result.name}, error {result.error:.1%}", parse_math=False)
    axes.set(xlabel="phase", ylabel="change of rate for an input of 1", xlim=(0, 1))
    axes.legend(frameon=False)
    return figure
