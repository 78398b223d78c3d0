"""Constructors, the lifetime of memory, and bad input."""

import array
import gc
import weakref
from typing import TypeVar

import ml_dtypes
import numpy as np
import pytest

from anyarray import Array, ArrayInfo, DType, Floating, Integer, ShapeError, checked, native
from tests.libraries import run_python
from tests.native.cases import DTYPES, TABLES, assert_same

B, N = TypeVar("B"), TypeVar("N")


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d not in TABLES], ids=str)
def test_filled_arrays(dtype):
    zeros = np.zeros((3, 5), dtype.unpacked)
    assert_same(native.zeros((3, 5), dtype), zeros, dtype)
    assert_same(native.zeros_like(native.empty((3, 5), dtype)), zeros, dtype)
    one = -1 if dtype.name.removesuffix("_be") == "int1" else 1
    assert_same(native.full((3, 5), one, dtype), np.full_like(zeros, one), dtype)


def test_defaults_are_numpys():
    assert_same(native.ones(2), np.ones(2))
    assert_same(native.full((), 3), np.full((), 3))
    assert_same(native.ones_like(np.zeros(2, "int8")), np.ones(2, "int8"))
    assert_same(native.full_like(ArrayInfo((2,), "int4"), 0.5, "float16"), np.full(2, 0.5, "f2"))


def test_zeros_of_a_lookup_are_values_and_not_codes():
    assert native.zeros(2, DType.lookup(range(-8, 8))).tolist() == [0, 0]


def test_asarray_shares_what_it_can():
    values, numbers = np.arange(6, dtype=">i2")[::-2], array.array("h", [1, 2])
    native.asarray(values, copy=False)[0] = 9
    native.asarray(numbers, copy=False)[0] = 9
    native.asarray(values, copy=True)[1] = 9
    assert (values.tolist(), numbers.tolist()) == ([9, 3, 1], [9, 2])
    with pytest.raises(ValueError, match="copy=False"):
        native.asarray(values, dtype="int4", copy=False)


def test_the_padding_of_ml_dtypes_is_a_stride():
    padded = np.array([-1, 2], ml_dtypes.int4)
    x = native.asarray(padded, copy=False)
    x[1] = -8
    assert (x.dtype, x.bit_strides, x.tobytes(), padded.tolist()) == (
        "int4",
        (8,),
        b"\x8f",
        [-1, -8],
    )
    assert native.frombuffer(b"\x0f\x02", padded.dtype, bit_strides=(8,)).tolist() == [-1, 2]
    with pytest.raises(TypeError, match="pads each int4 to a byte"):
        native.frombuffer(b"\x0f\x02", padded.dtype)


@pytest.mark.parametrize(
    "wrap",
    [
        native.asarray,
        native.from_dlpack,
        lambda owner: native.frombuffer(owner, "uint4"),
        lambda owner: native.from_address(owner.ctypes.data, 8, "uint4", owner=owner),
        lambda owner: np.asarray(native.frombuffer(owner, "uint8")),
        lambda owner: np.from_dlpack(native.frombuffer(owner, "uint8")),
    ],
)
def test_a_view_keeps_its_owner_alive_and_no_longer(wrap):
    owner = np.zeros(8, np.uint8)
    watch, view = weakref.ref(owner), wrap(owner)[1:]
    del owner
    gc.collect()
    assert watch() is not None
    del view
    assert watch() is None


def test_a_viewed_buffer_cannot_move():
    data = bytearray(2)
    x = native.frombuffer(data, "uint4")
    with pytest.raises(BufferError):
        data.extend(bytes(1000))
    assert x.size == 4


