"""A subclass of `ArrayBase` is an `Array`, and what it derives keeps its class."""

from typing import Any, NewType, Self, assert_type

import numpy as np
from numpy.typing import NDArray

from anyarray import Array, ArrayBase, ArrayInfo, ArrayT, Float32

Batch = NewType("Batch", int)


def vector(x: Array[Float32, Batch]) -> None: ...


def same(x: ArrayT) -> ArrayT:
    return x


class Boxed(ArrayBase):
    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def unwrap(self) -> NDArray[Any]:
        return self.values

    def wrap(self, values: NDArray[Any]) -> Self:
        return type(self)(values)


def accepted(x: Boxed) -> None:
    vector(x)
    vector(Boxed(np.ones(3)))
    assert_type(same(x), Boxed)
    assert_type(-x @ x.T + 1, Boxed)
    assert_type(1 - x, Boxed)
    assert_type(x == 1, Boxed)
    assert_type(divmod(x, 2), tuple[Boxed, Boxed])
    assert_type(x[0].reshape(2, -1).sum(axis=0, dtype="float32").trace(), Boxed)
    assert_type(x.at[0].add(1), Boxed)
    assert_type(list(x), list[Boxed])
    assert_type(x.aval, ArrayInfo)


def rejected(x: Boxed) -> None:
    x.sum(axis="rows")  # error: argument
    x.take([0], mode="fill")  # error: argument
    x.at[0].subtract(1)  # error: attribute
