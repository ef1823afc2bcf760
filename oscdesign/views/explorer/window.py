"""The explorer's window: its controls, and the scans that they call for."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import widgets
from matplotlib.artist import Artist
from matplotlib.backend_bases import key_press_handler
from matplotlib.figure import Figure

from oscdesign.analysis.phase_plane import PhasePlane, phase_plane
from oscdesign.analysis.region import Grid
from oscdesign.analysis.sweeps.parameters import Variation
from oscdesign.disk import unused
from oscdesign.errors import InputError, SolveError
from oscdesign.orbits.attractor import CYCLE
from oscdesign.orbits.backends import rollout_of
from oscdesign.orbits.compiled import pack
from oscdesign.systems.model_file import as_net
from oscdesign.systems.system import System
from oscdesign.views.explorer.scene import Scene
from oscdesign.views.explorer.sliders import Slider
from oscdesign.views.style import BLUE

_DRAFT, _FINE = 48, 256  # starts along each side
_REST = 0.3  # seconds without a change, before the careful scan
_MOST_RUNS = 8
_HELP = "Click to start a run. Scroll to zoom. Keys: s saves the net, c clears the runs, 0 resets."


class Explorer:
    """Scans run on other threads, so that the sliders never wait. `poll` shows what has finished.

    `drafts` counts those that have been shown.
    """

    def __init__(
        self, figure: Figure, net: System, grid: Grid, sliders: list[Slider], output: Path
    ) -> None:
        self.figure, self.canvas, self.output, self._grid = figure, figure.canvas, output, grid
        self._variation = Variation.of(net, [slider.name for slider in sliders])
        lows, highs = [slider.low for slider in sliders], [slider.high for slider in sliders]
        self._variation.stack(np.array([lows, highs]))
        self._duration, self.starts = 5 * rollout_of(net).likely_period, [net.start]
        self.shown: PhasePlane | None = None
        self.drafts, self._held, self._stale, self._drawn_at = 0, "", False, 0.0
        self._background = self._backdrop = None  # the axes alone, and with the still artists
        self._lay_out(net, sliders)
        self._threads = ThreadPoolExecutor(2)
        self._jobs: dict[bool, tuple[int, Future[PhasePlane]]] = {}  # by whether it is a draft
        self._version, self._asked, self._changed_at = 1, {True: 0, False: 0}, time.monotonic()

        if self.canvas.manager:  # its own handler would save a picture on s
            self.canvas.mpl_disconnect(self.canvas.manager.key_press_handler_id or 0)
        self.canvas.mpl_connect("key_press_event", self._key)
        self.canvas.mpl_connect("button_press_event", self._click)
        self.canvas.mpl_connect("scroll_event", self._scroll)
        self.canvas.mpl_connect("draw_event", self._after_draw)
        self.canvas.mpl_connect("close_event", lambda _: self.close())
        for name in ("xlim_changed", "ylim_changed"):
            self.scene.plane.callbacks.connect(name, self._change)
        self._timer = self.canvas.new_timer(5)
        self._timer.add_callback(self.poll)
        self._timer.start()

    @property
    def net(self) -> System:
        """As the sliders have it. The input is part of its bias."""
        return self._variation.at(np.array([slider.val for slider in self.sliders.values()]))

    @property
    def busy(self) -> bool:
        return bool(self._jobs) or self._asked[False] < self._version

    def poll(self) -> None:
        finished = {draft: job for draft, job in self._jobs.items() if job[1].done()}
        for draft in finished:
            del self._jobs[draft]
        # The next scan starts first, to run while this one is drawn.
        if True not in self._jobs and self._asked[True] < self._version:
            self._submit(draft=True)
        elif not self._jobs and self.busy and time.monotonic() - self._changed_at > _REST:
            self._submit(draft=False)
        for draft, (version, job) in finished.items():
            if draft or version == self._version:
                self._show(job, draft)
        if self._stale and (True not in self._jobs or time.monotonic() - self._drawn_at > 0.15):
            self._blit()

    def save(self) -> Path:
        """Under a new name. It starts on its largest cycle, if a scan of it has found one."""
        changed = {name: slider.val for name, slider in self.sliders.items()}
        net = replace(as_net(self.net, "a model file"), x0=None, period=None)
        if self.shown and np.array_equal(pack(self.shown.rollout.system), pack(net)):
            attractors = self.shown.attractors  # some of them may own no cell of the grid
            counts = np.bincount(self.shown.labels.ravel() + 2, minlength=len(attractors) + 2)
            ranked = [attractors[k] for k in np.argsort(-counts[2:], kind="stable")]
            if cycle := next((found for found in ranked if found.kind == CYCLE), None):
                net = replace(net, x0=cycle.states[0], period=cycle.period)
        notes = {key: value for key, value in net.notes.items() if key not in ("made", "history")}
        path = unused(self.output)
        replace(net, notes={**notes, "explored": changed}).save(path)
        return path

    def close(self) -> None:
        self._timer.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _lay_out(self, net: System, sliders: list[Slider]) -> None:
        figure, grid = self.figure, self._grid
        plane = figure.add_axes((0.06, 0.2, 0.46, 0.74))
        traces = figure.add_axes((0.61, 0.6, 0.36, 0.31))
        self.scene = Scene(plane, traces, net, grid.plane)
        self._home = {"xlim": grid.x[[0, -1]], "ylim": grid.y[[0, -1]]}
        plane.set(**self._home, autoscale_on=False)
        traces.set_xlim(0, self._duration)
        self.sliders: dict[str, widgets.Slider] = {}
        pitch = min(0.05, 0.44 / max(1, len(sliders)))
        for k, (name, low, high, value) in enumerate(sliders):
            axes = figure.add_axes((0.64, 0.48 - pitch * k, 0.27, 0.7 * pitch))
            slider = widgets.Slider(
                axes, name, low, high, valinit=value, valfmt="%.3g", color=BLUE, initcolor="black"
            )
            slider.drawon = False
            slider.on_changed(partial(self._slide, name))
            self.sliders[name] = slider
        self._status = figure.text(0.01, 0.015, _HELP, size=9, parse_math=False)
        for artist in (*self.scene.artists, *self._still_artists(), *self._parts(self._held)):
            artist.set_animated(True)

    def _parts(self, name: str) -> list[Artist]:
        slider = self.sliders.get(name)
        return [slider.poly, *slider.ax.lines, slider.valtext] if slider else []

    def _still_artists(self) -> list[Artist]:
        """Those that do not change while one slider moves."""
        others = (name for name in self.sliders if name != self._held)
        return [self._status, *(part for name in others for part in self._parts(name))]

    def _submit(self, draft: bool) -> None:
        self._asked[draft], axes = self._version, self.scene.plane
        bounds = np.sort([axes.get_xlim(), axes.get_ylim()])
        job = partial(self._scan, self.net, bounds, list(self.starts), draft)
        self._jobs[draft] = self._version, self._threads.submit(job)

    def _scan(self, net: System, bounds: Any, starts: list[Any], draft: bool) -> PhasePlane:
        grid = Grid.of(net, _DRAFT if draft else _FINE, bounds, self._grid.plane, self._grid.at)
        return phase_plane(net, grid, starts, self._duration, draft)

    def _show(self, job: Future[PhasePlane], draft: bool) -> None:
        try:
            self.shown = job.result()
        except (InputError, SolveError) as error:
            self._say(f"No scan here: {error}.")
            return
        self.scene.show(self.shown)
        self.drafts += draft
        if self._status.get_text().startswith("No scan"):
            self._say(_HELP)
        if draft and self.drafts > 1:
            self._blit()
        else:  # only now is there time to draw the axes again
            self.scene.traces.relim()
            self.scene.traces.autoscale(axis="y")
            self.canvas.draw_idle()

    def _blit(self) -> None:
        canvas: Any = self.canvas
        self._stale, self._drawn_at = False, time.monotonic()
        if self._background is None or not canvas.supports_blit:
            canvas.draw_idle()
            return
        canvas.restore_region(self._backdrop or self._background)
        if self._backdrop is None:  # text is slow to draw
            for artist in self._still_artists():
                self.figure.draw_artist(artist)
            self._backdrop = canvas.copy_from_bbox(self.figure.bbox)
        for artist in (*self.scene.artists, *self._parts(self._held)):
            self.figure.draw_artist(artist)
        canvas.blit(self.figure.bbox)

    def _after_draw(self, event: Any) -> None:
        canvas: Any = self.canvas
        if canvas.supports_blit and not canvas.is_saving():
            self._background, self._backdrop = canvas.copy_from_bbox(self.figure.bbox), None
        for artist in (*self.scene.artists, *self._still_artists(), *self._parts(self._held)):
            artist.draw(event.renderer)

    def _say(self, text: str) -> None:
        self._status.set_text(text)
        self._stale, self._backdrop = True, None

    def _slide(self, name: str, _: float) -> None:
        if name != self._held:
            self._held, self._backdrop = name, None
        self._change()

    def _change(self, _: object = None) -> None:
        self._version, self._changed_at, self._stale = self._version + 1, time.monotonic(), True

    def _click(self, event: Any) -> None:
        zooming = self.canvas.widgetlock.locked()
        if event.inaxes is self.scene.plane and event.button == 1 and not zooming:
            start = self._grid.at.copy()
            start[list(self._grid.plane)] = event.xdata, event.ydata
            self.starts = [*self.starts[1 - _MOST_RUNS :], start]
            self._change()

    def _scroll(self, event: Any) -> None:
        if (axes := event.inaxes) is self.scene.plane:
            factor = 0.8**event.step
            axes.set_xlim(event.xdata + factor * (np.array(axes.get_xlim()) - event.xdata))
            axes.set_ylim(event.ydata + factor * (np.array(axes.get_ylim()) - event.ydata))
            self.canvas.draw_idle()

    def _key(self, event: Any) -> None:
        if event.key == "s":
            try:
                self._say(message := f"Wrote {self.save()}")
            except InputError as error:
                self._say(message := f"Not saved: {error}")
            print(message, flush=True)
        elif event.key == "c":
            self.starts = [self._variation.system.start]
            self._change()
        elif event.key == "0":
            for slider in self.sliders.values():
                slider.reset()
            self.scene.plane.set(**self._home)
            self.canvas.draw_idle()
        elif event.key not in ("l", "L", "k"):  # a scan's cells are not even on log axes
            key_press_handler(event, self.canvas)
