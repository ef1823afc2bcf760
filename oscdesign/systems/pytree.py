"""Make nets JAX pytrees once JAX is imported, by whoever imports it, and never import it here."""

import sys
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from oscdesign.values import unchecked

_waiting: list[type] = []


@dataclass(frozen=True)
class _Static:
    """Nets that differ only in their numbers compare equal, so that they share compiled code."""

    key: Any
    net: Any = field(compare=False)


def register(family: type) -> None:
    if "jax" in sys.modules:
        sys.modules["jax"].tree_util.register_pytree_node(family, _flatten, _unflatten)
    else:
        _waiting.append(family)


def _flatten(net: Any) -> tuple[Any, _Static]:
    leaves = net.params, net.readout.matrix, net.readout.offset, net.x0
    # A subclass with its own rule may depend on anything, but its rebuilt copies share `origin`.
    structure = net.structure if net.vectorized else vars(net).get("origin", id(net))
    return leaves, _Static((structure, net.channels), net)


def _unflatten(static: _Static, leaves: Any) -> Any:
    params, matrix, offset, x0 = leaves
    readout = unchecked(static.net.readout, matrix=matrix, offset=offset)
    # JAX may hand back another net's `static`, so nothing that is claimed of that one is kept.
    claims = {"x0": x0, "period": None, "target": None, "notes": {}, "origin": static.key[0]}
    return unchecked(static.net.rebuilt(params), readout=readout, **claims)


class _AfterJax:
    """An import hook. It leaves every module but `jax` alone."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "jax" else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                while _waiting:
                    register(_waiting.pop())

            vars(spec.loader)["exec_module"] = execute_and_register
        return spec


if "jax" not in sys.modules:
    sys.meta_path.insert(0, _AfterJax())
