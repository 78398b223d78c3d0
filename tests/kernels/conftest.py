import zlib

import numpy as np
import pytest

from anyarray._kernels import cpu


@pytest.fixture(params=cpu.paths())
def path(request):
    """Force each path that this processor can run."""
    before = cpu.current_path()
    cpu.use_path(request.param)
    yield request.param
    cpu.use_path(before)


@pytest.fixture
def rng(request):
    """Random numbers that depend only on the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
