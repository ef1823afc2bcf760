"""The JSON model file. docs/model-file.md describes its keys."""

import json
from difflib import get_close_matches
from typing import Any

from oscdesign.disk import PathLike, blaming, read_text, replacing
from oscdesign.errors import InputError
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet, Layer
from oscdesign.systems.net import Net
from oscdesign.systems.readout import Readout
from oscdesign.systems.squash import Squash
from oscdesign.targets.target import FROM_RECORDING, Target

FORMAT, VERSION = "oscdesign", 1
_HEAD = ("format", "version", "family")
_SHARED = ("channels", "x0", "period")
# These stand beside "target", where earlier releases keep them as notes.
_OF_TARGET = {f"target_{name}": name for name in FROM_RECORDING}
# Each family's own keys: those it needs, and those it may have.
_FAMILIES = {
    "continuous": (("W", "tau"), ("bias", "squash")),
    "discrete": (("dt", "layers"), ("delays",)),
}


def load(path: PathLike) -> ContinuousNet | DiscreteNet:
    """Open a model file. Keys that mean nothing here are kept in the model's `notes`."""
    with blaming(path):
        try:
            spec = json.loads(read_text(path))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"it is damaged, or not a model file: bad JSON ({error})") from None
        return _from_spec(spec)


def save(net: Net, path: PathLike) -> None:
    spec = {
        "format": FORMAT,
        "version": VERSION,
        **_dynamics(net),
        **{key: getattr(net, key) for key in _SHARED},
        "readout": {"matrix": net.readout.matrix, "offset": net.readout.offset},
        **net.notes,
    }
    if target := net.target:
        spec["target"] = {key: getattr(target, key) for key in ("period", "channels", "samples")}
        spec |= {key: getattr(target, name) for key, name in _OF_TARGET.items()}
    # One key to a line is easy to read, where one number to a line is not.
    lines = [f"  {_json(key)}: {_json(value)}" for key, value in spec.items() if value is not None]
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _dynamics(net: Net) -> dict[str, Any]:
    if isinstance(net, DiscreteNet):
        layers = [vars(layer) for layer in net.layers]
        return {"family": "discrete", "dt": net.dt, "delays": net.delays, "layers": layers}
    assert isinstance(net, ContinuousNet)
    squash = {key: value for key, value in vars(net.squash).items() if value is not None}
    return {"family": "continuous", "W": net.W, "tau": net.tau, "bias": net.bias, "squash": squash}


def _json(value: object) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _from_spec(spec: Any) -> ContinuousNet | DiscreteNet:
    if not isinstance(spec, dict) or spec.get("format") != FORMAT:
        raise InputError(f'it is not a model file, as it lacks "format": "{FORMAT}"')
    version: Any = spec.get("version")
    if type(version) not in (int, float) or version % 1 or version < 1:
        raise InputError(f'"version" must be a whole number from 1, not {_json(version)}')
    if version > VERSION:
        raise InputError(
            f"its format version is {version}, newer than this oscdesign reads ({VERSION}): "
            "upgrade oscdesign"
        )
    family = spec.get("family")
    if family not in list(_FAMILIES):
        raise InputError(f'"family" must be "continuous" or "discrete", not {_json(family)}')
    needed, optional = _FAMILIES[str(family)]
    keys = (*_HEAD, *needed, *optional, *_SHARED, "readout", "target")
    spec = {key: value for key, value in spec.items() if value is not None}
    of_target = {name: spec.pop(key, None) for key, name in _OF_TARGET.items()}
    notes = {key: value for key, value in spec.items() if key not in keys}
    absent = {key.lower(): key for key in keys if key not in spec}
    for key in notes:
        # A mistyped key would otherwise leave its default in force, unnoticed.
        if meant := get_close_matches(key.lower(), absent, cutoff=0.8):
            raise InputError(f'it has the key "{key}": did you mean "{absent[meant[0]]}"?')
    for key in needed:
        if key not in spec:
            raise InputError(f'it lacks the key "{key}"')
    parts = {key: spec[key] for key in (*needed, *optional, *_SHARED) if key in spec}
    if "squash" in parts:
        parts["squash"] = Squash(**_object(spec["squash"], '"squash"', ("name",), ("alpha",)))
    if "readout" in spec:
        readout = _object(spec["readout"], '"readout"', ("matrix",), ("offset",))
        parts["readout"] = Readout(readout["matrix"], readout.get("offset", 0))
    if "target" in spec:
        target = _object(spec["target"], '"target"', ("samples", "period", "channels"))
        parts["target"] = Target(**target, **of_target)
    if family == "discrete":
        if isinstance(delays := parts.get("delays"), float) and delays.is_integer():
            parts["delays"] = int(delays)  # JSON has one kind of number
        return DiscreteNet(_layers(parts.pop("layers")), **parts, notes=notes)
    return ContinuousNet(**parts, notes=notes)


def _layers(value: Any) -> list[Layer]:
    if not isinstance(value, list):
        raise InputError('"layers" must be a list of layers')
    layers = []
    for number, layer in enumerate(value, 1):
        with blaming(f"layer {number}"):
            parts = _object(layer, "it", ("bias",), ("W", "R", "activation"))
            activation = parts.get("activation") or "tanh"
            layers.append(Layer(parts.get("W"), parts.get("R"), parts["bias"], activation))
    return layers


def _object(
    value: Any, name: str, needed: tuple[str, ...], optional: tuple[str, ...] = ()
) -> dict[str, Any]:
    if not isinstance(value, dict) or not set(needed) <= set(value) <= {*needed, *optional}:
        extra = f" (and may have {', '.join(optional)})" if optional else ""
        raise InputError(f"{name} must be an object with {', '.join(needed)}{extra}")
    return value
