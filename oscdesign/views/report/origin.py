"""How a model was made, from the notes in its file."""

import shlex
from typing import Any

import numpy as np

from oscdesign.systems.net import Net

_FROM_ONE = ("columns", "forced", "demo", "time")  # the notes count from 0


def command(net: Net) -> str | None:
    """The command that makes the same model, or the Python call if it was fitted to an array."""
    made = net.notes.get("made")
    if not isinstance(made, dict) or not isinstance(made.get("options"), dict):
        return None
    options = {
        k: v for k, v in made["options"].items() if (k, v) not in (("seed", 0), ("polish", True))
    }
    if made.get("from_array"):
        return f"oscdesign.fit({', '.join(['array', *(f'{k}={v!r}' for k, v in options.items())])})"
    source = made.get("source") or (
        options.pop("gait") if isinstance(options.get("gait"), str) else None
    )
    words = ["oscdesign", "fit", *([str(source)] if source else [])]
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words.append(option if value else f"--no-{name}")
        else:
            words += [option, _text(name, value)]
    return shlex.join(words)


def _text(name: str, value: Any) -> str:
    if name == "between" and isinstance(value, list):
        return ":".join(_text("", end) for end in value)
    if isinstance(value, list):
        return (";" if np.ndim(np.array(value, object)) > 1 else ",").join(
            _text(name, v) for v in value
        )
    if isinstance(value, int) and name in _FROM_ONE:
        value += 1
    return str(value).removesuffix(".0") + "deg" * (name == "phases")
