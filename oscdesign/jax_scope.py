"""JAX settings that last for one solve, so that the caller's own stay as they are."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax


@contextmanager
def double_on_cpu() -> Iterator[None]:
    """Double precision, on the CPU: one small ODE has no parallel work for an accelerator.

    JAX arrays fall back to single precision outside, so convert results to NumPy inside.
    """
    with jax.enable_x64(True), jax.default_device("cpu"):
        yield
