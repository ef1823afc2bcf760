"""From a recording to its cycle, on made-up logs whose truth is known and on real ones."""

import json

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from signals import signal
from typer.testing import CliRunner

import oscdesign
from oscdesign import InputError, inspect
from oscdesign_cli.main import app

SEEDS, CHANNELS = st.integers(0, 10_000), st.integers(1, 4)
FAULTS = {"noise": 0.1, "uneven": 0.45, "missing": 0.02, "still": (2.3, 0.6)}
TURN = 2 * np.pi


def check(made, error=0.05, period=0.003, table=None, **options):
    found = inspect(made.table if table is None else table, **options)
    assert found.period == pytest.approx(made.period, rel=period)
    assert made.error(found.target.samples[:, : made.cycle.shape[1]]) < error
    return found


@given(SEEDS, CHANNELS, st.sets(st.sampled_from(sorted(FAULTS)), min_size=1))
def test_a_faulty_log_gives_its_cycle(seed, channels, faults):
    # The fit adds up to 1%, so 4% here keeps the oscillator within 5%.
    check(signal(seed, channels, **{name: FAULTS[name] for name in faults}), error=0.04)


@settings(max_examples=3)
@given(SEEDS)
def test_the_oscillator_of_a_faulty_log(seed):
    made = signal(seed, 2, **FAULTS)
    result = oscdesign.fit(made.table)
    assert result.passed and result.period == pytest.approx(made.period, rel=0.003)
    assert made.error(result.model.outputs(result.cycle.states)) < 0.05
    assert result.scatter == pytest.approx(0.1, abs=0.01)
    assert "scatter" in str(result)


@settings(max_examples=8)
@given(SEEDS, CHANNELS)
@pytest.mark.parametrize(
    "options",
    [
        {"sizes": (0.25, 1, 0.1), "noise": 0.1, "jitter": 0.03},
        {"sizes": (0.3, 1, 0.1), "cycles": 1.5},
        {"cycles": 1.5},
        {
            "rows_per_cycle": 10.5,
            "sizes": (1, 0.4),
        },  # the rows themselves repeat every second cycle
    ],
)
def test_the_period_is_neither_halved_nor_doubled(options, seed, channels):
    check(signal(seed, channels, **options))


def test_varying_lengths_do_not_blur_a_sharp_shape():
    made = signal(3, 2, 25, 200, sizes=np.exp(-np.arange(15) / 6), jitter=0.06, noise=0.05)
    assert check(made, error=0.02).cycle.spread == pytest.approx(0.06, abs=0.02)


def test_close_readings_are_both_named_and_can_be_chosen():
    time = np.arange(0, 12, 0.01)
    wave = np.sin(2 * TURN * time) + 0.045 * np.sin(TURN * time)
    with pytest.raises(InputError, match=r"could be 0\.(5|499\d) or (1|0\.999\d), .*`data_period`"):
        inspect(wave, dt=0.01)
    for period in (0.5, 1):
        assert inspect(wave, dt=0.01, data_period=period).period == pytest.approx(period, 1e-3)
    with pytest.raises(InputError, match="nothing in it repeats every 0.77"):
        inspect(wave, dt=0.01, data_period=0.77)


def test_phase_zero_is_the_first_moving_row_at_any_sample_rate():
    phases = np.arange(256) / 256
    for options in ({"rows_per_cycle": 23.7}, {"rows_per_cycle": 1000}, {"still": (3, 0)}):
        made = signal(5, **options)
        apart = (inspect(made.table).target.at(phases) - made.cycle) / made.cycle.std(0)
        assert np.sqrt(np.mean(apart**2)) < (0.15 if "still" in options else 0.003)


def test_a_pause_a_stumble_and_glitches_are_left_out():
    made = signal(2, cycles=20, rows_per_cycle=100, noise=0.02)
    values = made.table[:, 1:]
    values[1210:1290] = values[1210:1290][::-1]
    values[[77, 300], 1] = 9999
    values = np.insert(values, [530] * 370, values[530], axis=0)
    found = check(made, error=0.02, table=values, dt=made.period / 100)
    assert len(found.cycle.spans) == 3 and "steady span" in str(found) and "Glitches" in str(found)


def test_a_break_of_hours_costs_nothing():
    made = signal(2, cycles=20)
    made.table[1000:, 0] += 1e5
    assert check(made, error=0.01).span[1] > 1e5


