"""A cycle's small multipliers, which rounding takes from the Jacobian of a whole lap."""

from dataclasses import replace

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import CYCLE, Attractor
from oscdesign.orbits.lyapunov import FINE_STEP, spectrum
from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array

_AT_ONCE = 16  # pieces of a lap
_CONTRACTION = 10  # the logarithm of the most within a piece
_SWEEPS = 3
_CURVE_STEPS = 600
_SOUND = 1e-5  # a multiplier that shooting has right


def with_all_multipliers(rollout: Rollout, cycle: Attractor) -> Attractor:
    """Each with its exponent and its error, which is the change since a step twice as long."""
    if cycle.kind != CYCLE:
        return cycle
    if rollout.system.discrete and not cycle.is_locked:
        return _of_curve(rollout, cycle)
    assert cycle.period is not None and cycle.multipliers is not None
    if rollout.system.discrete:
        pieces = (
            np.eye(rollout.system.size) + rollout.system.dt * rollout.jacobians(cycle.states)[1]
        )
        # There is no step to halve, but another first step rounds differently.
        rough, logs = _logarithms(np.roll(pieces, 1, axis=0)), _logarithms(pieces)
    else:
        rough, logs = (_logarithms(_pieces(rollout, cycle, finer)) for finer in (1, 2))
    errors = np.abs(logs.real - rough.real) + 1e-9
    sound = np.abs(cycle.multipliers) > _SOUND
    exact = np.log(np.where(sound, cycle.multipliers, 1) + 0j)
    errors = np.where(sound, np.maximum(errors / 15, np.abs(exact.real - logs.real)), errors)
    largest = 0 if cycle.is_locked else 1
    if sound[largest]:
        errors[largest] = max(errors[largest], (cycle.floquet_error or 0) / (cycle.floquet or 1))
    logs = np.where(sound, exact, logs)
    values = np.exp(logs)
    values = np.where(np.abs(values.imag) < 1e-9 * np.abs(values), values.real, values)
    found = replace(
        cycle, exponents=logs.real / cycle.period, exponent_errors=errors / cycle.period
    )
    if not sound[largest]:
        found = replace(found, floquet=float(np.abs(values[largest])))
    return replace(found, multipliers=values if values.imag.any() else values.real)


def _of_curve(rollout: Rollout, cycle: Attractor) -> Attractor:
    """A map's curve has its first two already."""
    assert cycle.exponents is not None and cycle.exponent_errors is not None and cycle.steps
    if rollout.system.size <= 2:
        return cycle
    steps = round(2 * cycle.steps * np.ceil(_CURVE_STEPS / cycle.steps / 2))
    found = spectrum(rollout, cycle.states[:1], rollout.system.dt, steps, aligning=steps // 4)
    values = np.r_[cycle.exponents[:2], found.values[2:]]
    errors = np.r_[cycle.exponent_errors[:2], found.errors[2:] + 1 / (steps * rollout.system.dt)]
    multipliers = np.exp(values * (cycle.period or 0))
    return replace(cycle, multipliers=multipliers, exponents=values, exponent_errors=errors)


def _pieces(rollout: Rollout, cycle: Attractor, finer: int) -> Array:
    """The Jacobians of equal parts of a flow's lap, in the box's units."""
    assert cycle.period is not None
    half, some = rollout.box.half, cycle.states[:: 1 + len(cycle.states) // 64]
    span = cycle.period * rollout.fastest_rate_at(some)
    count = _AT_ONCE * int(np.ceil(span / _CONTRACTION / _AT_ONCE))
    steps = int(np.ceil(max(len(cycle.states), span / FINE_STEP) / count / 2))
    starts = fourier.resample(cycle.states, 2 * steps * count)[:: 2 * steps]
    offsets, steps = np.tile(np.diag(half), (_AT_ONCE, 1, 1)), finer * steps
    dt, groups = cycle.period / count / steps, np.split(starts, count // _AT_ONCE)
    return np.concatenate([(rollout.pushed(x, offsets, dt, steps)[1] / half).mT for x in groups])


@np.errstate(divide="ignore", under="ignore")
def _logarithms(pieces: Array) -> Array:
    """Of the eigenvalues of the pieces' product, largest first, by orthogonal iteration.

    The product is then block triangular, with a block for eigenvalues of like size.
    """
    size, logs = pieces.shape[-1], []
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    for _ in range(_SWEEPS):
        first, triangles = basis, []
        for piece in pieces:
            basis, triangle = np.linalg.qr(piece @ basis)
            triangles.append(triangle)
    turn = first.T @ basis
    cuts = [k for k in range(1, size) if np.abs(turn[k:, :k]).max() < 1e-8]
    for block in map(slice, [0, *cuts], [*cuts, size]):
        product, scale = np.eye(len(turn[block])), 0.0
        for triangle in triangles:
            product = triangle[block, block] @ product
            largest = np.abs(product).max() + 1e-100
            product, scale = product / largest, scale + np.log(largest)
        logs.append(np.log(np.linalg.eigvals(turn[block, block] @ product) + 1e-300 + 0j) + scale)
    found = np.concatenate(logs)
    return found[np.argsort(-found.real, kind="stable")]
