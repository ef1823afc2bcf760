"""JAX settings that last for one solve, so that the caller's own stay as they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax


@contextmanager
def double_on_cpu() -> Iterator[None]:
    """Double precision, on the CPU: one small ODE has no parallel work for an accelerator.

    JAX arrays fall back to single precision outside, so convert results to NumPy inside.
    """
    with jax.enable_x64(True), jax.default_device("cpu"):
        yield


def jit_on_one_core(function: Callable[..., Any], *static: str) -> Callable[..., Any]:
    """Compile a loop of small steps. XLA would share each among the cores, at twice the time."""
    options = {
        "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
        "xla_cpu_prefer_vector_width": 512,  # where the processor has them, twice as fast
    }
    return jax.jit(function, static_argnames=static, compiler_options=options)
