"""Fixed points, stable or not, by Newton's method from many seeds at once."""

import numpy as np

from oscdesign.orbits.attractor import FIXED_POINT, STABLE, UNCERTAIN, Attractor, verdict_on
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.box import Box
from oscdesign.values import Array

SAME = 1e-5  # points this close, in the box's units, are one
_NEWTON_STEPS = 24


def seeds(box: Box, rng: np.random.Generator) -> Array:
    """Points in the box, and near 0 where a squash is steep and hides saddles."""
    size = len(box.half)
    count = 128 if size <= 2 else int(np.clip(2**14 // size**2, 2, 96))
    near = rng.uniform(-1, 1, (count, size)) * 2 * rng.random((count, 1))
    mixed = np.where(rng.random((count, size)) < 0.5, near, box.random(rng, count))
    return np.vstack([np.zeros(size), mixed]).clip(*box.ends)


def equilibria(rollout: Rollout, seeds: Array) -> list[Attractor]:
    """The distinct fixed points that the seeds lead to, in one system."""
    x, solved = _newton(rollout, seeds)
    points, distinct = x[solved], []
    while len(points):
        distinct.append(points[0])
        points = points[np.abs((points - points[0]) / rollout.box.half).max(axis=1) > SAME]
    return _classified(rollout, np.array(distinct)) if distinct else []


def fixed_points(rollout: Rollout, x: Array) -> dict[int, Attractor]:
    """The fixed point that each member's state leads to, by member, where there is one."""
    x, solved = _newton(rollout, x)
    if not len(members := np.flatnonzero(solved)):
        return {}
    return dict(zip(members.tolist(), _classified(rollout.take(members), x[members]), strict=True))


def _newton(rollout: Rollout, x: Array) -> tuple[Array, Array]:
    x, solved, left = x.astype(float)[:, None], np.zeros(len(x), bool), np.arange(len(x))
    for _ in range(_NEWTON_STEPS):
        some = rollout.take(left)
        half, rate = some.box.half, np.reshape(some.scales.fastest_rate, (-1, 1, 1))
        velocity, jacobians = some.jacobians(x[left])
        # The nudge keeps a singular Jacobian solvable.
        system = jacobians / rate[..., None] + 1e-14 * np.eye(x.shape[-1])
        residual = velocity / rate
        sound = np.isfinite(system).all(axis=(1, 2, 3)) & np.isfinite(residual).all(axis=(1, 2))
        step = np.zeros_like(residual)
        step[sound] = np.linalg.solve(system[sound], residual[sound, ..., None])[..., 0]
        length = np.abs(step / half).max(axis=-1, keepdims=True)
        miss = np.abs(residual / half).max(axis=(1, 2))
        solved[left] = sound & ((miss < 1e-15) | (length[:, 0, 0] < 1e-11))
        going = sound & ~solved[left]
        # Long steps overshoot on a flat squash.
        x[left[going]] -= (step / np.maximum(1, 2 * length))[going]
        if not len(left := left[going]):
            break
    return x[:, 0], solved


def _classified(rollout: Rollout, x: Array) -> list[Attractor]:
    """A point may lie on a kink of the rule. Then it is stable only if it is so on both sides."""
    system, slowest = rollout.system, np.reshape(rollout.scales.slowest, -1)
    aside = 1e-10 * rollout.box.half * np.array([[1], [-1]])
    jacobians = np.nan_to_num(rollout.jacobians(x[:, None] + aside)[1])
    jump = np.abs(jacobians[:, 0] - jacobians[:, 1]).max(axis=(1, 2))
    kinked = jump > 1e-4 * np.abs(jacobians).max(axis=(1, 2, 3))

    def spectrum(jacobians: Array) -> tuple[Array, Array]:
        values = np.linalg.eigvals(jacobians)
        if not system.discrete:
            return values, values.real
        values = 1 + system.dt * values
        return values, np.log(np.abs(values) + 1e-300) / system.dt

    values, growth = spectrum(jacobians.mean(axis=1))
    order = np.argsort(-growth, axis=1, kind="stable")
    values, growth = (np.take_along_axis(each, order, 1) for each in (values, growth))
    verdicts = [verdict_on(rate, 0, 0) for rate in (growth[:, 0] * slowest).tolist()]
    for k in np.flatnonzero(kinked):
        if verdicts[k] == STABLE and spectrum(jacobians[k])[1].max() >= 0:
            verdicts[k] = UNCERTAIN
    found = zip(x[:, None] + 0.0, verdicts, values, growth, strict=True)
    return [Attractor(FIXED_POINT, *fields) for fields in found]
