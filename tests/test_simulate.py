import numpy as np
import pandas as pd
import pytest
import reference
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from typer.testing import CliRunner

from oscdesign import ContinuousNet, Flow, InputError, Readout, SolveError, Squash, simulate
from oscdesign.orbits.rollout import Rollout
from oscdesign.runtime.initial_solve import initial_solve
from oscdesign_cli.main import app


@pytest.mark.parametrize("squash", [Squash(), Squash("alpha", 5.0)], ids=["tanh", "alpha"])
def test_agrees_with_scipy_across_pieces(published, squash):
    readout = Readout([[2, -1]], [3])
    net = ContinuousNet(published.W, [0.5, 0.8], [0.05, -0.02], squash, readout)
    run = simulate(net, 25, 0.005, start=[1, -1], input=[0.1, -0.05])
    np.testing.assert_allclose(run.t, np.linspace(0, 25, 5001))
    states = reference.solve(net, [1, -1], run.t, external=np.array([0.1, -0.05]))
    np.testing.assert_allclose(run.states, states, atol=1e-5)
    np.testing.assert_allclose(run.outputs, states @ [[2], [-1]] + 3, atol=1e-5)


@pytest.mark.parametrize("tau", [1e-9, 1.0, 1e6])
def test_a_linear_net_follows_the_matrix_exponential_in_any_unit(tau):
    W = np.array([[-0.9, 2], [-2, -0.9]])
    run = simulate(ContinuousNet(W, tau, squash=Squash("linear")), 5 * tau, tau, start=[1, 0])
    exact = [expm(-(np.eye(2) + W) * t)[:, 0] for t in range(6)]
    np.testing.assert_allclose(run.states, exact, atol=1e-6)


def test_a_long_run_between_two_rows_hits_no_step_limit(published):
    period, states = reference.settled_cycle(published, 6.3)
    run = simulate(published, 3000 * period, 3000 * period, start=states[0])
    np.testing.assert_allclose(run.states[-1], states[0], atol=5e-3)


def test_a_diverging_run_gives_no_numbers():
    net = ContinuousNet(-3 * np.eye(2), squash=Squash("linear"))
    with pytest.raises(SolveError, match="diverges"):
        simulate(net, 1000)


def test_the_last_row_survives_rounding(published):
    assert len(simulate(published, 0.3, 0.1).t) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"duration": -1}, "`duration` must be above 0"),
        ({"dt": float("nan")}, "`dt` is not finite"),
        ({"duration": 1, "dt": 2}, "longer than `duration`"),
        ({"duration": 1e9, "dt": 1e-3}, "over the limit"),
        ({"duration": 1e15, "dt": 1e14}, "over the limit"),
        ({"start": [1, 2, 3]}, "`start` must be a list of 2"),
    ],
)
def test_bad_requests(published, options, message):
    with pytest.raises(InputError, match=message):
        simulate(published, **options)


@pytest.mark.parametrize("family", ["flow", "map"])
def test_speed_period_cycles_and_amplitude(eights, family):
    net = eights[family]
    plain = simulate(net, 2 * net.period, net.period / 50).outputs
    played = simulate(net, dt=0.01, period=0.5, cycles=2, amplitude=0.5)
    mean = plain[:-1].mean(0)
    assert played.t[-1] == pytest.approx(1)
    assert np.allclose(played.outputs - mean, (plain - mean) / 2, atol=2e-3)
    fast = simulate(net, net.period, net.period / 100, speed=2).outputs
    assert np.allclose(fast, plain, atol=1e-6)


@pytest.mark.parametrize("family", ["flow", "map"])
def test_kicks_land_at_their_times_whatever_the_rows(eights, family):
    net, step = eights[family], eights["map"].dt
    before = simulate(net, 23 * step, step).states[-1]
    after = simulate(net, 77 * step, step, start=before + 0.1).states
    kicked = simulate(net, 100 * step, 10 * step, kicks=[(23 * step, 0.05)] * 2)
    assert len(kicked.t) == 11 and np.allclose(kicked.states[3:], after[7::10], atol=1e-6)


@pytest.mark.parametrize("most_steps", [4000, 5])
def test_a_long_run_is_right_whether_it_repeats_a_lap_or_is_compiled(
    published, monkeypatch, most_steps
):
    monkeypatch.setattr("oscdesign.runtime.initial_solve._MOST_STEPS", most_steps)
    opening = initial_solve(Rollout(published), np.array([2.0, 1]), 1e9)
    assert (opening.end == np.inf) == (most_steps == 4000)
    run = simulate(published, 600, 0.7, start=[2, 1], input=[0.1, 0])
    wanted = solve_ivp(
        lambda t, x: published.velocity(x) + [0.1, 0],
        (0, 600),
        [2, 1],
        "DOP853",
        run.t,
        rtol=1e-12,
        atol=1e-12,
    )
    assert np.abs(run.states - wanted.y.T).max() < 2e-6


def test_a_neutral_cycle_is_not_taken_to_repeat():
    centre = ContinuousNet([[-1, 1], [-1, -1]], squash=Squash("linear"))
    assert initial_solve(Rollout(centre), np.array([1.0, 0]), 30).lap is None


