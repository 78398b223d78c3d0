"""`namespace(x)` has the standard's functions, and `asarray` and `scan` give the right class."""

from types import ModuleType
from typing import Any, Literal, NewType, TypeVarTuple, assert_type

import jax
import numpy as np
import torch
from numpy.typing import NDArray

from anyarray import Array, ArrayT, Bool, Float32, Floating, asarray, namespace, native, scan

B = NewType("B", int)
W = NewType("W", int)
Lead = TypeVarTuple("Lead")
Rows = Array[Float32, B, W]


def rows(x: Rows) -> Any: ...
def row(x: Array[Float32, W]) -> Any: ...
def mask(x: Array[Bool, B, W]) -> Any: ...
def helper(xp: ModuleType) -> Any: ...


def signatures(x: Rows) -> None:
    xp = namespace(x)
    helper(xp), xp.einsum("ij->j", x), xp.linalg.lstsq(x, x), xp.float16
    xp.linalg.svd(x, full_matrices=False).Vh, xp.fft.irfft(x, n=x.shape[1])
    assert_type(xp.finfo(x.dtype).eps + xp.pi, float)  # error: assert-type, only in mypy
    xp.reshape(x, (-1,)).ndim.upper()  # error: attribute, except in ty and pyrefly
    xp.sum(x, axes=0)  # error: keyword
    xp.reshape(x)  # error: keyword
    xp.exp("text")  # error: argument
    xp.fft.rfft(x, norm="none")  # error: argument


def axes(x: Rows, w: Array[Float32, W], one: Array[Float32, B, Literal[1]], axis: int) -> None:
    xp = namespace(x, w)
    rows(xp.exp(x)), rows(xp.maximum(x, 0)), rows(xp.add(w, x)), rows(xp.divide(x, one))
    rows(xp.multiply(one, w)), rows(xp.clip(x, min=0)), rows(xp.zeros_like(x))
    mask(xp.isnan(x)), mask(xp.less(x, w)), mask(xp.astype(x, xp.bool))
    row(xp.mean(x, axis=0)), row(xp.std(x, axis=-2, correction=1)), row(xp.sum(x, axis=axis))
    rows(x - xp.max(x, axis=1, keepdims=True)), rows(xp.zeros(x.shape, dtype=x.dtype))
    rows(xp.sin(w))  # error: argument, only in pyright
    row(xp.subtract(w, x))  # error: argument, only in pyright
    rows(xp.equal(x, w))  # error: argument, only in pyright
    row(xp.prod(x, axis=1))  # error: argument, only in pyright
    rows(xp.astype(x, xp.int8))  # error: argument, only in pyright
    rows(xp.ones((2, 3), dtype=xp.int32))  # error: argument, only in pyright
    row(xp.ones((2, 3), dtype=xp.float32))  # error: argument, only in pyright


def runs(x: Array[Floating, *Lead, W], w: Array[Floating, W]) -> Array[Floating, *Lead]:
    xp = namespace(x)
    return xp.sum(xp.exp(xp.add(x, w)), axis=-1) + xp.zeros(x.shape[:-1], dtype=x.dtype)


def same_class(x: ArrayT, w: Array[Floating, W]) -> ArrayT:
    xp = namespace(x, w)
    scale = float(xp.sqrt(xp.sum(x * x)))
    x = xp.where(xp.isnan(x), xp.zeros(len(xp.abs(x)), dtype=x.dtype), xp.exp(x) / scale)
    return xp.tanh(x)  # error: any, only in mypy


def own_classes(
    tensor: torch.Tensor, traced: jax.Array, counts: NDArray[np.int8], x: Rows
) -> tuple[torch.Tensor, jax.Array, NDArray[np.float64], torch.Tensor]:
    return (
        namespace(tensor).tanh(tensor),
        namespace(counts, traced).add(counts, traced),
        namespace(counts).mean(counts, axis=0),
        namespace(x, tensor).concat([x, tensor]),
    )


def numbers(w: Array[Float32, W], host: NDArray[np.float64]) -> tuple[float, float, float]:
    xp, own = namespace(w), namespace(host)
    return xp.sqrt(xp.sum(w * w)), xp.vecdot(w, w), own.maximum(own.mean(host), 0)


def own_dtypes(tensor: torch.Tensor, bias: ArrayT | None, y: ArrayT) -> ArrayT:
    xp = namespace(tensor)
    tensor.to(xp.float64), xp.float32(1.5), xp.iinfo(xp.int8).kind
    result: ArrayT = namespace(bias, y).exp(y)
    return result


def converted(tensor: torch.Tensor, counts: NDArray[np.int8], x: Rows, same: ArrayT) -> ArrayT:
    in_torch, in_jax = asarray(x, backend="torch"), asarray(x, backend="jax")
    assert_type(in_torch, torch.Tensor)  # error: assert-type, only in mypy and pyrefly
    assert_type(in_jax, jax.Array)  # error: assert-type, only in mypy and pyrefly
    assert_type(asarray(x, backend="numpy"), NDArray[Any])
    assert_type(asarray(x, backend="native"), native.NativeArray)
    assert_type(asarray(x, like=tensor), torch.Tensor)
    assert_type(asarray(tensor, dtype="float32"), torch.Tensor)
    assert_type(asarray([1.5]), NDArray[Any])
    floats: NDArray[np.float32] = asarray(x, like=counts)
    row(asarray(floats, like=x)), mask(asarray(x, dtype="bool"))
    return asarray(x, like=same)


def scanned(x: Rows, tensor: torch.Tensor) -> None:
    assert_type(scan(x, axis=0), Rows)
    assert_type(scan(tensor, "max"), torch.Tensor)
    assert_type(scan(native.zeros(4, "int4")), native.NativeArray)
    scan(x, "mean")  # error: argument
