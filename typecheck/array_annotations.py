"""Annotated arrays are compared with each other, dtype by dtype and axis by axis."""

from typing import Any, Literal, NewType, TypeVar, TypeVarTuple, assert_type

from anyarray import AnyShape, Array, Bool, Float32, Float64, Floating, Int4, Integer, Number

Batch = NewType("Batch", int)
Width = NewType("Width", int)
M = TypeVar("M")
K = TypeVar("K")
N = TypeVar("N")
D = TypeVar("D")
Leading = TypeVarTuple("Leading")


def anything(x: Array) -> None: ...
def rows(x: Array[Float32, Batch, Width]) -> None: ...
def numbers(x: Array[Number, Batch, Width]) -> None: ...
def either(x: Array[Floating | Bool, Batch, Width]) -> None: ...
def any_dtype(x: Array[Any, Batch, Width]) -> None: ...
def any_width(x: Array[Float32, Batch, Any]) -> None: ...
def any_rank(x: Array[Float32, *AnyShape]) -> None: ...
def rank_zero(x: Array[Float32]) -> None: ...
def points(x: Array[Float32, Batch, Literal[3]]) -> None: ...


def matmul(a: Array[Floating, M, K], b: Array[Floating, K, N]) -> Array[Float32, M, N]:
    return a @ b


def total(x: Array[D, *Leading, N]) -> Array[D, *Leading]:
    return x.sum(axis=-1)


def dtypes(
    single: Array[Float32, Batch, Width],
    double: Array[Float64, Batch, Width],
    floating: Array[Floating, Batch, Width],
    nibbles: Array[Int4, Batch, Width],
    mask: Array[Bool, Batch, Width],
) -> None:
    rows(single)
    rows(double)  # error: argument
    rows(floating)  # error: argument
    numbers(single)
    numbers(nibbles)
    numbers(mask)  # error: argument
    either(double)
    either(mask)
    either(nibbles)  # error: argument
    any_dtype(mask)
    any_rank(double)  # error: argument


def axes(
    x: Array[Float32, Batch, Width],
    transposed: Array[Float32, Width, Batch],
    xyz: Array[Float32, Batch, Literal[3]],
    xy: Array[Float32, Batch, Literal[2]],
) -> None:
    rows(transposed)  # error: argument
    any_width(xyz)
    any_width(transposed)  # error: argument
    points(xyz)
    points(xy)  # error: argument
    points(x)  # error: argument


def ranks(
    vector: Array[Float32, Batch],
    matrix: Array[Float32, Batch, Width],
    cube: Array[Float32, Batch, Width, Width],
) -> None:
    rows(vector)  # error: argument
    rows(cube)  # error: argument
    any_rank(vector)
    any_rank(cube)
    rank_zero(matrix)  # error: argument, except in pyright
    summed = total(cube)
    assert_type(summed, Array[Float32, Batch, Width])  # error: assert-type, only in ty


def contractions(x: Array[Float32, Batch, Width], transposed: Array[Float32, Width, Batch]) -> None:
    assert_type(matmul(x, transposed), Array[Float32, Batch, Batch])
    matmul(x, x)  # error: argument
    rows(matmul(x, transposed))  # error: argument


def bare(unknown: Array, known: Array[Integer, Batch]) -> None:
    rows(unknown)
    anything(known)


def returns(x: Array[Float32, M, N]) -> Array[Float32, N, M]:
    return x  # error: return
