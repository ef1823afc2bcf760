"""Process-wide settings, which the command line may make and the library may not."""

import os
from contextlib import suppress
from pathlib import Path

_SMALL_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"


def tune_process() -> None:
    """Call this before JAX is imported. The user's own settings win."""
    # Lets XLA compile a whole solver loop as one function, which is several times as fast.
    os.environ.setdefault("XLA_FLAGS", _SMALL_LOOPS)
    # diffrax raises through Python callbacks, and JAX caches no program that has one. With this it
    # gives NaN instead, which every solve here checks for.
    os.environ.setdefault("EQX_ON_ERROR", "nan")
    with suppress(OSError, RuntimeError):  # without a home folder, JAX just compiles each time
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oscdesign"
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Whoever can write to the cache can run code as this user.
        status = cache.stat()
        if os.name == "posix" and status.st_uid == os.getuid() and not status.st_mode & 0o077:
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
