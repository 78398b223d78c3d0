"""Every library's plain arrays pass for `Array[...]`, and keep their class through `ArrayT`."""

from typing import Any, NewType, TypeVar, assert_type

import array_api_strict
import dask.array as da
import jax
import numpy as np
import torch
from array_api_strict._array_object import Array as StrictArray
from numpy.typing import NDArray

from anyarray import Array, ArrayT, Float32, Floating, Integer, Typed

Batch = NewType("Batch", int)
Width = NewType("Width", int)
M = TypeVar("M")
N = TypeVar("N")


def rows(x: Array[Float32, Batch, Width]) -> None: ...
def tensor_only(x: Typed[torch.Tensor, Float32, Batch, Width]) -> None: ...


def same(x: ArrayT) -> ArrayT:
    rows(x)
    return x


def both(annotated: Array[Float32, Batch, Width], generic: ArrayT) -> ArrayT:
    return generic


def bandpass(
    power: Typed[ArrayT, Integer, M, N], gain: Array[Floating, N]
) -> Typed[ArrayT, Floating, N]:
    return power.sum(axis=0) * gain


def libraries(tensor: torch.Tensor, traced: jax.Array, lazy: da.Array, strict: StrictArray) -> None:
    rows(tensor)
    rows(traced)
    rows(lazy)
    rows(strict)
    rows(array_api_strict.ones((3, 4)))
    assert_type(same(tensor), torch.Tensor)
    assert_type(same(traced), jax.Array)
    assert_type(same(lazy), da.Array)
    assert_type(same(strict), StrictArray)


def numpy_arrays(
    unknown: NDArray[Any],
    boolean: NDArray[np.bool],
    signed: NDArray[np.int8],
    unsigned: NDArray[np.uint64],
    real: NDArray[np.float32],
    pairs: NDArray[np.complex128],
    family: NDArray[np.number],
    durations: NDArray[np.timedelta64],
    objects: NDArray[np.object_],
    matrix: np.ndarray[tuple[int, int], np.dtype[np.float64]],
    masked: np.ma.MaskedArray[Any, np.dtype[np.float64]],
) -> None:
    both(unknown, unknown)
    both(boolean, boolean)
    both(signed, signed)
    both(unsigned, unsigned)
    both(real, real)
    both(pairs, pairs)
    both(family, family)
    both(durations, durations)
    both(objects, objects)
    both(matrix, matrix)
    both(masked, masked)
    assert_type(same(real), NDArray[np.float32])


def numpy_arrays_of_anything_else(
    times: NDArray[np.datetime64],
    text: NDArray[np.str_],
    records: NDArray[np.void],
    vague: NDArray[np.generic],
) -> None:
    both(times, times)
    both(text, text)
    both(records, records)
    both(vague, vague)


def numpy_scalars(
    boolean: np.bool,
    signed: np.int8,
    unsigned: np.uint64,
    single: np.float32,
    double: np.float64,
    pair: np.complex64,
    double_pair: np.complex128,
) -> None:
    both(boolean, boolean)
    both(signed, signed)
    both(unsigned, unsigned)
    both(single, single)
    both(double, double)
    both(pair, pair)
    both(double_pair, double_pair)


def not_arrays(outline: jax.ShapeDtypeStruct) -> None:
    rows([1.0])  # error: argument
    rows(1.0)  # error: argument
    rows(None)  # error: argument
    rows(outline)  # error: argument
    rows(np.ndarray)  # error: argument
    same([1.0])  # error: argument
    same(1.0)  # error: argument


def typed(tensor: Typed[torch.Tensor, Float32, Batch, Width], host: NDArray[np.int8]) -> None:
    assert_type(tensor, torch.Tensor)
    assert_type(bandpass(tensor, host), torch.Tensor)
    bandpass(host, tensor).astype(float)
    tensor_only(tensor)
    tensor_only(host)  # error: argument


def annotated(x: Array[Float32, Batch, Width], transposed: Array[Float32, Width, Batch]) -> None:
    rows(same(x))
    rows(same(transposed))  # error: argument
