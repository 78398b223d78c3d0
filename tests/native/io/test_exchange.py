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


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e5m2", "bool"])
@pytest.mark.parametrize(
    ("to_native", "to_torch"),
    [
        (native.from_dlpack, torch.from_dlpack),
        (native.asarray, lambda x: anyarray.asarray(x, backend="torch", copy=False)),
    ],
)
def test_a_round_trip_through_pytorch_shares_memory(name, to_native, to_torch):
    dtype = getattr(torch, name)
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


def test_read_only_memory_is_shared_only_with_those_who_keep_it_so(tmp_path):
    (tmp_path / "file").write_bytes(data := bytes([1, 2]))
    for x in (native.frombuffer(data, "uint8"), native.memmap(tmp_path / "file", "uint8")):
        for convert in (torch.from_dlpack, torch.as_tensor, torch.asarray):
            assert convert(x).add_(1).tolist() == [2, 3]
        assert x.tolist() == [1, 2]
        assert native.from_dlpack(x).readonly
        with pytest.raises(BufferError, match="read-only"):
            x.__dlpack__(max_version=(1, 0), copy=False)
        ours = np.from_dlpack(x)
        assert not ours.flags.writeable
        assert np.shares_memory(ours, x) == (np.__version__ >= "2.1")  # which has the flag


def test_dlpack_says_why_it_refuses():
    with pytest.raises(BufferError, match=r"int4\[3\] array, as it starts inside a byte"):
        native.zeros(4, "int4")[1:].__dlpack__(copy=False)


@pytest.mark.parametrize("convert", [torch.asarray, torch.as_tensor, torch.from_dlpack])
@pytest.mark.parametrize("dtype", ["int32", "int4", "uint12_be", "int24", "float4_e2m1fn"])
def test_pytorchs_own_functions_read_the_values(convert, dtype):
    assert convert(native.asarray([[1, 2], [3, 4]], dtype=dtype)).tolist() == [[1, 2], [3, 4]]


def test_an_import_leaves_the_producers_description_as_it_was():
    """nanobind hands out the same DLTensor every time."""

    class Reusing:
        capsule = torch.ones(2).__dlpack__()

        def __dlpack__(self, **_):
            return self.capsule

        def __dlpack_device__(self):
            return 1, 0

    for _ in range(2):
        assert_same(native.asarray(Reusing()), np.ones(2, np.float32))
    assert torch.from_dlpack(Reusing.capsule).dtype == torch.float32


def test_pytorch_is_not_given_negative_strides():
    assert torch.from_dlpack(native.asarray([1, 2])[::-1]).tolist() == [2, 1]


def test_numpy_shares_what_needs_no_unpacking():
    x = native.zeros(4, "int16")
    np.asarray(x[::-2], copy=False)[0] = 1
    np.array(x)[0] = 9
    assert x.tolist() == [0, 0, 0, 1]
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(x.view("int4"), copy=False)


def test_other_libraries_are_operands_unless_a_gradient_would_be_lost():
    x = native.asarray([1, 2], dtype="int4")
    assert_same(x * torch.tensor([2.0, 3.0]), np.array([2, 6], np.float32))
    with pytest.raises(TypeError, match="gradient"):
        x * torch.ones(2, requires_grad=True)
