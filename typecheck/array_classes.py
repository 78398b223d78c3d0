"""`Array` is a class too: it can be tested for, registered with and subclassed."""

from typing import Any, NewType, Self, assert_type

import numpy as np

from anyarray import Array, ArrayT, Float32, Float64

Batch = NewType("Batch", int)


def vector(x: Array[Float32, Batch]) -> None: ...


def same(x: ArrayT) -> ArrayT:
    return x


class Foreign: ...


class Mine(Array):
    def __init__(self, length: int) -> None:
        self.length = length

    @property
    def shape(self) -> tuple[int]:
        return (self.length,)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32)

    def __neg__(self) -> Self:
        return self

    def __mul__(self, other: object) -> "Mine":
        return self

    def sum(self, axis: int | None = None) -> "Mine":
        return self


class Doubles(Array[Float64, Batch]): ...


def subclasses(doubles: Doubles) -> None:
    vector(Mine(3))
    vector(doubles)  # error: argument
    assert_type(same(Mine(3)), Mine)
    assert_type(Mine(3).shape, tuple[int])
    assert_type(Mine(3) * 2, Mine)


def registration() -> None:
    assert_type(Array.register(Foreign), type[Foreign])
    Array.register(Foreign())  # error: argument


def narrowing(x: object) -> Any:
    x.ndim  # error: attribute
    return x.ndim if isinstance(x, Array) else None
