"""On a GPU too, tiled and fused computations give NumPy's answers."""

import numpy as np
import pytest

from anyarray import native
from tests.cuda.arrays import GPUS
from tests.native import tiled


def on_gpu(x):
    return x.to_device(GPUS[-1])


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    monkeypatch.setattr(type(on_gpu(native.zeros(1))._view.space), "tile_size", 2048)


@pytest.mark.parametrize("dtype", ["bool1", "int3_be"])
def test_bitwise_operators(dtype):
    tiled.check_bitwise(np.random.default_rng(0), dtype, on_gpu)


@pytest.mark.parametrize("dtype", ["int4", tiled.SIGNS, "complex_int4"], ids=str)
def test_products(dtype):
    tiled.check_fused(np.random.default_rng(1), dtype, on_gpu)


def test_elementwise_operations_and_a_refused_store():
    a, _, x = tiled.random_array(np.random.default_rng(2), "int4", (50, 50), on_gpu)
    tiled.assert_equal(a * a[0], x * x[0])
    tiled.assert_equal(np.where(a > 0, a, a.T), np.where(x > 0, x, x.T), "int4")
    a[...] = 1
    a[49, 48] = 7
    with pytest.raises(OverflowError, match=r"at index \(49, 48\)"):
        a += a
    np.negative(a, out=a, where=a > 1)
    assert tiled.host(a).sum() == 2499 - 7
