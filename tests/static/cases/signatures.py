"""Arguments, results and declarations, against their annotations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, overload, reveal_type

import numpy as np
import torch
from anyarray import Array, Float32, Float64, Int64, Typed
from torch import Tensor, nn

import names
from names import Batch, K, M, Matrix, N, Rows, Time, Width, add, points, rows, total


def across_modules(x: Rows, t: Typed[Tensor, Float32, Batch, Time, Width]) -> None:
    rows(x.T)  # array-shape: rows(): `x` axis 0 is Width, but must be Batch, which it need not be; got Float32[Width, Batch]
    names.rows(x=x[0])  # array-shape: `x` has 1 axis, but must have 2: [Batch, Width]
    rows(x > 0)  # array-dtype: rows(): `x` has dtype Bool, but must be Float32
    points(x)  # array-shape: `x` axis 1 is Width, but must be 3
    rows(np.zeros((1, 8), np.float32))
    reveal_type(total(t))  # note: Revealed array is "Float32[Batch, Time]"
    rows(total(t))  # array-shape: `x` axis 1 is Time, but must be Width
    add(t, t.mT)  # array-shape: has [Batch, Width, Time] for *Lead, but `a` set it to [Batch, Time, Width]
    add(t, t[0, 0, 0])  # array-shape: `b` has [] for *Lead
    add(t, t.double())  # array-dtype: `b` has dtype Float64, but `a` set D = Float32


def nothing_but_a_return(x: Matrix[M, N]) -> Matrix[N, M]:
    return x  # array-shape: nothing_but_a_return(): the result axis 0 is M, but must be N


def for_every_size(x: Rows) -> Rows:
    return x.sum(0, keepdims=True)  # array-shape: axis 0 is 1, but must be Batch


def fixed_size(x: Rows) -> Rows:
    return np.zeros((len(x), 3), np.float32)  # array-shape: axis 1 is 3, but must be Width


def doubled(x: Rows) -> Rows:
    return np.concatenate([x, x])  # array-shape: axis 0 is 2*Batch, but must be Batch


def pair(x: Rows) -> tuple[Rows, Rows | None]:
    return x, x.T  # array-shape: the result item 1 axis 0 is Width


def each(x: Rows) -> Iterator[Typed[np.ndarray, Float32, Width]]:
    yield from x
    yield x[:, 0]  # array-shape: a yielded value axis 0 is Batch, but must be Width


async def later(x: Rows) -> Rows:
    return (await later(x)).T  # array-shape: axis 0 is Width


def many(parts: Sequence[Matrix[M, N]], *more: Matrix[M, N]) -> None:
    many([parts[0], more[0].T])  # array-shape: `parts` item 1 axis 0 (M) is N, but `parts` item 0 axis 0 set M = M
    for part in parts:
        part @ part  # array-shape: N need not be M


def declared(x: Rows) -> None:
    y: Typed[np.ndarray, Float32, Width] = x.sum(1)  # array-shape: `y` axis 0 is Batch
    reveal_type(y)  # note: Revealed array is "Float32[Width]"

    def closure() -> None:
        x @ x  # array-shape: Width need not be Batch


def either(x: Typed[np.ndarray, Any, N] | Typed[np.ndarray, Any, M, N] | float) -> None:
    either(np.zeros(3))
    either(np.zeros((3, 4)))
    either(np.zeros((3, 4, 5)))  # array-shape: `x` has 3 axes


@overload
def widen(x: Array[Float32, N]) -> Array[Float64, N]: ...
@overload
def widen(x: Array[Int64, N]) -> Array[Int64, N]: ...
def widen(x: Any) -> Any: ...


def overloads() -> None:
    reveal_type(widen(np.zeros(2, np.int64)))  # note: Revealed array is "Int64[2]"
    widen(np.zeros(2, np.bool_))  # array-dtype: has dtype Bool


@dataclass
class Cloud:
    places: Typed[np.ndarray, Float64, Batch, Literal[3]]
    masses: Typed[np.ndarray, Float64, Batch]

    @property
    def centre(self) -> Typed[np.ndarray, Float64, Literal[3]]:
        return self.masses @ self.places

    def move(self) -> None:
        self.places = self.places - self.centre
        self.masses = self.centre[None]  # array-shape: `masses` has 2 axes


def build() -> None:
    Cloud(np.zeros((5, 3)), np.ones(4))  # array-shape: `masses` axis 0 (Batch) is 4, but `places` axis 0 set Batch = 5


class Layer(nn.Module, Generic[K, N]):
    weight: Matrix[K, N]

    def forward(self, x: Matrix[M, K]) -> Matrix[M, N]:
        return x @ self.weight


def modules(layer: Layer[Width, Time], x: Matrix[Batch, Width]) -> None:
    reveal_type(layer(x))  # note: Revealed array is "Float32[Batch, Time]"
    layer(layer(x))  # array-shape: Layer.forward(): `x` axis 1 is Time, but must be Width
    layer.forward(torch.ones(2, 3, 4))  # array-shape: has 3 axes


WEIGHTS: Matrix[Batch, Width] = torch.zeros(2, 3)


def nothing_but_a_global() -> None:
    WEIGHTS @ WEIGHTS  # array-shape: 3 is not 2


def scaled(x: Array[Float32, M, N], by: int) -> None: ...


def mypy_still_speaks(x: Array[Float32, Batch, Width], into: list[Array[Float32, Time]]) -> None:
    into.append(x)  # arg-type: "append"
    x = x.T
    scaled(x.T, "twice")  # arg-type: "str"
    rows("text")  # arg-type: "str"
    len(3)  # arg-type: "Sized"
