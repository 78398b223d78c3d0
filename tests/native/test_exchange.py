"""Handing memory to other libraries, and taking theirs."""

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import anyarray
from anyarray import native
from tests.libraries import make, values_of
from tests.native.cases import assert_same, cases


def test_packed_values_arrive_unpacked_in_every_backend(backend):
    x = native.asarray([[1, -8], [7, 0]], dtype="int4").T
    arrived = values_of(anyarray.asarray(x, like=make(backend, 0.0)))
    dtype = np.int64 if backend == "dask" else np.int8  # Dask goes on computing as native does.
    np.testing.assert_array_equal(arrived, np.array([[1, 7], [-8, 0]], dtype), strict=True)


def test_every_backend_converts_to_native(backend):
    source = make(backend, np.array([1, 9], np.int32))
    assert_same(anyarray.asarray(source, backend="native"), np.array([1, 9], np.int32))
    assert_same(native.asarray(source, dtype="int5"), np.array([1, 9], np.int8), "int5")
    with pytest.raises(OverflowError, match="9 is out of range for int4"):
        native.asarray(source, dtype="int4")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e5m2, torch.bool])
@pytest.mark.parametrize(
    ("to_native", "to_torch"),
    [
        (native.from_dlpack, torch.from_dlpack),
        (native.asarray, lambda x: anyarray.asarray(x, backend="torch", copy=False)),
    ],
)
def test_a_round_trip_through_pytorch_shares_memory(dtype, to_native, to_torch):
    tensor = torch.zeros(2, 3).to(dtype).T
    x = to_native(tensor)
    x[2, 1] = 1
    back = to_torch(x)
    assert (back.dtype, back.stride(), back.data_ptr()) == (dtype, (1, 3), tensor.data_ptr())
    assert tensor.float().tolist() == [[0, 0], [0, 0], [0, 1]]


def test_jax_arrays_arrive_read_only_with_their_padding():
    x = native.asarray(jnp.array([-1, 2], jnp.int4))
    assert (x.tolist(), x.dtype, x.readonly) == ([-1, 2], "int4", True)
    assert jnp.from_dlpack(native.asarray([1.5], dtype="bfloat16")).dtype == ml_dtypes.bfloat16


@settings(max_examples=300)
@given(cases())
def test_dlpack_describes_the_layout_exactly_or_refuses(case):
    x = case.array
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(native.from_dlpack(_Copying(x)), case.values())
        try:
            shared = native.from_dlpack(x, copy=False)
        except BufferError:
            is_plain = x.dtype.name in ("int4", "uint2", "int32", "float32", "complex64")
            is_aligned = not np.any(np.array([x.bit_offset, *x.bit_strides]) % max(x.dtype.bits, 8))
            assert x.conjugated or not (is_plain and is_aligned)
        else:
            np.testing.assert_array_equal(shared, case.values())
            assert np.shares_memory(shared, x) == bool(x.size)


class _Copying:
    def __init__(self, array):
        self.__dlpack__ = lambda **options: array.__dlpack__(**options | {"copy": True})
        self.__dlpack_device__ = array.__dlpack_device__


def test_dlpack_keeps_memory_read_only():
    x = native.frombuffer(b"ab", "uint8")
    assert not np.from_dlpack(x).flags.writeable
    assert native.from_dlpack(x).readonly
    with pytest.raises(BufferError, match="readonly"):
        x.__dlpack__()


def test_dlpack_says_why_it_refuses():
    with pytest.raises(BufferError, match=r"int4\[3\] array, as it starts inside a byte"):
        np.from_dlpack(native.zeros(4, "int4")[1:])


def test_pytorch_is_not_given_negative_strides():
    assert torch.from_dlpack(native.asarray([1, 2])[::-1]).tolist() == [2, 1]


def test_numpy_shares_what_needs_no_unpacking():
    x = native.zeros(4, "int16")
    np.asarray(x[::-2], copy=False)[0] = 1
    np.array(x)[0] = 9
    assert x.tolist() == [0, 0, 0, 1]
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(x.view("int4"), copy=False)


def test_the_buffer_protocol_exports_plain_elements_only():
    x = native.asarray([1, 2, 3], dtype="int16")
    x.__buffer__(0)[1] = 5
    assert x.tolist() == [1, 5, 3]
    with pytest.raises(BufferError, match="tobytes"):
        x.view("int4").__buffer__(0)


def test_other_libraries_are_operands_unless_a_gradient_would_be_lost():
    x = native.asarray([1, 2], dtype="int4")
    assert_same(x * torch.tensor([2.0, 3.0]), np.array([2, 6], np.float32))
    with pytest.raises(TypeError, match="gradient"):
        x * torch.ones(2, requires_grad=True)
