"""The pure step under JAX, alone and in batches, held to the NumPy stepper."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from oscdesign import ControlLoop, InputError, Stepper


def test_each_environment_is_a_stepper_of_its_own(gaits):
    options = {"pose": 0.1, "fade": 0.2, "limits": (-0.9, 1.1), "max_rate": 20}
    many = Stepper(gaits, 0.02, batch=3, **options)
    each, rng = [Stepper(gaits, 0.02, **options) for _ in range(3)], np.random.default_rng(0)
    for k in range(150):
        if k == 20:
            many.switch(["walk", "trot", 1], [1, 2, 3])
            each[0].switch("walk", 1)
            each[2].switch("walk", 3)
        if k == 50:
            many.reset([2, 0], [0.3, 0.7])
            each[2].reset(phase=0.3)
            each[0].reset(phase=0.7)
        if k == 80:
            many.stop([0.1, 0.2, 0.3], envs=np.array([False, True, False]))
            each[1].stop(0.2)
        speed, size = rng.uniform(0.5, 1.5, 3), rng.uniform(-1, 1, (3, 8))
        ticks, told = rng.uniform(0.01, 0.03, 3), [np.nan, np.nan, 0.04 * k]
        many.lock(told)
        found = many.step(speed, size, dt=ticks)
        for n, stepper in enumerate(each):
            stepper.lock(told[n])
            assert stepper.step(speed[n], size[n], dt=ticks[n]) == pytest.approx(found[n], abs=2e-3)
    for name in ("phase", "rates", "stance", "locked"):
        assert np.allclose(getattr(many, name), [getattr(one, name) for one in each], atol=0.02)
    assert list(many.gait) == [one.gait for one in each]


def test_a_batch_of_maps_its_shapes_and_its_copy(eights):
    many, one = eights["map"].stepper(0.3, batch=2), eights["map"].stepper(0.3)
    for _ in range(40):
        assert np.allclose(many.step(amplitude=[[1, -1]]), one.step(amplitude=[1, -1]), atol=1e-3)
    assert np.array_equal(pickle.loads(pickle.dumps(many)).outputs, many.outputs)
    for bad, message in [
        (lambda: many.step(amplitude=[1, 2]), "could be one for each environment"),
        (lambda: many.step(speed=[1, 2, 3]), "first axis of 2"),
        (lambda: many.step(amplitude=np.ones((2, 3))), "one value or 2"),
        (lambda: many.reset([2]), "indices under 2"),
        (lambda: many.reset(np.array([1, 1])), "as booleans"),
        (lambda: many.switch("run"), "no gait 'run'"),
    ]:
        with pytest.raises(InputError, match=message):
            bad()


@pytest.mark.parametrize("family", ["flow", "map"])
def test_the_step_under_jit_vmap_and_grad(eights, family):
    loop = ControlLoop(eights[family], 0.25)

    def last(values, scan):
        speed, size, phase = values

        def tick(state, _):
            return loop.step(state, speed, size)

        state = loop.init(phase)
        if scan:
            return jax.lax.scan(tick, state, length=20)[1][-1].sum()
        for _ in range(20):
            state, outputs = tick(state, None)
        return outputs.sum()

    points = np.array([[1.2, 0.8, 0.1], [0.6, -1.5, 0.77]])
    both = jax.jit(jax.vmap(jax.value_and_grad(lambda values: last(values, True))))
    for point, value, slopes in zip(points, *both(jnp.asarray(points)), strict=True):
        wanted = [
            (last(point + h, False) - last(point - h, False)) / 2e-5 for h in 1e-5 * np.eye(3)
        ]
        assert value == pytest.approx(last(point, False), abs=1e-3)
        assert np.allclose(slopes, wanted, rtol=5e-3, atol=5e-3)
