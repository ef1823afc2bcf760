"""How a model was made, from the notes in its file."""

import shlex

from oscdesign.systems.net import Net
from oscdesign.views.command_line import option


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
        words += option(name, value)
    return shlex.join(words)
