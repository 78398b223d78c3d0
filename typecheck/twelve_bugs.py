"""The twelve classic bugs. Each docstring is a row of the table in docs/static-checking.md."""

from typing import Literal, NewType, TypeVar

import numpy as np

from anyarray import Array, Float32, Float64

Batch = NewType("Batch", int)
Width = NewType("Width", int)
M = TypeVar("M")
K = TypeVar("K")
N = TypeVar("N")
Rows = Array[Float32, Batch, Width]


def normalise(x: Rows) -> None: ...
def matmul(a: Array[Float32, M, K], b: Array[Float32, K, N]) -> None: ...


def dtype(wide: Array[Float64, Batch, Width]) -> None:
    """an argument of the wrong dtype"""
    normalise(wide)  # error: argument


def rank(row: Array[Float32, Width]) -> None:
    """an argument of the wrong rank"""
    normalise(row)  # error: argument


def order(transposed: Array[Float32, Width, Batch]) -> None:
    """an argument with its axes swapped"""
    normalise(transposed)  # error: argument


def contraction(x: Rows) -> None:
    """two arguments that disagree on an axis"""
    matmul(x, x)  # error: argument


def product(x: Rows) -> None:
    """a bad `@`"""
    x @ x  # error: operator, only in pyright


def broadcast(x: Rows, transposed: Array[Float32, Width, Batch]) -> None:
    """a bad broadcast"""
    x + transposed  # error: operator, only in pyright


def transpose(x: Rows) -> None:
    """a stray `.T`"""
    normalise(x.T)  # error: argument, only in pyright


def axis(x: Rows) -> Array[Float32, Batch]:
    """an axis out of range, once the result is used"""
    return x.sum(2)  # error: return, only in pyright


def indices(x: Rows) -> None:
    """too many indices"""
    x[0, 0, 0]  # error: index, only in pyright


def reduction(x: Rows) -> Array[Float32, Batch]:
    """the wrong axis reduced"""
    return x.sum(0)  # error: return, only in pyright


def zeros_shape() -> Array[Float32, Literal[2], Literal[3]]:
    """`np.zeros` of the wrong shape"""
    return np.zeros((3, 2), dtype=np.float32)


def zeros_dtype() -> Array[Float32, Literal[2], Literal[3]]:
    """`np.zeros` of the wrong dtype"""
    return np.zeros((2, 3), dtype=np.int32)
