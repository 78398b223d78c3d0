"""The native array is an `Array`, and keeps its class through every operation."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

from anyarray import Array, DType, native
from anyarray.native import NativeArray


def takes_any_array(x: Array) -> None: ...


def packed(values: NDArray[np.float32], out: NDArray[np.int8]) -> None:
    x = native.frombuffer(b"", "int4", (-1, 8), bit_strides=(40, 4))
    takes_any_array(x)
    assert_type(x[1:].T.sum(axis=0) * values, NativeArray)
    assert_type(x.dtype, DType)
    assert_type(native.frombuffer(out, "uint4"), NativeArray)
    assert_type(native.quantize(values, "int4"), NativeArray)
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
