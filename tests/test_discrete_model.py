import discrete_reference as reference
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oscdesign import DiscreteNet, InputError, Layer, SolveError, Target, load, simulate
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import NoCycle, find_cycle
from oscdesign.systems.architecture import Architecture
from oscdesign.targets.shapes import SHAPES
from oscdesign.training.judge import judge


@st.composite
def nets(draw):
    layer = st.tuples(st.integers(1, 4), st.booleans(), st.booleans())
    layers = draw(st.lists(layer, min_size=1, max_size=3))
    delays = draw(st.integers(0 if layers[0][1] else 1, 3))
    text = "x".join(f"{n}{'R' * own}{'L' * linear}" for n, own, linear in layers)
    text += f"({delays})" if delays else ""
    wiring, rng = Architecture.parse(text), np.random.default_rng(draw(st.integers(0, 99)))
    w = rng.uniform(-0.6, 0.6, wiring.weights)
    net = DiscreteNet.of(wiring, w, dt=0.5, x0=rng.normal(size=wiring.size))
    layers = [(n, own, "linear" if linear else "tanh") for n, own, linear in layers]
    return text, layers, delays, w, net


def rotation(gain, steps, activation="tanh", **fields):
    c, s = np.cos(2 * np.pi / steps), np.sin(2 * np.pi / steps)
    layer = Layer(None, gain * np.array([[c, -s], [s, c]]), [0, 0], activation)
    return DiscreteNet([layer], **{"x0": [0.3, 0], **fields})


@given(nets())
def test_any_net_follows_the_layer_equations(case):
    text, layers, delays, w, net = case
    assert str(net.architecture) == text
    x, states, outputs = net.x0, Rollout(net).run(net.x0, net.dt, 5), simulate(net, 2.5).outputs
    for k in range(5):
        x, y = reference.step(layers, delays, w, x)
        np.testing.assert_allclose(states[k], x, atol=1e-12)
        np.testing.assert_allclose(outputs[k + 1], y, atol=1e-12)


@given(nets())
def test_any_net_is_saved_exactly(tmp_path_factory, case):
    path, net = tmp_path_factory.mktemp("nets") / "net.json", case[-1]
    net.save(path)
    assert np.array_equal(simulate(load(path), 5).outputs, simulate(net, 5).outputs)


def test_both_families_move_a_batch_as_they_move_one_state(published):
    mixed = DiscreteNet.of(Architecture.parse("3x2Rx2(2)"), np.linspace(-1, 1, 33))
    for model in (published, mixed):
        batch = np.random.default_rng(0).normal(size=(3, 4, len(model.start)))
        dt = Rollout(model).time_step(6.3)
        later, outputs = model.advance(batch, dt), model.outputs(batch)
        assert outputs.shape == (3, 4, len(model.channels))
        np.testing.assert_allclose(later[1, 2], model.advance(batch[1, 2], dt), atol=1e-14)
        np.testing.assert_allclose(outputs[1, 2], model.outputs(batch[1, 2]), atol=1e-14)


def test_the_papers_spelling_and_sizes():
    assert str(Architecture.parse("3 × 2_R × 2 (2)")) == str(Architecture.parse("3x2rx2(2)"))
    assert Architecture.parse("6R").weights == 42
    assert Architecture.parse("8x2(4)").weights == 8 * 9 + 2 * 9


@pytest.mark.parametrize("text", ["", "R", "4Q", "4Rx", "8x2(", "(4)", "8(4)x2", "-4R", "4RR"])
def test_malformed_notation_is_refused(text):
    with pytest.raises(InputError, match="malformed.*as in 4R"):
        Architecture.parse(text)


def test_the_start_near_the_origin_is_nearer_for_a_circle_in_any_units():
    net, circle = rotation(1.1, 50), SHAPES["circle"]
    moved = Target(np.roll(circle.samples, 9, axis=0) * [3, -40] + 1, 0.5, ("a", "b"))
    assert net.near_origin(moved).tolist() == [1e-4, 1e-4]
    assert net.near_origin(SHAPES["eight"]).tolist() == [0.01, 0.01]


@pytest.mark.parametrize(
    ("duration", "dt"), [(5000, 1), (5000, 7), (30, 0.01), (5000, 2.3), (120_000, 3000)]
)
def test_simulate_samples_the_steps_at_any_spacing(duration, dt):
    found = simulate(rotation(1, 100.3, "linear"), duration, dt)
    assert len(found.t) == int(duration / dt + 1e-9) + 1
    steps = np.arange(duration + 2)
    exact = np.interp(found.t, steps, 0.3 * np.cos(2 * np.pi * steps / 100.3))
    np.testing.assert_allclose(found.outputs[:, 0], exact, atol=1e-9)


def test_simulate_refuses_what_a_map_cannot_do():
    with pytest.raises(SolveError, match="diverges"):
        simulate(rotation(2, 50, "linear"), 5000)
    with pytest.raises(InputError, match="no external input"):
        simulate(rotation(1.1, 50), input=0.1)


@pytest.mark.parametrize(("gain", "steps"), [(1.02, 100), (1.05, 23.4)])
def test_a_curve_has_its_rotation_rate_and_exponent(gain, steps):
    net = rotation(gain, steps, dt=0.1)
    curve, states = (
        find_cycle(Rollout(net), 0.1 * steps),
        Rollout(net).run(net.start, 0.1, 20_000)[2000:],
    )
    angle = np.unwrap(np.arctan2(states[:, 1], states[:, 0]))
    lap = 2 * np.pi / np.polyfit(np.arange(len(angle)), angle, 1)[0]
    assert curve.period == pytest.approx(0.1 * lap, rel=2e-5)
    # In the plane the exponents sum to the mean log determinant, and that of the phase is 0.
    exponent = np.mean(np.log(gain**2 * np.prod(1 - states**2, axis=1)))
    assert curve.floquet == pytest.approx(np.exp(exponent * lap), rel=0.02)


def test_a_curve_locked_to_whole_steps_is_a_stable_cycle():
    curve = find_cycle(Rollout(rotation(1.6, 8)), 8)
    assert curve.period == pytest.approx(8)
    assert curve.multipliers[0] < 0.9


def two_rhythms():
    R = np.zeros((4, 4))
    R[:2, :2], R[2:, 2:] = (rotation(1.05, steps).layers[0].R for steps in (30, 30 * 2**0.5))
    return DiscreteNet([Layer(None, R, np.zeros(4))])


@pytest.mark.parametrize(
    ("net", "ending"),
    [
        (rotation(0.9, 30), NoCycle.FIXED_POINT),
        (rotation(0.9995, 30), NoCycle.FIXED_POINT),
        (rotation(1, 30.2, "linear"), NoCycle.UNSETTLED),
        (two_rhythms(), NoCycle.UNSETTLED),
        (rotation(1.5, 30, "linear"), NoCycle.DIVERGED),
    ],
    ids=["decay", "slow spiral", "neutral centre", "torus", "growth"],
)
def test_what_is_not_a_stable_curve(net, ending):
    assert find_cycle(Rollout(net), 30) is ending


def test_a_flip_is_no_rhythm_to_fit_or_to_step():
    flip = DiscreteNet([Layer(None, [[-2, 0], [0, -2]], [0, 0])])
    assert judge(flip, SHAPES["circle"], "", None).misses == (f"it {NoCycle.UNSETTLED.value}",)
    with pytest.raises(InputError, match="jumps between a few states"):
        flip.stepper(0.1)
