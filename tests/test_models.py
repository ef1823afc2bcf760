import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from oscdesign import ContinuousNet, InputError, Readout, Squash, Target
from oscdesign.numerics import fourier
from oscdesign.orbits.rollout import Rollout

SQUASHES = [Squash(), Squash("linear"), Squash("alpha", 3.0), Squash("logistic"), Squash("relu")]


@pytest.mark.parametrize("squash", SQUASHES, ids=lambda squash: squash.name)
@given(seed=st.integers(0, 1000))
def test_velocity_and_slope_match_the_formulas(squash, seed):
    rng = np.random.default_rng(seed)
    net = ContinuousNet(rng.normal(size=(3, 3)), rng.uniform(0.1, 3, 3), rng.normal(size=3), squash)
    x = rng.normal(size=3)
    np.testing.assert_allclose(net.velocity(x), reference.field(net)(0, x), atol=1e-12)
    slope = np.diag(reference.numeric_jacobian(squash, x))
    np.testing.assert_allclose(squash.slope(x), slope, atol=1e-8)


def test_advance_is_fourth_order(published):
    start = np.array([1.0, 0.3])
    exact = reference.solve(published, start, [2.0])[0]
    coarse, fine = (
        abs(Rollout(published).run(start, 2 / n, n)[-1] - exact).max() for n in (20, 40)
    )
    assert coarse / fine == pytest.approx(16, rel=0.15)


def test_time_step_copes_with_widely_different_tau():
    W = [[-1.31, -1.27, 0], [1.19, -1.13, 0], [20, 0, 0]]
    net = ContinuousNet(W, tau=[1, 1, 0.005], x0=[1, 0, 0])
    dt = Rollout(net).time_step(6.3)
    end = Rollout(net).run(net.start, dt, round(6.3 / dt))[-1]
    np.testing.assert_allclose(end, reference.solve(net, net.start, [6.3])[0], atol=1e-3)


def test_a_net_is_immutable():
    W = np.eye(2)
    net = ContinuousNet(W)
    W[0, 0] = 5
    assert net.W[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        net.W[0, 0] = 5


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"W": [[1, 2, 3], [4, 5, 6]]}, "W must be 2×2"),
        ({"W": [[1, 2], [3]]}, "different lengths"),
        ({"W": [[1, np.nan], [0, 1]]}, "not finite"),
        ({"tau": [1, 0]}, "above 0"),
        ({"bias": [1, 2, 3]}, "bias must be a list of 2"),
        ({"readout": Readout([[1, 2, 3]], [0])}, "readout matrix must be 1×2"),
        ({"channels": ("a", "a")}, "twice"),
    ],
)
def test_a_malformed_net_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        ContinuousNet(**{"W": np.eye(2), **parts})


@given(st.integers(8, 60), st.integers(8, 60), st.floats(0, 1))
def test_fourier_tools_are_exact_on_a_band_limited_signal(count, new_count, shift):
    def wave(phase):
        return 2 + np.cos(2 * np.pi * phase) + 0.5 * np.sin(6 * np.pi * phase)

    phase = np.arange(count) / count
    samples, later = wave(phase), shift + np.arange(new_count) / new_count
    np.testing.assert_allclose(fourier.resample(samples, new_count, shift), wave(later), atol=1e-12)
    rate = -np.sin(2 * np.pi * phase) + 1.5 * np.cos(6 * np.pi * phase)
    np.testing.assert_allclose(fourier.derivative(samples), rate, atol=1e-12)
    target = Target(samples[:, None], 1.0, ("y",))
    np.testing.assert_allclose(target.at(later)[:, 0], wave(later), atol=1e-6)
