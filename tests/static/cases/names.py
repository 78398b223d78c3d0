"""Axes and annotated functions, for the other cases to import."""

from typing import Literal, NewType, TypeAlias, TypeVar, TypeVarTuple

import numpy as np
from anyarray import Array, ArrayT, Float32, Floating, Typed, checked
from torch import Tensor

Batch = NewType("Batch", int)
Time = NewType("Time", int)
Width = NewType("Width", int)
M = TypeVar("M")
K = TypeVar("K")
N = TypeVar("N")
D = TypeVar("D")
Lead = TypeVarTuple("Lead")

Rows: TypeAlias = Typed[np.ndarray, Float32, Batch, Width]
Matrix: TypeAlias = Typed[Tensor, Float32, M, N]


def rows(x: Array[Float32, Batch, Width]) -> None: ...
def points(x: Typed[np.ndarray, Floating, N, Literal[3]]) -> None: ...


@checked
def total(x: Typed[ArrayT, D, *Lead, N]) -> Typed[ArrayT, D, *Lead]:
    return x.sum(axis=-1)


def add(a: Typed[Tensor, D, *Lead], b: Typed[Tensor, D, *Lead]) -> Typed[Tensor, D, *Lead]:
    return a + b


def flip(x: Array[Float32, M, N]) -> Array[Float32, N, M]:
    return x.T