def test_constant_drifting_and_noisy_channels():
    made = signal(1, 2, noise=0.02)
    time, noise = made.table[:, 0], np.random.default_rng(0).normal(size=len(made.table))
    table = np.c_[made.table, 0 * time + 0.7, noise, 1.2 * time + 0.02 * np.sin(TURN * time)]
    found = check(made, table=table)
    assert found.channels == ("y1", "y2", "y3", "y4") and "drifts" in found.dropped["y5"]
    assert (found.target.samples[:, 2] == 0.7).all() and not found.target.moving[3]
    assert oscdesign.fit(table).neurons <= oscdesign.fit(made.table).neurons + 1


@given(SEEDS, CHANNELS, st.integers(24, 300), st.booleans())
def test_one_clean_cycle_is_kept_as_it_is(seed, channels, rows, repeated):
    samples = reference.gait(seed, channels, rows)
    found = inspect(np.vstack([samples, samples[: int(repeated)]]), dt=0.5)
    assert np.array_equal(found.target.samples, samples)
    assert (found.period, found.cycles, found.closing_gap) == (rows / 2, 1, 0)


def test_one_cycle_can_look_like_several():
    angle = TURN * np.arange(120) / 120
    for values in (
        np.sin(2 * angle) + 0.2 * np.sin(angle),
        np.c_[np.cos(angle), np.sin(2 * angle)],
        np.c_[np.cos(angle), np.sin(5 * angle)],
        np.cos(angle + np.pi / 120),  # equal ends, on either side of a peak
    ):
        assert inspect(values, dt=1).period == 120


@pytest.mark.parametrize("rows", [60, 61])
def test_an_open_loop_is_closed(rows):
    angle = TURN * np.arange(rows) / 60
    closed = np.c_[np.sin(angle), np.cos(angle + 1), np.sin(angle) * np.cos(angle)]
    found = inspect(closed + np.outer(angle / TURN - 0.5, [0, 0.2, 0]), dt=1)
    assert found.period == 60 and np.abs(found.target.samples - closed[:60]).max() < 1e-3
    assert "at most 0.2, in 'y2'" in str(found)


@settings(max_examples=10)
@given(SEEDS, CHANNELS, st.integers(100, 3000))
def test_noise_ramps_and_constants_are_refused(seed, channels, rows):
    noise = np.random.default_rng(seed).normal(size=(rows, channels))
    ramp = np.linspace(0, 1, rows)[:, None]
    for values, reason in [
        (noise, "noise"),
        (ramp, "drifts"),
        (ramp + 0.05 * noise, "drifts"),
        (0 * noise + 3, "constant"),
    ]:
        with pytest.raises(InputError, match=reason):
            inspect(values, dt=0.01)


@pytest.mark.parametrize(
    ("line", "period"),
    [
        ("dog_trot.txt --columns 8-19", 0.533),
        ("Winter_normal.csv", 100),
        ("normal.mot", 1),
        ("subject02_running_ik.mot", 0.69),
        ("heartpy_data.csv --dt 0.01", 1.02),
        ("hudson-bay-lynx-hare.csv", 10.5),
        ("RShape.npy --dt 0.01", 2.6),
        ("RShape.npy --dt 0.01 --demo 2", 2.8),
    ],
)
def test_real_recordings(shared, tmp_path, line, period):
    name, *options = line.split()
    words = ["fit", str(shared / "data/recordings" / name), *options, "--json"]
    done = CliRunner().invoke(app, [*words, "-o", str(tmp_path / "net.json")])
    assert done.exit_code == 0
    assert json.loads(done.stdout)["period"] == pytest.approx(period, rel=0.025)


def test_the_inspect_command(tmp_path):
    made = signal(0, 2, noise=0.1)
    table = np.c_[made.table, np.arange(len(made.table))]
    np.savetxt(path := tmp_path / "log.csv", table, delimiter=",", header="t,$a^,b,frame")
    words = ["inspect", str(path), "--json", "--plot", str(tmp_path / "cycles.png")]
    found = json.loads(CliRunner().invoke(app, words).stdout)
    assert found["channels"] == ["$a^", "b"] and list(found["dropped"]) == ["frame"]
    assert found["cycles"] == pytest.approx(12.3, abs=0.05)
    assert (tmp_path / "cycles.png").stat().st_size > 20_000