@pytest.mark.parametrize(
    ("layout", "error", "message"),
    [
        ({"shape": 9}, ValueError, "needs 5 bytes, but the buffer has 4"),
        ({"shape": 8, "bit_offset": 1}, ValueError, "needs 5 bytes"),
        ({"shape": 2, "bit_strides": -4}, ValueError, "starts 4 bits before the buffer"),
        ({"shape": 0, "offset": 5}, ValueError, "byte 5, is past the buffer"),
        ({"offset": -1}, ValueError, "offset must be between 0"),
        ({"offset": 1.0}, TypeError, "offset must be an integer"),
        ({"shape": (2, -1)}, ValueError, "axis 1 .* only the first may be -1"),
        ({"shape": (-1, 0)}, ValueError, "no size of 0"),
        ({"shape": -1, "bit_strides": 0}, ValueError, "positive first stride"),
        ({"shape": (2.0,)}, TypeError, "shape must be a sequence of integers"),
        ({"shape": (1,) * 65}, ValueError, "at most 64 axes"),
        ({"shape": (2**32, 2**32), "bit_strides": (0, 0)}, ValueError, "overflow 64 bits"),
        ({"shape": (0, 2**62, 4)}, ValueError, "overflow 64 bits"),
        ({"shape": 1, "bit_strides": 2**63}, ValueError, "one 64-bit integer for each axis"),
        ({"shape": 5, "bit_strides": 2**62}, ValueError, "needs 2305843009213693953 bytes"),
        ({"shape": (2, 2), "bit_strides": (4,)}, ValueError, "for each axis"),
        ({"dtype": "int24"}, ValueError, "does not end on a whole element"),
        ({"dtype": object}, TypeError, "expected a dtype of numbers"),
        ({"buffer": "text"}, TypeError, "expected a buffer"),
        ({"buffer": np.zeros(4)[::2]}, ValueError, "C-contiguous"),
        ({"buffer": np.array([None])}, ValueError, "plain data"),
        ({"buffer": np.zeros(1, [("a", "i1"), ("b", "O")])}, ValueError, "plain data"),
    ],
)
def test_a_bad_layout_is_refused(layout, error, message):
    with pytest.raises(error, match=message):
        native.frombuffer(**{"buffer": bytes(4), "dtype": "int4", **layout})


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: native.NativeArray([1]), TypeError, "call native.asarray"),
        (lambda: native.zeros(-1), ValueError, "none may be negative"),
        (lambda: native.zeros(2, device="tpu"), ValueError, "got 'tpu'"),
        (lambda: native.ones(2, "int1"), OverflowError, r"1 is out of range for int1 \(-1 to 0\)"),
        (lambda: native.asarray([16], dtype="uint4"), OverflowError, "16 is out of range"),
        (lambda: native.asarray("12"), TypeError, "expected an array or numbers"),
        (lambda: native.asarray(np.ma.array([1], mask=True)), ValueError, "mask"),
        (lambda: native.from_address(0, 4, "int4", owner=None), ValueError, "at the address 0x0"),
        (lambda: native.zeros(4, "int4").reshape(3, -1), ValueError, r"reshape int4\[4\]"),
    ],
)
def test_bad_arguments_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        (..., [1, 2, 8], OverflowError),
        (0, -9, OverflowError),
        ([0], 2**70, OverflowError),
        (0, float("nan"), ValueError),
        (0, 1j, TypeError),
        (0, None, TypeError),
        (..., [1, 2], ValueError),
        ([0, 3], 1, IndexError),
        (np.array([0, 2**64 - 1], np.uint64), 1, IndexError),
        ([0.0], 1, IndexError),
        ([True, False], 1, IndexError),
        ("0", 1, IndexError),
    ],
)
def test_a_bad_assignment_writes_nothing(key, value, error):
    x = native.zeros(3, "int4")
    with pytest.raises(error):
        x[key] = value
    assert x.tolist() == [0, 0, 0]


@pytest.mark.parametrize("dtype", ["int4", "int16"])
@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(0, 1),
        lambda x: x.__setitem__([0], 1),
        lambda x: x.__iadd__(1),
        lambda x: np.add.at(x, [0], 1),
        lambda x: native.copyto(x[::-1], 1),
        lambda x: native.quantize(np.ones(x.shape), x.dtype, out=x),
        lambda x: x.view("int32").byteswap(inplace=True),
        lambda x: np.broadcast_to(x.copy(), (2, x.size)).fill(1),
    ],
)
def test_read_only_memory_is_not_written(write, dtype):
    data = bytes([0, 0, 0, 2])
    with pytest.raises(ValueError, match="read-only"):
        write(native.frombuffer(data, dtype))
    assert list(data) == [0, 0, 0, 2]


def test_checked_reads_a_packed_array():
    @checked
    def bandpass(power: Array[Integer, B, N], gain: Array[Floating, N]) -> Array[Floating, N]:
        return power.sum(axis=0) * gain

    power = native.ones((5, 3), "uint4")
    assert bandpass(power, np.full(3, 0.5)).tolist() == [2.5] * 3
    with pytest.raises(ShapeError, match=r"power: +uint4\[5, 3\] +native, cpu"):
        bandpass(power, np.ones(2))


def test_without_the_extension_only_native_is_missing():
    printed = run_python("""
        import sys
        sys.modules["anyarray._kernels._loops"] = None
        import anyarray
        print(anyarray.describe(anyarray.asarray([1.0])))
        try:
            anyarray.native
        except ImportError as error:
            print(error)
    """)
    assert "float64[1]" in printed
    assert "C compiler" in printed


def test_a_large_copy_is_checked_to_its_end():
    values = np.ones((3000, 9000), np.int8)
    assert native.asarray(values.T, dtype="int4").sum() == values.size
    values[-1, -2] = 8
    with pytest.raises(OverflowError, match=r"at index \(8998, 2999\)"):
        native.asarray(values.T, dtype="int4")
