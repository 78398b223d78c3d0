"""On a GPU too, packed arithmetic gives Python's numbers, and a store is exact or refused."""

import numpy as np
import pytest

from anyarray import DType, native
from tests.cuda.arrays import GPUS
from tests.native import exact

# CuPy compiles a kernel for each unpacked dtype, so these are all that differ to it.
DTYPES = ["uint2", "int7", "uint12_be", "int24", "uint31", "complex_int8", exact.INTEGERS[-1]]
NUMERIC = [name for name in exact.OPERATIONS if name not in ("lt", "eq")]


def on_gpu(x):
    return x.to_device(GPUS[-1])


@pytest.mark.parametrize("name", exact.OPERATIONS)
def test_every_route_gives_pythons_numbers(name):
    for dtype in DTYPES:
        exact.check_routes(name, dtype, on_gpu)


@pytest.mark.parametrize("name", NUMERIC)
def test_writes_and_chains(name):
    for dtype in DTYPES:
        exact.check_writes(name, dtype, on_gpu)
        exact.check_chains(name, dtype, on_gpu)


@pytest.mark.parametrize(("expressions", "python"), (exact.PRODUCTS | exact.WHOLE).items())
def test_products_and_other_functions(expressions, python):
    for dtype in DTYPES:
        exact.check_functions(expressions, python, dtype, on_gpu)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2", "float4_e2m1fn"])
def test_small_floats_compute_as_float32(dtype):
    exact.check_floats(dtype, on_gpu)


@pytest.mark.parametrize(
    ("dtype", "misfit"),
    [("uint2", 4), ("uint2", np.nan), (DType.lookup([-1.0, 1]), 0), ("float8_e4m3fn", 500)],
)
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_copy_across_the_bus_is_checked(dtype, misfit, devices):
    x = native.ones(3, dtype, device=devices[0])
    values = native.asarray([1, 1, misfit], dtype="float32", device=devices[1])
    with pytest.raises((OverflowError, ValueError), match="at index 2"):
        native.copyto(x, values, blocking=False)
    assert x.tolist() == [1, 1, 1]
