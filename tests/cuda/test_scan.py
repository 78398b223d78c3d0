"""The scan kernels of a GPU, and CuPy under the backends' suite."""

import cupy
import numpy as np
import pytest

from anyarray import native, scan
from anyarray._kernels import cuda_scan
from anyarray.testing import BackendSuite
from anyarray.testing._reference import OPERATORS
from tests.cuda.arrays import GPUS
from tests.ops.scans import compare, compose


class TestCuPy(BackendSuite):
    backend = "cupy"
    lacks = ("sharing",)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *((op, "int32") for op in OPERATORS),
        *[("add", "float32"), ("max", "float64"), ("min", "bool"), ("multiply", "complex64")],
    ],
)
def test_it_agrees_with_a_loop(op, dtype, monkeypatch):
    monkeypatch.setattr(cuda_scan, "_CHUNK", 3)  # so that these take up to four levels of totals
    rng = np.random.default_rng(0)
    for shape in [(0,), (2, 0), (1,), (3,), (4,), (100,), (3, 28), (10, 11, 2)] * 4:
        compare(rng, cupy.asarray, op, dtype, shape)


def test_a_function_takes_the_general_path():
    compare(np.random.default_rng(0), cupy.asarray, compose, "int32", (3, 5))


def test_float32_sums_are_rounded_only_once():
    x = np.random.default_rng(0).random(40_000, np.float32)
    np.testing.assert_array_equal(scan(cupy.asarray(x)[::-1]).get(), scan(x[::-1]))


@pytest.mark.parametrize("device", [GPUS[-1], "cuda_host", "cuda_managed:0"])
def test_a_native_array_stays_where_it_is(device):
    x = native.asarray([7, 7, -8, 7], dtype="int4", device=device)
    result = scan(x, starts=[True, False, False, True], exclusive=True)
    assert (result.device, result.dtype, result.tolist()) == (device, "int64", [0, 7, 14, 0])
