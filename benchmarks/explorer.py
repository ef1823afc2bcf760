"""Frames a second while a slider moves. It needs a display: `xvfb-run` will do."""

import time

import numpy as np
from common import ROOT, heading, row
from matplotlib import pyplot

import oscdesign

SECONDS = 10


def frames_a_second(net, name, low, high):
    explorer = oscdesign.explore(net, block=False)
    canvas = explorer.canvas
    while explorer.busy:  # the first scans compile
        canvas.start_event_loop(0.1)
    began, before = time.perf_counter(), explorer.drafts

    def move():
        share = 0.5 - 0.5 * np.cos(2 * np.pi * (time.perf_counter() - began) / 5)
        explorer.sliders[name].set_val(low + share * (high - low))

    timer = canvas.new_timer(16)
    timer.add_callback(move)
    timer.start()
    canvas.start_event_loop(SECONDS)
    rate = (explorer.drafts - before) / (time.perf_counter() - began)
    timer.stop()
    pyplot.close(explorer.figure)
    return rate


if __name__ == "__main__":
    published = oscdesign.ContinuousNet([[-1.31, -1.27], [1.19, -1.13]])
    bistable = oscdesign.load(ROOT / "examples/bistable.json")
    heading("Net", "Slider", "New basins a second")
    for title, net, name, *span in [
        ("Two neurons, through a Hopf point", published, "w1,1", -2.5, 0),
        ("Two neurons, bistable", bistable, "input1", -0.5, 0.5),
        ("A gait of 7 neurons", oscdesign.fit(ROOT / "examples/gait.csv").model, "gain", 0.7, 1.3),
        ("A discrete 6R", oscdesign.fit("eight", net="6R").model, "gain", 0.98, 1.02),
    ]:
        row(
            title, f"{name} from {span[0]} to {span[1]}", f"{frames_a_second(net, name, *span):.1f}"
        )
