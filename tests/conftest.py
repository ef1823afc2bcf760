import importlib.util
import os
from dataclasses import replace
from pathlib import Path

import pytest
from compiled import Compiled
from hypothesis import settings

import oscdesign
from oscdesign_cli.process import tune_process

# The command line's settings speed the suite up, and let its workers share what they compile.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / ".pytest_cache")
tune_process()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

DATA = Path(__file__).parent / "data"
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def published():
    """Jouffroy's net, under our sign: period 6.289, multiplier 0.121."""
    return oscdesign.ContinuousNet([[-1.31, -1.27], [1.19, -1.13]])


@pytest.fixture(scope="session")
def eight():
    return oscdesign.fit("eight")


@pytest.fixture(scope="session")
def gaits():
    """Two nets of different sizes and periods, for the same eight channels."""
    periods = {"trot": 0.5, "walk": 0.8}
    return {name: oscdesign.fit(name, period=p, tol=0.03).model for name, p in periods.items()}


@pytest.fixture(scope="session")
def eights():
    """A flow and a map with the same channels, from the pinned model files."""
    flow, steps = (oscdesign.load(DATA / f"{name}-v1.json") for name in ("eight", "mixed"))
    return {"flow": flow, "map": replace(steps, channels=flow.channels)}


@pytest.fixture(params=["Python", "C"])
def make(request, tmp_path):
    """Makes a stepper, or its exported C under the same names."""

    def make(gaits, dt=0.002, follow=(), **options):
        if request.param == "Python":
            return oscdesign.Stepper(gaits, dt, **options)
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        return Compiled(folder, gaits, dt, flags=["-O0"], follow=follow, **options)

    return make


@pytest.fixture(scope="session")
def shared():
    """The folder of real gaits and their referee, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def referee(shared):
    spec = importlib.util.spec_from_file_location("referee", shared / "referee.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
