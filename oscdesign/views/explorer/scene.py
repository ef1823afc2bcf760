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
from oscdesign.views.style import (
    NULLCLINES,
    PALETTE,
    basin_fills,
    channel_label,
    colour,
    time_label,
)

_ARROWS, _LISTED = 17, 4


class Scene:
    def __init__(self, plane: Axes, traces: Axes, net: System, states: tuple[int, int]) -> None:
        self.plane, self.traces, self.states = plane, traces, list(states)
        plane.set(xlabel=f"x{states[0] + 1}", ylabel=f"x{states[1] + 1}")
        self.image = PcolorImage(plane, [0, 1], [0, 1], np.ones((1, 1, 3)))  # faster than imshow
        self.image.set_mouseover(False)
        plane.add_image(self.image)
        places = np.meshgrid(*[(np.arange(_ARROWS) + 0.5) / _ARROWS] * 2, indexing="ij")
        self.arrows = plane.quiver(
            *places, *np.zeros((2, _ARROWS, _ARROWS)), color="#666666", scale=32, width=0.002,
            pivot="mid", transform=plane.transAxes, visible=net.size == 2,
        )  # fmt: skip
        self.nullclines = [
            plane.plot([], [], label=f"x{k + 1} nullcline", **style)[0]
            for k, style in enumerate(NULLCLINES)
        ]
        [self.runs] = plane.plot([], [], color="black", linewidth=0.8)
        self.outlines = LineCollection([], colors="black", linewidths=3.6, zorder=3)
        self.cycles = LineCollection([], linewidths=2, zorder=3)
        for lines in (self.outlines, self.cycles):
            plane.add_collection(lines)
        self.points = plane.scatter([], [], 70, edgecolors="black", zorder=4)
        self.cloud = plane.scatter([], [], 2, zorder=3)
        [self.unstable] = plane.plot(
            [], [], "o", color="white", markeredgecolor="black", label="unstable point"
        )
        if net.size == 2:
            plane.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
        else:
            plane.set_title(
                "A slice of the basins, with the attractors and runs projected", size=10
            )
        self.key = [
            plane.text(
                0.5 * (k % 2), -0.12 - 0.045 * (k // 2), "", size=9, transform=plane.transAxes
            )
            for k in range(_LISTED)
        ]
        beside = np.array([text.get_position() for text in self.key]) + [-0.02, 0.01]
        self.marks = plane.scatter(
            beside[:, 0], beside[:, 1], 70, marker="s", transform=plane.transAxes, clip_on=False
        )

        moving = np.flatnonzero(net.moving)
        self.channels = moving[: len(PALETTE) - 1]
        self.lines = [
            traces.plot([], [], color=colour(k), linewidth=1.2)[0]
            for k in range(len(self.channels))
        ]
        names = [channel_label(net, channel) for channel in self.channels]
        legend = traces.legend(
            self.lines,
            names,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=3,
            frameon=False,
            fontsize=9,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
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
            rates = found.rollout.velocity(
                Grid.of(found.rollout.system, _ARROWS, ends + inset, grid.plane).all_states()
            )
            heading = rates[:, self.states].T / np.diff(ends)
            self.arrows.set_UVC(*heading / (np.hypot(*heading) + 1e-300))
        times, states = found.runs[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = np.asarray(found.rollout.system.outputs(states))[:, self.channels].clip(
                -1e100, 1e100
            )
        for line, output in zip(self.lines, outputs.T, strict=True):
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
        self.cycles.set(
            segments=[states for states, _ in cycles], color=[fill for _, fill in cycles]
        )
        for dots, some in ((self.points, points), (self.cloud, clouds)):
            dots.set(
                offsets=np.reshape([x for x, _ in some], (-1, 2)), facecolor=[f for _, f in some]
            )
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
    order = sorted(
        range(len(attractors)),
        key=lambda k: (
            attractors[k].kind != CYCLE,
            attractors[k].states.mean(axis=0).round(3).tolist(),
        ),
    )
    first = 0 if any(found.kind == CYCLE for found in attractors) else 1  # blue is for a cycle
    return [colour(first + order.index(k)) for k in range(len(attractors))]
