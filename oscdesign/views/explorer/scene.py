"""The explorer's moving parts. They are changed in place, as drawing afresh is too slow."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import PcolorImage

from oscdesign.analysis.phase_plane import PhasePlane
from oscdesign.analysis.region import Grid
from oscdesign.orbits.attractor import CYCLE, Attractor
from oscdesign.systems.system import System
from oscdesign.values import Array
from oscdesign.views.attractor_summary import headline, percent
from oscdesign.views.labels import channel_label, label_plane, legend, state_name, time_label
from oscdesign.views.style import NULLCLINES, PALETTE, basin_fills, colour

_ARROWS, _LISTED = 17, 4


class Scene:
    def __init__(self, plane: Axes, traces: Axes, net: System, states: tuple[int, int]) -> None:
        self.plane, self.traces, self.states = plane, traces, list(states)
        label_plane(plane, net, states)
        self.image = PcolorImage(plane, [0, 1], [0, 1], np.ones((1, 1, 3)))  # faster than imshow
        self.image.set_mouseover(False)
        plane.add_image(self.image)
        places = np.meshgrid(*[(np.arange(_ARROWS) + 0.5) / _ARROWS] * 2, indexing="ij")
        self.arrows = plane.quiver(
            *places, *np.zeros((2, _ARROWS, _ARROWS)), color="#666666", scale=32, width=0.002,
            pivot="mid", transform=plane.transAxes, visible=net.size == 2,
        )  # fmt: skip
        self.nullclines = [plane.plot([], [], **line)[0] for line in NULLCLINES]
        [self.runs] = plane.plot([], [], color="black", linewidth=0.8)
        self.outlines = LineCollection([], colors="black", linewidths=3.6, zorder=3)
        self.cycles = LineCollection([], linewidths=2, zorder=3)
        for lines in (self.outlines, self.cycles):
            plane.add_collection(lines)
        self.points = plane.scatter([], [], 70, edgecolors="black", zorder=4)
        self.cloud = plane.scatter([], [], 2, zorder=3)
        [self.unstable] = plane.plot([], [], "wo", markeredgecolor="black")
        if net.size == 2:
            labels = [*(f"{state_name(net, k)} nullcline" for k in (0, 1)), "unstable point"]
            legend(plane, "above", [*self.nullclines, self.unstable], labels)
        else:
            plane.set_title("A slice of the basins, with attractors and runs projected", size=10)
        spots = [(0.5 * (k % 2), -0.12 - 0.045 * (k // 2)) for k in range(_LISTED)]
        self.key = [plane.text(*spot, "", size=9, transform=plane.transAxes) for spot in spots]
        x, y = np.add(spots, [-0.02, 0.01]).T
        self.marks = plane.scatter(x, y, 70, marker="s", transform=plane.transAxes, clip_on=False)

        moving = np.flatnonzero(net.moving)
        self.channels = moving[: len(PALETTE) - 1]
        names = [channel_label(net, channel) for channel in self.channels]
        self.lines = [traces.plot([], [], c=colour(k), lw=1.2)[0] for k in range(len(names))]
        legend(traces, "above", self.lines, names)
        traces.set_xlabel(time_label(net), parse_math=False)
        shown = f" (first {len(names)} of {len(moving)})" if len(moving) > len(names) else ""
        traces.set_ylabel(f"latest run's outputs{shown}")

    @property
    def artists(self) -> list[Artist]:
        """In the order that they are drawn."""
        curves = (*self.nullclines, self.runs, self.outlines, self.cycles, self.cloud)
        marks = (self.unstable, self.points, self.marks, *self.key)
        return [self.image, self.arrows, *curves, *marks, *self.lines]

    def show(self, found: PhasePlane) -> None:
        grid, colours = found.grid, _colours(found.attractors)
        fills = basin_fills(colours)
        edges = (np.linspace(axis[0], axis[-1], len(axis) + 1) for axis in (grid.x, grid.y))
        pixels = (255 * fills).astype(np.uint8)[found.labels.T]
        self.image.set_data(*edges, pixels)  # type: ignore[call-arg]
        self.runs.set_data(self._joined(states for _, states in found.runs))
        self._show_attractors(found, colours)
        for line, curves in zip(self.nullclines, found.nullclines, strict=False):
            line.set_data(self._joined(curves))
        self.unstable.set_data(self._joined(point.states for point in found.unstable))
        if found.rollout.system.size == 2:
            ends = np.array([grid.x[[0, -1]], grid.y[[0, -1]]])
            inset = np.diff(ends) * [1, -1] / (2 * _ARROWS)
            arrows = Grid.of(found.rollout.system, _ARROWS, ends + inset, grid.plane)
            rates = found.rollout.velocity(arrows.all_states())
            heading = rates[:, self.states].T / np.diff(ends)
            self.arrows.set_UVC(*heading / (np.hypot(*heading) + 1e-300))
        times, states = found.runs[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = np.asarray(found.rollout.system.outputs(states)).clip(-1e100, 1e100)
        for line, output in zip(self.lines, outputs.T[self.channels], strict=True):
            line.set_data(times, output)

    def _show_attractors(self, found: PhasePlane, colours: list[str]) -> None:
        cycles, points, clouds = (list[tuple[Array, str]]() for _ in range(3))
        for attractor, fill in zip(found.attractors, colours, strict=True):
            states = attractor.states[:, self.states]
            if attractor.has_phase:
                cycles.append((np.vstack([states, states[:1]]), fill))
            else:
                (points if len(states) < 100 else clouds).extend((state, fill) for state in states)
        self.outlines.set_segments([states for states, _ in cycles])
        self.cycles.set(segments=[states for states, _ in cycles], color=[f for _, f in cycles])
        for dots, some in ((self.points, points), (self.cloud, clouds)):
            dots.set_offsets(np.reshape([x for x, _ in some], (-1, 2)))
            dots.set_facecolor([fill for _, fill in some])
        shares = [np.mean(found.labels == k) for k in range(len(colours))]
        order = np.argsort(np.negative(shares), kind="stable")[:_LISTED].tolist()
        texts = [f"{headline(found.attractors[k], 3)}: {percent(shares[k])}" for k in order]
        for k, text in enumerate(self.key):
            text.set_text(texts[k] if k < len(texts) else "")
        self.marks.set_facecolor([colours[k] for k in order] + ["none"] * (_LISTED - len(order)))

    def _joined(self, curves: Iterable[Array]) -> Array:
        """As one line with breaks."""
        parts = [np.vstack([curve[:, self.states], [np.nan] * 2]) for curve in curves]
        return np.vstack([np.empty((0, 2)), *parts]).T.clip(-1e100, 1e100)


def _colours(attractors: Sequence[Attractor]) -> list[str]:
    """By kind and place, not by share, so that each keeps its colour as the sliders move."""
    places = [(a.kind != CYCLE, a.states.mean(axis=0).round(3).tolist()) for a in attractors]
    order = sorted(range(len(attractors)), key=places.__getitem__)
    first = 0 if any(found.kind == CYCLE for found in attractors) else 1  # blue is for a cycle
    return [colour(first + order.index(k)) for k in range(len(attractors))]
