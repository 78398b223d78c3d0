from collections import deque
from fractions import Fraction

import dask.array as da
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from anyarray import DType, asarray
from anyarray._ops.converting.python_data import read_python

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("data", "dtype", "expected"),
    [
        ([2**63 + 1, 1], "uint64", [2**63 + 1, 1]),
        ([2**63 + 1, 1], None, [2**63 + 1, 1]),
        ([2**64 - 1, 1.0], "uint64", [2**64 - 1, 1]),
        ([np.int64(2**53 + 1), 1.0], "int64", [2**53 + 1, 1]),
        ([255.9, -0.9], "uint8", [255, 0]),
        ([2**64], "float64", [2.0**64]),
        ([2**64, 1j], "complex128", [2.0**64, 1j]),
        ([Fraction(1, 2)], "float32", [0.5]),
        (range(3), "int8", [0, 1, 2]),
        ([], "int8", []),
        (True, "int8", 1),
        ([torch.ones(1, requires_grad=True), jnp.zeros(1)], None, [[1], [0]]),
    ],
)
def test_values_arrive_exactly(data, dtype, expected):
    """No number passes through a dtype that cannot hold it."""
    result = asarray(data, dtype=dtype)
    assert result.tolist() == expected
    assert dtype is None or result.dtype == dtype


@pytest.mark.parametrize(
    ("data", "dtype", "error", "wording"),
    [
        ([300, 1.0], "uint8", OverflowError, "out of range for uint8"),
        (
            range(300),
            "uint8",
            OverflowError,
            r"256 is out of range for uint8 \(0 to 255\), at index 256",
        ),
        (deque([-1]), "uint8", OverflowError, "-1 is out of range"),
        ([8.0], "int4", OverflowError, r"\(-8 to 7\)"),
        ([1 + 8j], "complex_int4", OverflowError, r"\(-8 to 7\)"),
        ([2**64], "uint64", OverflowError, "out of range"),
        ([2**64], None, OverflowError, "pass dtype='float64'"),
        ([2**63, -1], None, OverflowError, "pass dtype='float64'"),
        ([INF], "int32", OverflowError, "inf is out of range"),
        ([1, NAN], "int32", ValueError, "NaN"),
        ([2**63, NAN], "uint64", ValueError, "NaN"),
        ([1j], "float32", TypeError, "complex"),
        (["1"], "int8", TypeError, "expected an array or numbers"),
        ([None], "float32", TypeError, "expected an array or numbers"),
        ([[1], [1, 2]], None, ValueError, "cannot make an array"),
    ],
)
def test_what_does_not_fit_is_refused(data, dtype, error, wording):
    """Nothing wraps, and nothing is dropped."""
    with pytest.raises(error, match=wording):
        asarray(data, backend="numpy" if dtype != "complex_int4" else "native", dtype=dtype)


def test_a_list_that_holds_itself():
    """The walk ends."""
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested more than 64 deep"):
        asarray(endless)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "complex_float16", DType.lookup([0, 1])])
def test_numbers_are_not_rounded_twice(dtype):
    """The dtype's own rounding must see which side of a tie they are on."""
    assert read_python([0.5 + 2**-40], DType(dtype)).tolist() == [0.5 + 2**-40]


def test_only_python_numbers_are_narrowed():
    """An array in a list has a dtype to lose."""
    assert asarray([range(2), (2, True)], backend="jax").dtype == "int32"
    with pytest.raises(OverflowError, match="int32"):
        asarray([2**31], backend="jax")
    for data in ([np.ones(2)], [[1.0, np.float64(2)]], [torch.ones(1, dtype=torch.int64)]):
        with pytest.raises(ValueError, match="jax_enable_x64"):
            asarray(data, backend="jax")
        assert asarray(data, backend="jax", dtype="float32").dtype == "float32"


def test_masked_leaves_are_refused():
    """Stacking would drop the mask."""
    masked = np.ma.masked_array([1, 2], [0, 1])
    for data in ([masked], [[1, np.ma.masked]], (da.from_array(masked),)):
        with pytest.raises(ValueError, match=r"mask.*filled"):
            asarray(data)
