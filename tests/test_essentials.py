"""What works with NumPy alone, whether or not the C extension was built."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anyarray
from anyarray import (
    Array,
    BFloat16,
    CheckError,
    Dims,
    DType,
    DTypeError,
    Float32,
    ShapeError,
    Typed,
    check,
    checked,
    scan,
)
from tests.checks.build import function_of, ones, verdict

B, N = TypeVar("B"), TypeVar("N")


def test_arrays_are_recognised_and_described():
    assert isinstance(ones(2), Array)
    assert not isinstance([1.0, 2.0], Array)
    info = anyarray.describe(ones(2, 3))
    assert (info.shape, info.dtype, info.backend) == ((2, 3), DType("float32"), "numpy")
    assert info.device == anyarray.Device("cpu")


@pytest.mark.parametrize("name", ["bfloat16", "int4", "uint2", "float8_e4m3fn", "float4_e2m1fn"])
def test_the_dtypes_of_ml_dtypes_are_read(name):
    assert anyarray.describe(np.zeros(2, getattr(ml_dtypes, name))).dtype == DType(name)


def test_checked_holds_arguments_and_the_result():
    project = function_of(
        Array[Float32, B, N], Typed[np.ndarray, Float32 | BFloat16, N], returns=Array[Float32, B]
    )
    assert verdict(project, ones(2, 3), ones(3), result=ones(2)) is None
    assert verdict(project, ones(2, 3), ones(3, dtype=ml_dtypes.bfloat16), result=ones(2)) is None
    assert verdict(project, ones(2, 3), ones(4), result=ones(2)) is ShapeError
    assert verdict(project, ones(2, 3), ones(3), result=ones(3)) is ShapeError
    assert verdict(project, ones(2, 3), ones(3, dtype="int8"), result=ones(2)) is DTypeError
    assert verdict(project, ones(2, 3), [1, 1, 1], result=ones(2)) is CheckError


def test_the_fields_of_a_dataclass_count_once_they_are_converted():
    @checked
    @dataclass
    class Histogram:
        edges: Annotated[Array, Dims("bins+1")]
        counts: Annotated[Array, Dims("bins")]

        def __post_init__(self):
            self.counts = np.asarray(self.counts)

    assert verdict(Histogram, ones(3), [5, 6]) is None
    assert verdict(Histogram, ones(3), [5, 6, 7]) is ShapeError


def test_check_gives_the_sizes():
    assert check(ones(2, 3, 8), "*batch 2*n") == {"batch": (2, 3), "n": 4}


def test_the_namespace_follows_the_array_api():
    x = anyarray.asarray([[1, 2], [3, 4]], dtype="float32")
    xp = anyarray.namespace(x)
    totals = xp.cumulative_sum(xp.concat(xp.unstack(x.mT)), include_initial=True)
    assert_array_equal(xp.astype(totals, xp.int8), np.array([0, 1, 4, 6, 10], "int8"), strict=True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [3, 4, 8, 9, 14]),
        ({"starts": [True, False, False, True, False]}, [3, 4, 8, 1, 6]),
        ({"exclusive": True, "reverse": True}, [11, 10, 6, 5, 0]),
    ],
)
@pytest.mark.parametrize("op", ["add", np.add], ids=["named", "function"])
@pytest.mark.parametrize("dtype", ["int8", "float32", ml_dtypes.bfloat16])
def test_scan(op, options, expected, dtype):
    if callable(op) and "exclusive" in options:
        options = {**options, "identity": 0}
    result = scan(np.array([3, 1, 4, 1, 5], dtype), op, **options)
    assert_array_equal(result, np.array(expected, dtype), strict=True)
