"""How well a rhythm survives errors in its weights."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oscdesign.analysis.basins.scan import one_blas_thread
from oscdesign.analysis.performance import matching_outputs, shape_error
from oscdesign.analysis.sweeps.parameters import AnyNet
from oscdesign.chunks import running
from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import Layer
from oscdesign.systems.readout import Readout
from oscdesign.targets.target import Target
from oscdesign.values import Array, Progress, between, silent, whole

PERIOD_SLACK = 0.1
_PHASES, _CHUNK = 256, 10


@dataclass(frozen=True, eq=False)
class Trial:
    """The nets at one level of `noise`, or the one net rounded to `bits`. NaN marks no cycle."""

    noise: float | None
    bits: int | None
    periods: Array
    errors: Array
    kept: Array  # which nets keep the rhythm

    def figures(self) -> dict[str, Any]:
        """Spreads are the 5th, 50th and 95th percentiles over the nets that have a cycle."""
        cycles = ~np.isnan(self.periods)
        spreads = {
            name: np.quantile(values[cycles], [0.05, 0.5, 0.95]).tolist() if cycles.any() else None
            for name, values in (("period", self.periods), ("error", self.errors))
        }
        shares = {"kept": float(self.kept.mean()), "oscillating": float(cycles.mean())}
        return {"noise": self.noise, "bits": self.bits, "nets": len(cycles), **shares, **spreads}


@dataclass(frozen=True, eq=False, repr=False)
class Tolerance:
    period: float  # the model's own
    tol: float
    trials: tuple[Trial, ...]

    def figures(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {"period": self.period, "trials": [trial.figures() for trial in self.trials]}

    def __repr__(self) -> str:
        from oscdesign.views.sweep_summary import tolerance_summary

        return tolerance_summary(self)


def tolerance(
    model: AnyNet,
    noise: float | Sequence[float] = (),
    bits: int | Sequence[int] = (),
    *,
    nets: int = 100,
    tol: float = 0.2,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Tolerance:
    """Spoil the weights, biases and readout, and see whether a run from x0 keeps the rhythm.

    With neither `noise` nor `bits`, it tries a few of each.

    Args:
        noise: Each weight's random error, as a share of that weight: one level or several.
        bits: Round to signed numbers of this many bits, with one scale for each array.
        nets: How many to draw at each level of noise.
        tol: A net keeps the rhythm if its error is within this, and its period within 10%. The
            error is from the model's target, or else from its own cycle.
    """
    from oscdesign.runtime.prepared_gait import one_lap

    levels = [between("`noise`", level, 0, 1) for level in np.ravel(noise).tolist()]
    widths = [whole("`bits`", width, 2, 52) for width in np.ravel(bits).tolist()]
    if not levels and not widths:
        levels, widths = [0.001, 0.01, 0.05], [16, 12, 8]
    nets, tol = whole("`nets`", nets, 1, 1_000_000), between("`tol`", tol, 1e-4, 1)
    period, states = one_lap(model)
    model = replace(model, x0=states[0], period=period)
    rng, trials = np.random.default_rng(whole("`seed`", seed, 0, 2**64 - 1)), []
    with running((), workers, executor, None, progress) as runner, one_blas_thread():
        if model.target is None:
            if (own := _cycle(model)) is None:
                raise InputError("the model has no stable cycle, and so no rhythm to keep")
            model = replace(model, target=Target(model.outputs(own[1]), own[0], model.channels))
        for level, width in [*((level, None) for level in levels), *((None, w) for w in widths)]:
            seeds = rng.integers(2**63, size=1 if width else nets)
            parts = np.array_split(seeds, -(-len(seeds) // _CHUNK))
            name = f"{width} bits" if width else f"noise of {level:.2%}"
            periods, errors = runner.joined(partial(_measure, model, level, width), parts, name).T
            kept = (np.abs(periods / period - 1) <= PERIOD_SLACK) & (errors <= tol)
            trials.append(Trial(level, width, periods, errors, kept))
    return Tolerance(period, tol, tuple(trials))


def _measure(model: AnyNet, noise: float | None, bits: int | None, seeds: Array) -> Array:
    """Each spoilt net's period and error."""
    assert model.target is not None
    found = np.full((len(seeds), 2), np.nan)
    for k, rng in enumerate(map(np.random.default_rng, seeds.tolist())):
        net = _spoilt(model, partial(_rounded, bits) if bits else partial(_noisy, noise or 0, rng))
        if cycle := _cycle(net):
            outputs = matching_outputs(net, model.target, cycle[1])
            found[k] = cycle[0], shape_error(model.target, np.arange(_PHASES) / _PHASES, outputs)[0]
    return found


def _cycle(net: AnyNet) -> tuple[float, Array] | None:
    from oscdesign.analysis.sweeps.continuation import cycle_from

    assert net.period is not None
    found = cycle_from(net, net.start, net.period)
    return (found.period or 0, fourier.resample(found.states, _PHASES)) if found else None


def _spoilt(net: AnyNet, spoil: Callable[[Array], Array]) -> AnyNet:
    exact = np.array_equal(net.readout.matrix, np.eye(*net.readout.matrix.shape))
    # Channels have units of their own, so each row of the readout has its own scale.
    rows = net.readout.matrix if exact else np.array([*map(spoil, net.readout.matrix)])
    readout = Readout(rows, net.readout.offset)
    if isinstance(net, ContinuousNet):
        return replace(net, W=spoil(net.W), bias=spoil(net.bias), readout=readout)
    layers = []
    for layer in net.layers:
        W, R = (None if matrix is None else spoil(matrix) for matrix in (layer.W, layer.R))
        layers.append(Layer(W, R, spoil(layer.bias), layer.activation))
    return replace(net, layers=tuple(layers), readout=readout)


def _noisy(level: float, rng: np.random.Generator, weights: Array) -> Array:
    return weights * (1 + level * rng.normal(size=weights.shape))


def _rounded(bits: int, weights: Array) -> Array:
    unit = np.abs(weights).max() / (2 ** (bits - 1) - 1) or 1
    return np.round(weights / unit) * unit
