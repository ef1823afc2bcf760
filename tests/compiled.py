"""The exported C, compiled strictly, for tests to drive as they do a `Stepper`."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

import oscdesign

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wdouble-promotion", "-Wshadow", "-O2"]
SHIM = """#include "cpg.h"
int state_size(void) { return sizeof(cpg_state); }
void repeat(cpg_state *s, float *out, int steps) { while (steps--) cpg_step(s, out); }
"""
_BUILT = {}  # many tests export the same code, and it has no globals for them to share


def _built(folder, flags):
    (folder / "shim.c").write_text(SHIM)
    line = ["cc", "-std=c99", *STRICT, *flags, "-fPIC", "-c", "cpg.c", "shim.c"]
    subprocess.run(line, cwd=folder, check=True)
    # Linked without the flags, as -ffast-math would change how this whole process rounds.
    line = ["cc", "-shared", "cpg.o", "shim.o", "-o", "cpg.so", "-lm"]
    subprocess.run(line, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "cpg.so"))


class Compiled:
    """The C functions, under the Python stepper's names."""

    def __init__(self, folder, gaits, dt, pose=None, fade=np.nan, flags=(), **options):
        if not shutil.which("cc"):
            pytest.skip("there is no C compiler")
        self.export = oscdesign.export(gaits, dt, folder, **options)
        key = self.export.header.read_text(), self.export.code.read_text(), *flags
        if key not in _BUILT:
            _BUILT[key] = _built(folder, flags)
        self.c = _BUILT[key]
        self.c.cpg_phase.restype = ctypes.c_float
        self.setup = self.export.setup
        self.state = np.full(self.c.state_size() // 4, np.nan, np.float32)  # controls come first
        self.out = np.zeros(len(self.setup.channels), np.float32)
        if pose is None:
            self.call("cpg_init")
        else:
            self.call("cpg_init_from", self.out + np.float32(pose), fade)

    def call(self, name, *arguments):
        def converted(value):
            if isinstance(value, float):
                return ctypes.c_float(value)
            if isinstance(value, list):
                value = np.array(value, np.float32)
            return value.ctypes if isinstance(value, np.ndarray) else value

        return getattr(self.c, name)(*map(converted, (self.state, *arguments)))

    def step(
        self, speed=None, amplitude=None, input=None, alpha=None, dt=None, command=None, **senses
    ):
        end = 2 + self.setup.states
        uniform, each = (1, amplitude) if np.ndim(amplitude) else (amplitude, None)
        places = (0, 1, slice(2, end), end, slice(end + 1, end + 1 + len(self.out)))
        if each is None and uniform is not None and np.isfinite(uniform):
            each = 1
        first_sense = places[-1].stop + bool(self.setup.commands)
        if command is not None:
            self.state[first_sense - 1] = command
        for name, values in senses.items():
            self.state[first_sense:][self.setup.senses[name][0]] = values
        for place, value in zip(places, (speed, uniform, input, alpha, each), strict=True):
            if value is not None:
                self.state[place] = value
        self.call("cpg_step", self.out) if dt is None else self.call("cpg_step_dt", self.out, dt)
        return self.out.copy()

    @property
    def rates(self):
        self.call("cpg_rates", rates := self.out.copy())
        return rates

    @property
    def phase(self):
        return self.call("cpg_phase")

    @property
    def locked(self):
        return bool(self.call("cpg_locked"))

    @property
    def stance(self):
        self.call("cpg_stance", down := np.zeros(self.setup.feet, np.intc))
        return down > 0

    def reset(self, phase):
        self.call("cpg_init_at", phase)

    def switch(self, gait, cycles=2.0):
        if not isinstance(gait, str):
            return self.call("cpg_slide", np.float32(gait), cycles)
        index = re.search(f"CPG_GAIT_{gait.upper()} (.*)", self.export.header.read_text())[1]
        self.call("cpg_switch", int(index), cycles)

    def follow(self, measured):
        self.call("cpg_follow", np.float32(list(measured.values())))

    @property
    def limb_phases(self):
        self.c.cpg_limb_phase.restype = ctypes.c_float
        return np.array([self.call("cpg_limb_phase", k) for k in range(len(self.setup.limbs))])

    def stop(self, duration=np.nan, pose=None):
        self.call("cpg_stop", None if pose is None else np.float32(pose + 0 * self.out), duration)

    def start(self, duration=np.nan):
        self.call("cpg_start", duration)

    def contacts(self, down):
        self.call("cpg_contacts", np.array(down, np.intc))

    def __getattr__(self, name):
        return lambda *arguments: self.call(f"cpg_{name}", *arguments)
