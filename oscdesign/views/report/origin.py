"""How a model was made, from the notes in its file."""

import shlex

from oscdesign.systems.net import Net
from oscdesign.views.command_line import option


def command(net: Net) -> str | None:
    """The command that makes the same model, or the Python call if it was fitted to an array."""
    made = net.notes.get("made")
    if not isinstance(made, dict) or not isinstance(made.get("options"), dict):
        return None
    defaults = ("seed", 0), ("polish", True)
    options = {k: v for k, v in made["options"].items() if (k, v) not in defaults}
    if made.get("from_array"):
        return f"oscdesign.fit({', '.join(['array', *(f'{k}={v!r}' for k, v in options.items())])})"
    source = made.get("source")
    if not source and isinstance(options.get("gait"), str):
        source = options.pop("gait")
    words = [
        "oscdesign",
        "fit",
        *map(str, source if isinstance(source, list) else filter(None, [source])),
    ]
    for name, value in options.items():
        words += option(name, value)
    return shlex.join(words)
