"""How well a rhythm survives errors in its weights."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oscdesign.analysis.basins.scan import one_blas_thread
from oscdesign.analysis.performance import matching_outputs, shape_error
from oscdesign.chunks import running
from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.settle import find_cycle, own_cycle
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.systems.system import System
from oscdesign.targets.target import Target
from oscdesign.values import Array, Progress, between, silent, unchecked, whole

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


def tolerance(
    model: ModelLike,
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
    from oscdesign.orbits.compiled import CompiledRollout

    levels = [between("`noise`", level, 0, 1) for level in np.ravel(noise).tolist()]
    widths = [whole("`bits`", width, 2, 52) for width in np.ravel(bits).tolist()]
    if not levels and not widths:
        levels, widths = [0.001, 0.01, 0.05], [16, 12, 8]
    nets, tol = whole("`nets`", nets, 1, 1_000_000), between("`tol`", tol, 1e-4, 1)
    model = as_system(model)
    cycle = own_cycle(CompiledRollout(model))
    period = cycle.period or 0
    own = model.outputs(fourier.resample(cycle.states, _PHASES))
    target = model.target or Target(own, period, model.channels)
    model = unchecked(model, x0=cycle.states[0], period=period, target=target)
    rng, trials = np.random.default_rng(whole("`seed`", seed, 0, 2**64 - 1)), []
    with running((), workers, executor, None, progress) as runner, one_blas_thread():
        for level, width in [*((level, None) for level in levels), *((None, w) for w in widths)]:
            seeds = rng.integers(2**63, size=1 if width else nets)
            parts = np.array_split(seeds, -(-len(seeds) // _CHUNK))
            name = f"{width} bits" if width else f"noise of {level:.2%}"
            periods, errors = runner.joined(partial(_measure, model, level, width), parts, name).T
            kept = (np.abs(periods / period - 1) <= PERIOD_SLACK) & (errors <= tol)
            trials.append(Trial(level, width, periods, errors, kept))
    return Tolerance(period, tol, tuple(trials))


def _measure(model: System, noise: float | None, bits: int | None, seeds: Array) -> Array:
    """Each spoilt net's period and error."""
    from oscdesign.orbits.compiled import CompiledRollout

    assert model.target is not None
    found = np.full((len(seeds), 2), np.nan)
    for k, rng in enumerate(map(np.random.default_rng, seeds.tolist())):
        net = model.spoilt(partial(_rounded, bits) if bits else partial(_noisy, noise or 0, rng))
        if isinstance(cycle := find_cycle(CompiledRollout(net)), Attractor):
            outputs = matching_outputs(net, model.target, fourier.resample(cycle.states, _PHASES))
            error, _ = shape_error(model.target, np.arange(_PHASES) / _PHASES, outputs)
            found[k] = cycle.period, error
    return found


def _noisy(level: float, rng: np.random.Generator, weights: Array) -> Array:
    return weights * (1 + level * rng.normal(size=weights.shape))


def _rounded(bits: int, weights: Array) -> Array:
    unit = np.abs(weights).max() / (2 ** (bits - 1) - 1) or 1
    return np.round(weights / unit) * unit
