"""The pictures' labels and legends."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from oscdesign.systems.system import System, units_of

_SIDES: dict[str, dict[str, Any]] = {
    "above": {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3},
    "below": {"loc": "upper center", "bbox_to_anchor": (0.5, -0.1), "ncols": 2},
    "right": {"loc": "center left", "bbox_to_anchor": (1, 0.5), "fontsize": 8},
}


def short(name: str, most: int = 28) -> str:
    """A long name loses its middle, as its ends tell it from the others."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def time_label(model: System, what: str = "time") -> str:
    return f"{what} ({model.notes['time_unit']})" if "time_unit" in model.notes else what


def state_name(model: System, k: int) -> str:
    return short(model.state_names[k])


def label_plane(axes: Axes, model: System, plane: Sequence[int]) -> None:
    axes.set_xlabel(state_name(model, plane[0]), parse_math=False)
    axes.set_ylabel(state_name(model, plane[1]) if model.size > 1 else "", parse_math=False)


def legend(axes: Axes, side: str, *entries: Any, **style: Any) -> None:
    """Outside the axes. The labels may be a user's, so they are not read as mathematics."""
    style = _SIDES[side] | {"frameon": False, "fontsize": 9} | style
    for text in axes.legend(*entries, **style).get_texts():
        text.set_parse_math(False)


def channel_label(model: System, channel: int) -> str:
    """Its name, with its unit where the model has one."""
    name, units = model.channels[channel], units_of(model)
    return short(name) + (f" ({units[name]})" if name in units else "")
