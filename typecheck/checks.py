"""`@checked` leaves a signature as it was."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NewType, TypeVar, assert_type

from anyarray import (
    Array,
    ArrayT,
    Dims,
    Float32,
    Float64,
    Floating,
    PyTree,
    Typed,
    check,
    check_imports,
    checked,
    unchecked,
)

Batch = NewType("Batch", int)
Width = NewType("Width", int)
M = TypeVar("M")
N = TypeVar("N")
Rows = Array[Float32, Batch, Width]


@checked
def transpose(x: Array[Float32, M, N], *, copy: bool = False) -> Array[Float32, N, M]:
    return x.T


@checked
def halve(x: Typed[ArrayT, Floating, M, N]) -> Typed[ArrayT, Floating, M, N]:
    return x / 2


class Model:
    @checked
    def predict(self, x: Rows) -> Array[Float32, Batch]:
        return x.sum(axis=1)


def functions(x: Rows, double: Array[Float64, Batch, Width]) -> None:
    assert_type(transpose(x, copy=True), Array[Float32, Width, Batch])
    assert_type(halve(x), Rows)
    transpose(double)  # error: argument
    transpose(x, copy="yes")  # error: argument


def methods(model: Model, x: Rows, transposed: Array[Float32, Width, Batch]) -> None:
    assert_type(model.predict(x), Array[Float32, Batch])
    model.predict(transposed)  # error: argument


@checked(same_device=True)
@dataclass
class Sample:
    values: Annotated[Array, Floating, Dims("b n+1")]

    @property
    @checked
    def total(self) -> Array[Float32]:
        return self.values.sum()


def dataclasses(x: Rows) -> None:
    with unchecked():
        assert_type(Sample(x).total, Array[Float32])
    Sample([1.0])  # error: argument


def one_value(x: object) -> None:
    assert_type(check(x, Array[Float32, Batch, Width], Batch=8), dict[str, Any])
    checked(3)  # error: argument


Structure = TypeVar("Structure")


def any_value_is_a_pytree(
    bare: PyTree,
    leaves: PyTree[Array[Float32, N]],
    named: PyTree[Array[Float32, N], Structure],
    prefixed: PyTree[Array, Literal["Structure ..."]],
) -> None:
    any_value_is_a_pytree(1, {"w": bare}, [leaves["w"]], named.field)
    with check_imports("lab", exclude=["lab.old"]) as ledger:
        assert_type(ledger.skipped[0].line, int)