def test_an_input_may_be_a_function_of_time(published):
    def drive(t):
        return [0.4 * np.sin(3 * t), 0]

    run = simulate(published, 10, 0.1, input=drive, speed=2, kicks=[(4.05, 0.0)])
    field = reference.field(published)
    wanted = solve_ivp(
        lambda t, x: 2 * (field(t, x) + drive(t)), (0, 10), published.start, "DOP853", run.t,
        rtol=1e-12, atol=1e-12,
    )  # fmt: skip
    assert np.abs(run.states - wanted.y.T).max() < 1e-6


def pulse_response(t, begin, end):
    """Of dx/dt = −x + I, to I = 1 between two times."""
    return np.exp(np.minimum(t, end) - t) - np.exp(np.minimum(t, begin) - t)


def test_a_short_pulse_is_not_stepped_over():
    still = Flow(lambda x, p: -x, bounds=[(-1, 1)], x0=[0])
    run = simulate(still, 12, 1, input=lambda t: 7.3 < t < 7.33)
    assert run.states[:, 0] == pytest.approx(pulse_response(run.t, 7.3, 7.33), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "driven"),
    [
        ("t,x2\n0,0\n2.5,0\n2.5,1\n2.501,1\n2.501,0\n6,0\n", [0, 1]),
        ("time_ms;I\n2500;0\n2500;1\n2501;1\n2501;0\n6000;0\n", [1, 1]),
        ("t,I2,I1\n2.5,0,0\n2.5,0,1\n2.501,0,1\n2.501,0,0\n6,0,0\n", [1, 0]),
        ("x1,time,why\n0,2.5,a\n1,2.5,b\n1,2.501,c\n0,2.501,d\n0,6,e\n", [1, 0]),
        (",t,x1\n0,2.5,0\n1,2.5,1\n2,2.501,1\n3,2.501,0\n4,6,0\n", [1, 0]),
        ("t,x2 (mV)\n2.5,0\n2.5,1\n2.501,1\n2.501,0\n6,0\n", [0, 1]),
        ("t,knee,hip\n2.5,0,0\n2.5,1,0\n2.501,1,0\n2.501,0,0\n6,0,0\n", [0, 1]),
        ("2.5 0 0\n2.5 0 1\n2.501 0 1\n2.501 0 0\n6 0 0\n", [0, 1]),
    ],
)
def test_an_input_may_be_a_table(tmp_path, text, driven):
    (table := tmp_path / "input.csv").write_text(text)
    net = ContinuousNet(np.zeros((2, 2)), x0=[0, 0], channels=("hip", "knee"))
    net.save(model := tmp_path / "net.json")
    said = CliRunner().invoke(app, ["simulate", str(model), "--input", str(table), "--dt", "1"])
    rows = np.loadtxt(said.stdout.splitlines()[1:], delimiter=",")
    wanted = np.outer(pulse_response(np.arange(7.0), 2.5, 2.501), driven)
    assert rows[:, 1:] == pytest.approx(wanted, abs=1e-9)


def test_a_table_is_joined_by_straight_lines(tmp_path):
    (tmp_path / "ramp.csv").write_text("t,I\n0,0\n4,2\n")
    for table in (tmp_path / "ramp.csv", pd.read_csv(tmp_path / "ramp.csv")):
        run = simulate(ContinuousNet([[0]], x0=[0]), input=table)
        assert run.states[:, 0] == pytest.approx((run.t - 1 + np.exp(-run.t)) / 2, abs=1e-8)


@pytest.mark.parametrize(
    ("input", "message"),
    [
        ("t,I\n0,0\n2,1\n1,0\n", "runs backwards at line 4"),
        ("t,x1,x2\n0,0,0\n2,,1\n", "line 3 lacks a number"),
        ("t,x3\n0,0\n2,1\n", "from x1 to x2"),
        ("t,a,b,c\n0,0,0,0\n2,1,1,1\n", "3 columns beside time"),
        ("t,x1,load\n0,0,0\n2,1,1\n", "must name different states"),
        ("t,I\n1.7e9,0\n1.8e9,1\n", "after the run"),
        (lambda t: [0, 0, t], "list of 2"),
        (lambda t: None, "real numbers"),
        (lambda t: np.nan if t > 1 else 0, "not finite"),
        (lambda t: np.random.normal(), "on t alone"),
    ],
)
def test_bad_inputs(published, tmp_path, input, message):
    if isinstance(input, str):
        (tmp_path / "input.csv").write_text(input)
        input = tmp_path / "input.csv"
    with pytest.raises(InputError, match=message):
        simulate(published, 2, input=input)


def test_a_run_that_turns_stiff_out_of_bounds_is_refused():
    flow = Flow(lambda x, p: [-x[0], (x[0] - x[1]) * (1 + x[0] ** 4)], bounds=[(-1, 1)] * 2)
    with pytest.raises(SolveError, match="too stiff there"):
        simulate(flow, 1000, 1, input=100)
