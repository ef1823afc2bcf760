"""An oscillator inside a control loop: a `ControlLoop` and its present state."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.runtime.loop.control_loop import ControlLoop
from oscdesign.runtime.loop.setup import Gaits
from oscdesign.targets.gaits import name_of
from oscdesign.values import Array, whole

_MOST_ENVIRONMENTS = 2**20


class Stepper:
    """Call `step` once in every `dt`. It starts on the first gait's cycle, at phase 0.

    A control keeps its value until it is given another. One that is NaN or infinite is ignored,
    and one out of range is held at the edge, so that no sensor can stop the loop.

    Args:
        gaits: A model, or a list or dictionary of models with the same channels.
        dt: The time between calls.
        batch: A number of environments to step at once, on JAX. Controls may then have a first
            axis for them, results have one, and a command's `envs` picks some, by index or mask.
            Without it, the stepper needs NumPy alone.
        **options:
            pose: Outputs to fade in from.
            fade: How long that takes. By default one period.
            limits: (low, high), each one value or one a channel, or {channel: (low, high)}.
            max_rate: A bound on the outputs' rates: one value, one a channel, or some by name.
            headroom: The bound on each output's acceleration, in its steady peaks. By default 1.8.
            rest: What `amplitude` scales about and `stop` stands at, given as `max_rate` is. By
                default a channel's mean, or for the lift of a named gait's foot, the ground.
            smoothing: The time constant of speed and amplitude. By default 0.08 periods.
            align: False keeps each recording's own phase 0, where it would be moved to match the
                first gait's.
    """

    __slots__ = ("_batch", "channels", "dt", "gaits", "loop", "state")  # `.speed = 0` must fail

    def __init__(
        self, gaits: Gaits, dt: float, *, batch: int | None = None, **options: Any
    ) -> None:
        self.loop = loop = ControlLoop(gaits, dt, **options)
        self.dt, self.channels, self.gaits = loop.dt, loop.channels, loop.gaits
        self._batch = None
        if batch is not None:
            from oscdesign.runtime.loop.batch import Batch

            self._batch = Batch(loop, whole("`batch`", batch, 1, _MOST_ENVIRONMENTS))
        self.state = (self._batch or loop).init()

    def __repr__(self) -> str:
        if self._batch:
            return f"Stepper(batch={self._batch.size}, channels={self.channels})"
        return f"Stepper(gait={self.gait!r}, phase={self.phase:.3f}, channels={self.channels})"

    def step(
        self,
        speed: ArrayLike | None = None,
        amplitude: ArrayLike | None = None,
        input: ArrayLike | None = None,
        alpha: ArrayLike | None = None,
        dt: ArrayLike | None = None,
        command: ArrayLike | None = None,
        **senses: ArrayLike | None,
    ) -> Array:
        """Advance by a tick, and return the outputs.

        Args:
            speed: A factor on the frequency, from 0 to 10.
            amplitude: A factor on the swing about the rest, from −10 to 10: one value, or one for
                each channel.
            input: A continuous net's input I: one value, or one for each neuron.
            alpha: The α of Jouffroy's squash, up to ten times the model's.
            dt: This tick's own length, up to half a period.
            command: Where to be among the recordings of a model that was fitted to several.
            **senses: The model's named inputs. A limb network has `load`: what each foot bears, as
                a share of the body's weight.
        """
        if self._batch:
            given = {
                "speed": speed,
                "amplitude": amplitude,
                "input": input,
                "alpha": alpha,
                "dt": dt,
            }
            self.state, outputs = self._batch.step(self.state, **given, command=command, **senses)
        else:
            self.state, outputs = self.loop.step(
                self.state, speed, amplitude, input, alpha, dt, command, **senses
            )
        return outputs

    @property
    def outputs(self) -> Array:
        """Those of the latest step."""
        return self._read("outputs")

    @property
    def rates(self) -> Array:
        """The outputs' rates of change, per unit of time."""
        return self._read("rates")

    @property
    def phase(self) -> Any:
        """From 0 to 1, read from the net's state. 0 is the first row of the first gait's target."""
        return self._read("phase")

    @property
    def stance(self) -> Array:
        """For each foot of a named gait or a limb network, whether it should be on the ground."""
        return self._read("stance")

    @property
    def limb_phases(self) -> Array:
        """Each limb's own phase in a limb network. 0 is where its foot lands."""
        return self._read("limb_phases")

    @property
    def locked(self) -> Any:
        """Whether it is in step with what `lock`, `follow` or `contacts` has told it."""
        return self._read("locked")

    @property
    def gait(self) -> Any:
        """The one that is playing, or being switched to. For limbs, a name or else the delays."""
        if limbs := self.loop.setup.limbs:
            delays = np.asarray(self.state.controls.slide.goal).T
            found = [name_of(each, limbs.names) for each in np.atleast_2d(delays)]
            return found if self._batch else found[0]
        return np.array(self.gaits, object)[np.asarray(self.state.controls.gait, int)]

    def reset(self, envs: ArrayLike | None = None, phase: ArrayLike = 0.0) -> None:
        """Begin afresh at a phase, with every control at its default."""
        self._command("reset", envs, phase=phase)

    def switch(self, gait: Any, cycles: ArrayLike = 2, envs: ArrayLike | None = None) -> None:
        """Blend into another gait, by name or index. The two stay in step meanwhile.

        A limb network slides its limbs to a named gait, or to a list of delays.
        """
        self._command("switch", envs, gait=gait, cycles=cycles)

    def stop(
        self,
        duration: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        envs: ArrayLike | None = None,
    ) -> None:
        """Fade to a stand, by default in one period, at the last pose given or else at rest."""
        self._command("stop", envs, duration=duration, pose=pose)

    def start(self, duration: ArrayLike | None = None, envs: ArrayLike | None = None) -> None:
        """Fade back in from a stand."""
        self._command("start", envs, duration=duration)

    def lock(self, phase: ArrayLike) -> None:
        """Say what an outside rhythm's phase is now. The speed adapts, and halts if that stalls.

        Call it before every step, or just when an event occurs.
        """
        self._command("lock", None, phase=phase)

    def follow(self, measured: Mapping[str, ArrayLike]) -> None:
        """Keep in step with a wearer, from some of the channels as measured, in their own units.

        Call it before every step, or whenever there is a sample. NaN is a missing one.
        """
        self._command("follow", None, measured=measured)

    def unlock(self, envs: ArrayLike | None = None) -> None:
        """Let go of the outside rhythm, and ease back to its own speed."""
        self._command("unlock", envs)

    def contacts(self, down: ArrayLike, touchdowns: ArrayLike | None = None) -> None:
        """Yield to the robot's own feet. Call it before every step, with which are on the ground.

        `touchdowns` are the phases at which they should land. A named gait knows its own.
        """
        self._command("contacts", None, down=down, touchdowns=touchdowns)

    def kick(self, change: ArrayLike, envs: ArrayLike | None = None) -> None:
        """Add to the net's state: one value, or one for each component."""
        self._command("kick", envs, change=change)

    def _read(self, name: str) -> Any:
        if self._batch:
            return self._batch.read(name, self.state)
        return getattr(self.loop, name)(self.state)

    def _command(self, name: str, envs: ArrayLike | None, **arguments: Any) -> None:
        if self._batch:
            self.state = self._batch.command(name, self.state, envs, **arguments)
        elif envs is not None:
            raise InputError("`envs` picks from a `batch`, but this is one stepper: drop it")
        else:
            self.state = getattr(self.loop, name)(self.state, **arguments)
