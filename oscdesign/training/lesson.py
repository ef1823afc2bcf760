"""What teacher forcing is asked to do, checked and with its defaults filled in."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.recordings.matrix import read_matrix
from oscdesign.systems.squash import Squash
from oscdesign.targets.shapes import sinusoids
from oscdesign.targets.target import Target
from oscdesign.values import Array, numbered, numbers, one_or_each, positive, whole

# The sensitivities are n³ numbers, and a polish solves for n values at every phase.
MAX_NEURONS = 16
MAX_CYCLES = 1_000_000
AMPLITUDES = (0.05, 100.0)  # beyond these tanh is all but a line, or a step
_OMEGA_TAUS = (0.05, 50.0)  # ωτ
DEFAULT_RATE = 0.2


@dataclass(frozen=True, eq=False)
class ForcingOptions:
    target: Target  # one channel for each forced neuron
    forced: tuple[int, ...]
    tau: Array
    squash: Squash
    shape: Array | None  # A, with norm 1
    phasors: Array | None  # of the forced neurons, where the target is sinusoids
    self_only: bool
    rate: float
    cycles: int | None

    @property
    def size(self) -> int:
        return len(self.tau)

    @property
    def free(self) -> list[int]:
        return [i for i in range(self.size) if i not in self.forced]

    @property
    def omega_tau(self) -> Array:
        return self.tau * 2 * np.pi / self.target.period

    @property
    def taught(self) -> Array:
        """One cycle of the forced neurons. A file's channels get the deviation of a unit sine."""
        return self.target.standard / np.sqrt(2) if self.phasors is None else self.target.samples

    @property
    def amplitude(self) -> float:
        return 1.0 if self.phasors is None else float(np.abs(self.phasors).max())

    @property
    def directions(self) -> int:
        """Those of rotation that must be tried. They differ where A has off-diagonal entries."""
        return 2 if self.shape is not None and np.triu(self.shape, 1).any() else 1

    @property
    def method(self) -> str:
        kind = "hybrid" if self.shape is not None else "partial" if self.free else "full"
        return f"{kind} teacher forcing" + (" of self-connections" if self.self_only else "")


def plan_lesson(
    target: Target | None = None,
    neurons: int | None = None,
    period: float | None = None,
    *,
    forced: Sequence[int] | None = None,
    shape: ArrayLike | None = None,
    phases: ArrayLike | None = None,
    amplitude: ArrayLike | None = None,
    tau: ArrayLike | None = None,
    alpha: float | None = None,
    self_only: bool = False,
    rate: float | None = None,
    cycles: int | None = None,
) -> ForcingOptions:
    """Teacher forcing's options, for `fit`. `period` is for sinusoids: a target has its own.

    Args:
        forced: The neurons that follow the target's channels, in order. The rest are free.
        shape: The matrix A, or a file or text that holds it. It selects hybrid forcing.
        phases: The sinusoids' phases, in degrees.
        amplitude: The sinusoids' amplitude: one value, or one for each. By default 1.
        tau: One time constant, or one for each neuron. By default period / 2π.
        alpha: Use Jouffroy's squash, with this α, in place of tanh.
        self_only: Force only the self-connections.
        rate: The learning rate η at amplitude 1. By default 0.2.
        cycles: Learn for exactly this many cycles.
    """
    if target is not None and (phases is not None or amplitude is not None):
        raise InputError("`phases` and `amplitude` describe sinusoids: drop them or the target")
    A = None if shape is None else checked_shape(shape)
    if phases is not None:
        phases = numbers("`phases`", np.atleast_1d(phases), (None,))
    signals = int(target.moving.sum()) if target else None if phases is None else len(phases)
    size = neurons or (len(A) if A is not None else max(2, signals or 0))
    if size > MAX_NEURONS:
        raise InputError(f"teacher forcing takes at most {MAX_NEURONS} neurons, not {size}")
    if A is not None and len(A) != size:
        raise InputError(f"`shape` is {len(A)}×{len(A)}, but `neurons={size}` needs {size}×{size}")
    if forced is None:
        # With a shape alone, the paper's case: the last neuron is forced.
        forced = [size - 1] if A is not None and signals is None else range(signals or size)
    forced = _checked_forced(forced, size, signals, "the target" if target else "`phases`")
    if A is not None and len(forced) == size:
        raise InputError("`shape` steers the free neurons, but all are forced: force fewer")

    phasors = None
    if target is None:
        phasors = _phasors(phases, amplitude, len(forced), size)
        channels = tuple(numbered("x", size)[i] for i in forced)
        target = sinusoids(phasors, 2 * np.pi if period is None else period, channels)
    # By default the net is the paper's, with time stretched to the period.
    tau = one_or_each("`tau`", target.period / (2 * np.pi) if tau is None else tau, size)
    shortest, longest = np.array(_OMEGA_TAUS) * target.period / (2 * np.pi)
    if tau.min() < shortest or tau.max() > longest:
        raise InputError(f"`tau` must be from {shortest:.3g} to {longest:.3g} to suit the period")
    squash = Squash() if alpha is None else Squash("alpha", alpha)
    rate = DEFAULT_RATE if rate is None else positive("`rate`", rate)
    cycles = None if cycles is None else whole("`cycles`", cycles, 1, MAX_CYCLES)
    return ForcingOptions(target, forced, tau, squash, A, phasors, self_only, rate, cycles)


