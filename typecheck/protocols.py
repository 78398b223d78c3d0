"""The protocols and aliases take every library's objects, and keep out impostors."""

from typing import Any, assert_type

import dask.array as da
import jax
import numpy as np
import torch
from numpy.typing import NDArray

from anyarray import (
    Array,
    ArrayInfo,
    ArrayLike,
    DimSize,
    DType,
    DuckTypedArray,
    Float32,
    Shape,
    Size,
    SupportsDType,
    describe,
)


def shape(x: Shape) -> None: ...
def dim_size(x: DimSize) -> None: ...
def has_dtype(x: SupportsDType) -> None: ...
def array_like(x: ArrayLike) -> None: ...
def array(x: Array) -> None: ...


def shapes(tensor: torch.Tensor, host: NDArray[np.int64]) -> None:
    shape((1, None))
    shape([1, 2])
    shape(Size([1, 2]))
    shape(tensor.shape)
    shape(host.shape)
    shape(3)  # error: argument
    shape("ab")  # error: argument
    shape(b"ab")  # error: argument
    shape({1: 2})  # error: argument
    shape(host)  # error: argument


def dim_sizes(symbolic: torch.SymInt) -> None:
    dim_size(3)
    dim_size(None)
    dim_size(symbolic)
    dim_size("n")  # error: argument


def things_with_a_dtype(tensor: torch.Tensor, info: ArrayInfo) -> None:
    has_dtype(tensor)
    has_dtype(info)
    has_dtype("float32")  # error: argument


def array_likes(annotated: Array[Float32, Any], tensor: torch.Tensor) -> None:
    array_like(annotated)
    array_like(tensor)
    array_like(np.float32(1))
    array_like(1j)
    array_like("1")  # error: argument
    array_like([1.0])  # error: argument
    array_like(None)  # error: argument


def descriptions(
    annotated: Array[Float32, Any],
    host: NDArray[Any],
    tensor: torch.Tensor,
    traced: jax.Array,
    lazy: da.Array,
    outline: jax.ShapeDtypeStruct,
) -> None:
    describe(annotated), describe(host), describe(tensor), describe(traced), describe(lazy)
    describe([1, 2])  # error: argument
    info = describe(outline)
    assert_type(info.shape, Size)
    assert_type(info.dtype, DType)
    describe(info)
    array(info)  # error: argument
    ArrayInfo((None, 3), None)  # error: argument


def narrowing(x: object) -> Shape | None:
    return x.shape if isinstance(x, DuckTypedArray) else None
