"""The native array is an `Array`, and keeps its class through every operation."""

from typing import Any, TypeVarTuple, assert_type

import numpy as np
from numpy.typing import NDArray

from anyarray import Array, ArrayT, DType, Floating, Int4, Integer, native
from anyarray.native import NativeArray

Lead = TypeVarTuple("Lead")


def takes_any_array(x: Array) -> None: ...
def floats(x: Array[Floating, Any]) -> None: ...
def integers(x: Array[Integer, Any]) -> None: ...


def same(x: ArrayT) -> ArrayT:
    return x


def run(x: Array[Floating, *Lead]) -> Array[Integer, *Lead]:
    return native.zeros(8, "int4")


def dtypes(name: str) -> None:
    x = native.zeros(8, "int4")
    integers(x[1:].copy())
    floats(x / 2)
    integers(same(x))
    floats(x.astype("float32"))
    floats(native.zeros(8, name))
    floats(native.ones(8))
    floats(x)  # error: argument
    floats(x[1:].T)  # error: argument
    floats(native.full(8, 1, dtype=Int4))  # error: argument, except in mypy
    floats(native.memmap("recording", "uint2"))  # error: argument
    integers(native.asarray([1], dtype="float32"))  # error: argument
    integers(native.quantize(x, "float16", scale=2))  # error: argument
    x = x.mean()
    assert_type(native.ones(8, "int4") * 2, NativeArray)  # error: assert-type, only in mypy


def packed(values: NDArray[np.float32], out: NDArray[np.int8]) -> None:
    x: NativeArray = native.frombuffer(b"", "int4", (-1, 8), bit_strides=(40, 4))
    takes_any_array(x)
    assert_type(x[1:].T.sum(axis=0) * values, NativeArray)
    assert_type(x.dtype, DType)
    assert_type(native.frombuffer(out, "uint12"), NativeArray)
    assert_type(native.quantize(values, "int3"), NativeArray)
    assert_type(native.quantize(values, "int8", out=out), NDArray[np.int8])
    assert_type(x.tolist(), Any)
    native.copyto(out, x)


def namespace(x: NativeArray, values: NDArray[np.float32]) -> None:
    assert_type(native.sum(native.add(x, 1.5), axis=0, dtype=native.float32), NativeArray)
    assert_type(native.linalg.svd(native.matmul(x.mT, values)).S, NativeArray)
    assert_type(native.fft.rfft(x, n=8), NativeArray)
    assert_type(native.finfo(x).eps, float)
    native.fft.rfft(x, norm="none")  # error: argument
    native.sin("text")  # error: argument
