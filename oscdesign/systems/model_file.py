"""The JSON model file. docs/model-file.md describes its keys."""

import json
import os
import warnings
from typing import Any, Protocol

import numpy as np

from oscdesign.disk import PathLike, blaming, read_text, replacing
from oscdesign.errors import InputError
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet, Layer
from oscdesign.systems.file_keys import misspelt, remedy_for
from oscdesign.systems.net import Net
from oscdesign.systems.readout import Readout
from oscdesign.systems.squash import Squash
from oscdesign.systems.system import System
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
_APART = "other_notes"  # holds the notes whose names could be taken for the model's own keys


class _Result(Protocol):
    @property
    def model(self) -> System: ...


ModelLike = System | _Result | PathLike


def as_system(model: ModelLike) -> System:
    """The model itself, that of a fit's result, or the one in a file."""
    if isinstance(model, str | os.PathLike):
        return load(model)
    system = model if isinstance(model, System) else getattr(model, "model", None)
    if not isinstance(system, System):
        raise InputError(f"give a model, its file or a fit's result, not a {type(model).__name__}")
    if isinstance(system, Net) and not isinstance(system.readout.matrix, np.ndarray):
        return system.in_numpy()
    return system


def as_net(model: ModelLike, purpose: str) -> ContinuousNet | DiscreteNet:
    """For what knows the two families' equations, and no others."""
    net = as_system(model)
    if not isinstance(net, ContinuousNet | DiscreteNet) or not net.structure:
        raise InputError(f"{purpose} takes a ContinuousNet or a DiscreteNet, not other equations")
    return net


def load(path: PathLike) -> ContinuousNet | DiscreteNet:
    """Open a model file. Keys that mean nothing here are kept in the model's `notes`."""
    with blaming(path):
        try:
            spec = json.loads(read_text(path), object_pairs_hook=_once_each)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"it is damaged, or not a model file: bad JSON ({error})") from None
        return _from_spec(spec)


def save(model: Net, path: PathLike) -> None:
    """Write the model file, atomically."""
    net = as_net(model, "a model file")
    spec = {
        "format": FORMAT,
        "version": VERSION,
        **_dynamics(net),
        **{key: getattr(net, key) for key in _SHARED},
        "readout": {"matrix": net.readout.matrix, "offset": net.readout.offset},
    }
    own, apart = (*_keys(spec["family"]), *_OF_TARGET), {}
    for key, value in json.loads(_json(net.notes)).items():
        if key in own or misspelt(key, own) or remedy_for(key, value, net.discrete):
            apart[key] = value
        else:
            spec[key] = value
    spec[_APART] = apart or None
    if target := net.target:
        spec["target"] = {key: getattr(target, key) for key in ("period", "channels", "samples")}
        spec |= {key: getattr(target, name) for key, name in _OF_TARGET.items()}
    # One key to a line is easy to read, where one number to a line is not.
    lines = [f"  {_json(key)}: {_json(value)}" for key, value in spec.items() if value is not None]
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _keys(family: str) -> tuple[str, ...]:
    needed, optional = _FAMILIES[family]
    return (*_HEAD, *needed, *optional, *_SHARED, "readout", "target", _APART)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        twice = next(key for k, (key, _) in enumerate(pairs) if key in dict(pairs[:k]))
        raise InputError(f'it has the key "{twice}" twice: delete one')
    return found


def _notes(spec: dict[str, Any], family: str) -> dict[str, Any]:
    """A mistyped or foreign key would leave a default in force, unnoticed."""
    keys = _keys(family)
    notes = {key: value for key, value in spec.items() if key not in keys}
    # A file that `save` wrote leaves nothing to a default, and must open whatever its notes are.
    was_saved = {*_FAMILIES[family][1], "channels", "readout"} <= set(spec)
    for key, value in notes.items():
        if meant := misspelt(key, set(keys) - set(spec) - {_APART}):
            raise InputError(f'it has the key "{key}": did you mean "{meant}"?')
        if remedy := remedy_for(key, value, family == "discrete"):
            fault = f'its key "{key}" does nothing: {remedy}. A note may go in "{_APART}": {{…}}'
            if not was_saved:
                raise InputError(fault)
            warnings.warn(f"in a model file, {fault}", stacklevel=4)
    if not isinstance(apart := spec.get(_APART, {}), dict):
        return notes | {_APART: apart}
    return notes | apart


def _dynamics(net: Net) -> dict[str, Any]:
    if isinstance(net, DiscreteNet):
        layers = [vars(layer) for layer in net.layers]
        return {"family": "discrete", "dt": net.dt, "delays": net.delays, "layers": layers}
    assert isinstance(net, ContinuousNet)
    squash = {key: value for key, value in vars(net.squash).items() if value is not None}
    return {"family": "continuous", "W": net.W, "tau": net.tau, "bias": net.bias, "squash": squash}


def _json(value: object) -> str:
    try:
        return json.dumps(value, default=lambda array: array.tolist())
    except (AttributeError, TypeError) as error:
        raise InputError(f"the notes hold what JSON cannot: {error}") from None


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
    spec = {key: value for key, value in spec.items() if value is not None}
    of_target = {name: spec.pop(key, None) for key, name in _OF_TARGET.items()}
    notes = _notes(spec, str(family))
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
