import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.libraries import HOST_BACKENDS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# JAX compiles thousands of programs that each run once, on a few elements.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")

# The files that take longest. One of them, started last, would leave the other workers idle.
SLOWEST = [
    "test_plugin.py",
    "test_suite.py",
    "test_static_typing.py",
    "test_build.py",
    "test_dask.py",
]


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start with the files of most tests.


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOWEST)


def pytest_collection_finish():
    """Spare each later collection of garbage a walk through all that the libraries have loaded."""
    gc.freeze()


@pytest.fixture(params=HOST_BACKENDS)
def backend(request):
    """The name of each backend that runs on the host."""
    return request.param
