"""What is particular to a limb network. Each draws on the axes it is given, and returns them."""

from matplotlib.axes import Axes

from oscdesign.analysis.limb_phases import delays_after
from oscdesign.errors import InputError
from oscdesign.numerics.arrays import wrapped
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.views.labels import legend, short
from oscdesign.views.style import colour

_KICK, _LAPS = 0.25, 5  # cycles by which the first limb is set back, and those that are shown


def plot_gait(axes: Axes, model: ModelLike) -> Axes:
    """A gait diagram of two cycles of the free run."""
    _, limbs, cycle = _measured(model)
    states, duty = cycle.at_phases(512), limbs.duty or 0.5
    angles = limbs.angles(states)
    landing = limbs.angles(cycle.shifted(limbs.delays[0]).states[0])[0]  # the first limb's angle
    for k in range(len(limbs)):
        start = abs(wrapped(angles[:, k] - landing)).argmin() / len(states)
        bars = [(start + lap, duty) for lap in (-1, 0, 1)]
        axes.broken_barh(bars, (k - 0.35, 0.7), color=colour(k))
    axes.set_yticks(range(len(limbs)), map(short, limbs.names), parse_math=False)
    what = (
        "bars: stance; gaps: swing" if limbs.duty else "bars: the first half of each joint's cycle"
    )
    axes.set(title=f"Gait diagram ({what})", xlabel="cycles", xlim=(0, 2))
    axes.set_ylim(len(limbs) - 0.5, -0.5)
    return axes


def plot_limb_recovery(axes: Axes, model: ModelLike) -> Axes:
    """Each limb's delay behind the last, after the first is set back by a quarter of a cycle."""
    rollout, limbs, cycle = _measured(model)
    start = cycle.states[0].copy()
    start[: limbs.neurons] = cycle.shifted(-_KICK).states[0, : limbs.neurons]
    times, [late] = delays_after(rollout, cycle, start[None])
    for k, name in enumerate(limbs.names[:-1]):
        wanted = (limbs.delays[k] - limbs.delays[-1]) % 1
        axes.axhline(wanted, color=colour(k), linestyle=":", linewidth=0.8)
        axes.plot(times, wanted + late[:, k] - late[:, -1], color=colour(k), label=short(name))
    axes.set(xlabel="cycles since the kick", xlim=(0, _LAPS))
    axes.set_ylabel(f"delay behind {short(limbs.names[-1])}, cycles", parse_math=False)
    axes.set_title(
        f"After {short(limbs.names[0])} is set back (dotted: the gait)", parse_math=False
    )
    legend(axes, "right", ncols=1 + len(limbs) // 14)
    return axes


def _measured(model: ModelLike) -> tuple[Rollout, Limbs, Attractor]:
    rollout = Rollout(as_system(model))
    if (limbs := Limbs.of(rollout.system)) is None:
        raise InputError("this is no limb network: fit a gait with `limbs`")
    return rollout, limbs, own_cycle(rollout)
