import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import oscdesign
from oscdesign import InputError, Target
from oscdesign.targets.gaits import GAITS, Gait

PHASE = np.arange(1000) / 1000


def on_ground(name, duty=None):
    """For each leg, whether its foot is down at each phase."""
    target = GAITS[name].target(duty=duty)
    lifts = target.at(PHASE + 1e-4)[:, 1::2].T
    return dict(zip(GAITS[name].legs, lifts < 1e-3, strict=True))


@pytest.mark.parametrize(
    ("name", "together"),
    [
        ("trot", ["LF", "RH"]),
        ("pace", ["LF", "LH"]),
        ("bound", ["LF", "RF"]),
        ("tripod", ["L1", "L3", "R2"]),
    ],
)
def test_which_legs_move_together(name, together):
    down = on_ground(name)
    alike = [leg for leg in down if np.mean(down[leg] == down[together[0]]) > 0.99]
    assert alike == together


@pytest.mark.parametrize(
    ("name", "order"), [("walk", "LF RH RF LH"), ("wave", "L1 R3 R2 R1 L3 L2")]
)
def test_slow_gaits_lift_one_leg_at_a_time_in_order(name, order):
    down = on_ground(name)
    assert (np.sum(list(down.values()), axis=0) >= len(down) - 1).all()
    lifted = sorted(down, key=lambda leg: -(PHASE[~down[leg]].mean() + 0.1) % 1, reverse=True)
    assert order in " ".join(lifted * 2)


@given(st.floats(0.2, 0.9))
def test_a_foot_is_down_for_the_duty_and_moves_steadily_back(duty):
    assert on_ground("trot", duty)["LF"].mean() == pytest.approx(duty, abs=0.02)
    swing = GAITS["trot"].target(duty=duty).at(np.linspace(0.01, duty - 0.01, 20))[:, 0]
    assert np.diff(swing).max() < 0 and np.ptp(np.diff(swing)) < 1e-3


def test_a_swimmer_has_one_wave_along_its_body():
    result = oscdesign.fit("swim", segments=5, period=2)
    wave = np.sin(2 * np.pi * (PHASE[:, None] - np.arange(5) / 5))
    assert result.passed and result.period == pytest.approx(2, rel=1e-3)
    assert np.abs(result.target.at(PHASE) - wave).max() < 1e-6


def test_one_leg_is_spread_over_the_legs():
    leg = Target(np.c_[reference.gait(0, 2), np.full(100, 0.3)], 0.7, ("hip", "knee", "toe"))
    spread = Gait.of([0, 0.37]).target(leg)
    assert spread.channels[2:4] == ("leg1_toe", "leg2_hip") and spread.period == 0.7
    assert np.allclose(spread.at(PHASE + 0.37)[:, 3:], leg.at(PHASE), atol=1e-5 * leg.deviation)
    assert not spread.moving[[2, 5]].any()


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("trot", {"duty": 1}, "`duty` must be from"),
        ("trot", {"gait": "pace"}, "already a gait"),
        ("trot", {"segments": 3}, "for the gait swim"),
        ("eight", {"duty": 0.5}, "`duty` is for a gait"),
        ("eight", {"gait": "trot", "duty": 0.5}, "built-in leg"),
        (None, {"gait": [0, 180]}, "write 180° as 0.5"),
        (None, {"gait": "amble"}, "takes walk, trot"),
    ],
)
def test_bad_gaits(target, options, message):
    with pytest.raises(InputError, match=message):
        oscdesign.fit(target, **options)
