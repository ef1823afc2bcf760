"""Jouffroy's claims on shaping a finished oscillator: by α, by the time constants, by the input.

It prints what the sweeps find, and draws them in shaping.png.
"""

import numpy as np
from matplotlib.figure import Figure

import oscdesign
from oscdesign.views.style import PALETTE
from oscdesign.views.sweep_plots import plot_bifurcations, plot_figure

net = oscdesign.ContinuousNet([[-1.31, -1.27], [1.19, -1.13]], squash=oscdesign.Squash("alpha", 2))
CASES = {
    "alpha": ("α turns sines into larger triangles", np.linspace(1, 10, 46), (2, 4, 10)),
    "tau": ("Both τ change only the speed", np.linspace(0.5, 2, 16), (0.5, 1, 2)),
    "tau1": ("One τ shrinks its neuron", np.linspace(0.5, 2, 16), (0.5, 1, 2)),
    "input1": ("The input slows the cycle, then ends it", np.linspace(0, 1, 21), (0, 0.3, 0.4)),
}

figure = Figure((15, 9), layout="constrained")
for panels, (name, (title, values, shown)) in zip(
    figure.subplots(3, 4).T, CASES.items(), strict=True
):
    found = oscdesign.sweep(net, {name: values})
    print(found)
    plot_bifurcations(panels[0], found).set_title(title)
    plot_figure(panels[1], found, "period").sharex(panels[0])
    for value, colour in zip(shown, PALETTE, strict=False):
        cell = np.abs(values - value).argmin()
        [row] = found.rows[found.rows["cell"] == cell]
        print(f"  At {value:g}: period {row['period']:.3f}, amplitudes {row['half'].round(3)}")
        lap = oscdesign.simulate(
            found.net_at(cell), 1.02 * row["period"], start=row["state"]
        ).states
        panels[2].plot(*lap.T, color=colour, label=f"{name} = {value:g}")
    panels[2].set(xlabel="x1", ylabel="x2")
    panels[2].margins(y=0.18)
    panels[2].legend(frameon=False, loc="upper center", ncols=3, fontsize=8, columnspacing=1)
figure.savefig("shaping.png", dpi=80)
