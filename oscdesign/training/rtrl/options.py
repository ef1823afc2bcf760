"""What a discrete net's training is asked to do, checked and with its defaults filled in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.systems.architecture import Architecture
from oscdesign.targets.target import Target
from oscdesign.training.lesson import MAX_CYCLES
from oscdesign.values import Array, between, one_or_each, positive, whole

MAX_WEIGHTS, MAX_STATE, MAX_LAYERS = 2000, 256, 8
MAX_RESTARTS = 256
STEPS = (20, 2000)  # in a period
_MAX_SENSITIVITIES = 10_000_000  # steps × channels × weights, which the polish holds at once
_MAX_COVARIANCE = 50_000_000  # values over all restarts: 400 MB


class Trainer(NamedTuple):
    title: str
    pace: int  # cycles between looks at the free run; a slower learner has more


TRAINERS = {
    "gd": Trainer("gradient descent", 200),
    "cg": Trainer("conjugate gradient", 40),
    "gekf": Trainer("GEKF", 10),
    "ndekf": Trainer("NDEKF", 20),
    "meka": Trainer("MEKA", 20),
}
KALMAN = ("gekf", "ndekf", "meka")


@dataclass(frozen=True, eq=False)
class RtrlOptions:
    """Where `noise` or `process_noise` is None, each restart has a value of its own."""

    target: Target
    architecture: Architecture
    trainer: str
    steps: int
    forcing: float
    plain: bool
    restarts: int
    cycles: int | None
    noise: float | None
    process_noise: float | None
    forgetting: tuple[float, float]
    rate: float
    recurrent_rate: float

    @property
    def visible(self) -> int:
        return int(self.target.moving.sum())

    @property
    def forced(self) -> bool:
        """Whether the teacher reaches the state. In `4Rx2` the outputs feed nothing."""
        return bool(self.forcing and self.architecture.newest)

    @property
    def pacemaker(self) -> int | None:
        """The first layer with two hidden recurrent units, which restarts may set turning."""
        layers = self.architecture.layers
        for k, layer in enumerate(() if self.plain else layers):
            hidden = layer.units - (self.visible if k == len(layers) - 1 else 0)
            if layer.recurrent and layer.activation == "tanh" and hidden >= 2:
                return k
        return None

    @property
    def pace(self) -> int:
        return TRAINERS[self.trainer].pace

    @property
    def phase(self) -> Array:
        """The target's phase after each step of a cycle that begins at phase 0."""
        return np.arange(1, self.steps + 1) / self.steps

    @property
    def tapped(self) -> bool:
        """Whether the taps are the net's only memory."""
        return not any(layer.recurrent for layer in self.architecture.layers)

    @property
    def method(self) -> str:
        return f"{TRAINERS[self.trainer].title} on {self.architecture}"


def rtrl_options(
    target: Target,
    *,
    net: str,
    trainer: str = "gekf",
    steps: int = 100,
    forcing: float = 1.0,
    plain: bool = False,
    restarts: int | None = None,
    cycles: int | None = None,
    noise: float | None = None,
    process_noise: float | None = None,
    forgetting: ArrayLike | None = None,
    rate: float | None = None,
    recurrent_rate: float | None = None,
) -> RtrlOptions:
    """A discrete net's options, for `fit`.

    Args:
        net: Its layers and delays, such as "4R", "8x2(4)" or "3x2Rx2(2)".
        trainer: "gd", "cg", "gekf", "ndekf" or "meka".
        steps: Its steps in a period.
        forcing: The teacher's weight, from 0 (none) to 1 (full).
        plain: One run as in the paper, judged on its final weights.
        restarts: How many runs train at once. By default 16, or fewer for a large net.
        cycles: Learn for exactly this many cycles.
        noise: Noise on the forced values, as a share of the amplitude.
        process_noise: A Kalman trainer's Q.
        forgetting: A Kalman trainer's λ, or its first and last. By default 0.999 to 0.9999.
        rate: The learning rate η of "gd" for feed-forward weights. For a Kalman trainer it selects
            the learning-rate form, and is its first η.
        recurrent_rate: The learning rate of "gd" for recurrent weights. By default 0.2.
    """
    wiring, trainer = _checked_net(net, target), str(trainer).lower()
    if trainer not in TRAINERS:
        raise InputError(f"`trainer` must be one of {', '.join(TRAINERS)}, not {trainer!r}")
    for option, value, trainers in (
        ("`process_noise`", process_noise, KALMAN),
        ("`forgetting`", forgetting, KALMAN),
        ("`rate`", rate, ("gd", *KALMAN)),
        ("`recurrent_rate`", recurrent_rate, ("gd",)),
    ):
        if value is not None and trainer not in trainers:
            raise InputError(
                f"{option} is for `trainer` {', '.join(trainers)}: drop it for {trainer}"
            )
    steps = whole("`steps`", steps, *STEPS)
    if steps * target.moving.sum() * wiring.weights > _MAX_SENSITIVITIES:
        raise InputError(
            f"steps × channels × weights is over the limit of {_MAX_SENSITIVITIES:,}: "
            "lower `steps`, or choose a smaller `net`"
        )
    if plain and restarts is not None:
        raise InputError("`plain` is a single run: drop it, or `restarts`")
    most = MAX_RESTARTS
    if trainer in KALMAN:
        most = min(most, _MAX_COVARIANCE // wiring.weights**2)
    if restarts is None:
        by_size = 16 if wiring.weights <= 150 else 8 if wiring.weights <= 400 else 4
        restarts = 1 if plain else by_size

    # The learning-rate form takes the place of forgetting, unless both are asked for.
    if forgetting is None:
        forgetting = (0.999, 0.9999) if rate is None else 1.0
    ends = one_or_each("`forgetting`", forgetting, 2)
    first, last = (between("`forgetting`", end, 0.9, 1) for end in ends)
    if rate is None:
        recurrent = any(layer.recurrent for layer in wiring.layers)
        rate = 1.0 if trainer != "gd" else 0.01 if recurrent else 0.1
    return RtrlOptions(
        target,
        wiring,
        trainer,
        steps,
        between("`forcing`", forcing, 0, 1),
        plain,
        whole("`restarts`", restarts, 1, most),
        None if cycles is None else whole("`cycles`", cycles, 1, MAX_CYCLES),
        None if noise is None else between("`noise`", noise, 0, 0.5),
        None if process_noise is None else between("`process_noise`", process_noise, 0, 1),
        (first, last),
        positive("`rate`", rate),
        0.2 if recurrent_rate is None else positive("`recurrent_rate`", recurrent_rate),
    )


def _checked_net(net: str, target: Target) -> Architecture:
    wiring, channels = Architecture.parse(net), target.moving.sum()
    if wiring.layers[-1].units < channels:
        raise InputError(
            f"`net={net!r}` ends in a layer of {wiring.layers[-1].units}, but the target has "
            f"{channels} moving channels: give that layer a unit for each, or pick fewer `columns`"
        )
    for what, count, limit in (
        ("layers", len(wiring.layers), MAX_LAYERS),
        ("weights", wiring.weights, MAX_WEIGHTS),
        ("state values", wiring.size, MAX_STATE),
    ):
        if count > limit:
            raise InputError(
                f"`net={net!r}` has {count:,} {what}, over the limit of {limit:,}: choose a "
                "smaller net, or leave `net` out for direct design"
            )
    return wiring
