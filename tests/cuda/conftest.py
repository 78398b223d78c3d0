"""One suite, two ways to run: on the GPU if there is one, and otherwise on the stand-in."""

import pytest

from tests.cuda.standin import install_unless_gpu

_STANDIN = install_unless_gpu()
_OUT_OF_REACH = "needs_gpu" if _STANDIN else "needs_standin"


def pytest_report_header():
    return "CUDA: " + ("no GPU; CuPy runs over host memory" if _STANDIN else "a real GPU")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(_OUT_OF_REACH)])
    items[:] = [item for item in items if not item.get_closest_marker(_OUT_OF_REACH)]


@pytest.fixture(scope="session")
def cupy():
    import cupy

    return cupy


@pytest.fixture(scope="session")
def standin():
    """The stand-in's logs and settings; `None` on a GPU."""
    return _STANDIN


@pytest.fixture(autouse=True)
def _settled(cupy):
    """A fault in queued work fails the test that queued it, and no other."""
    yield
    if _STANDIN:
        _STANDIN.reset()
    else:
        cupy.cuda.runtime.deviceSynchronize()