def read_shape(shape: PathLike | ArrayLike | None) -> ArrayLike | None:
    """The matrix that a file or text holds. It is checked here, so that an error can name them."""
    if not isinstance(shape, str | os.PathLike):
        return shape
    A = read_matrix(shape)
    checked_shape(A, f"`shape={str(shape)!r}`")
    return A


def checked_shape(shape: ArrayLike, name: str = "`shape`") -> Array:
    """A symmetric positive-definite matrix, divided by its norm: its scale means nothing."""
    A = numbers(name, shape, (None, None))
    if len(A) < 2 or len(A) != A.shape[1]:
        raise InputError(
            f"{name} is {len(A)}×{A.shape[1]}, but it must be square, with a row and a column "
            "for each of two or more neurons"
        )
    A = A / (np.abs(A).max() or 1)
    if np.abs(A - A.T).max() > 1e-6:
        i, j = np.unravel_index(np.abs(A - A.T).argmax(), A.shape)
        raise InputError(
            f"{name} is not symmetric: make `shape[{i}, {j}]` equal to `shape[{j}, {i}]`"
        )
    eigenvalues = np.linalg.eigvalsh(A)
    if eigenvalues[0] <= 1e-12:
        raise InputError(
            f"{name} is not positive-definite, so xᵀAx = constant is no ellipse: "
            "make its diagonal larger"
        )
    return (A + A.T) / (2 * eigenvalues[-1])


def _checked_forced(
    forced: Sequence[int], size: int, signals: int | None, source: str
) -> tuple[int, ...]:
    indices = np.atleast_1d(forced)
    if not len(indices) or indices.dtype.kind not in "iu":
        raise InputError("`forced` must be one or more neuron numbers")
    if signals is not None and len(indices) != signals:
        raise InputError(
            f"`forced` names {len(indices)} of the neurons, but {source} has signals for "
            f"{signals}: give one forced neuron for each"
        )
    for index in indices:
        if not 0 <= index < size:
            raise InputError(
                f"`forced={index}` is out of range, as the net has {size} neurons: "
                "change `forced`, or the net's size with `neurons` or `shape`"
            )
    if len(set(indices)) < len(indices):
        raise InputError("`forced` names a neuron twice")
    return tuple(indices.tolist())


def _phasors(phases: Array | None, amplitude: ArrayLike | None, count: int, size: int) -> Array:
    """The complex amplitudes of amplitude · sin(ωt + phase)."""
    if phases is None:
        phases = np.arange(count) * (90 if count == 2 else 360 / count)
    amplitudes = one_or_each("`amplitude`", 1 if amplitude is None else amplitude, count)
    if amplitudes.min() < AMPLITUDES[0] or amplitudes.max() > AMPLITUDES[1]:
        raise InputError(
            f"`amplitude` must be from {AMPLITUDES[0]:g} to {AMPLITUDES[1]:g}, where tanh can hold "
            "a cycle of the neurons themselves: for other sizes, fit a target file"
        )
    angles = np.radians(phases)
    if count == size and np.abs(np.sin(angles - angles[0])).max() < 1e-3:
        raise InputError(
            f"{'two' if size == 2 else size} neurons cannot hold phase lags of only 0° or 180°, as "
            f"a cycle cannot lie on a line: add a {'third' if size == 2 else 'further'}, free "
            f"neuron with `neurons={size + 1}`"
        )
    return -1j * amplitudes * np.exp(1j * angles)
