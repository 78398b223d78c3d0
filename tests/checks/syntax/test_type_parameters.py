"""The syntax of Python 3.12: type parameters on functions and classes, and `type` aliases."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

import numpy as np
import pytest

from anyarray import Array, DTypeError, Float32, Floating, ShapeError, Typed, check, checked
from tests.checks.build import function_of, ones, verdict

type Vector[N] = Array[Float32, N]
type Batched[D, *Batch, N] = Array[D, *Batch, N]
type Tree[N] = Vector[N] | list[Tree[N]] | dict[str, Tree[N]]
type Points = Point | list[Points]
type Point = Vector[Three]
type Three = Literal[3]


class Pair[N](NamedTuple):
    first: Vector[N]
    second: "Vector[N]"


class Weights[N](TypedDict):
    gain: Vector[N]
    bias: "Vector[N]"


def test_the_parameters_of_a_function_are_axes():
    @checked
    def project[B, N](x: Array[Float32, B, N], w: "Array[Float32, N]") -> Array[Float32, B]:
        return x.sum(axis=0)

    assert verdict(project, ones(3, 3), ones(3)) is None
    assert verdict(project, ones(3, 3), ones(4)) is ShapeError
    assert verdict(project, ones(2, 3), ones(3)) is ShapeError
    assert [parameter.__name__ for parameter in project.__type_params__] == ["B", "N"]


def test_they_may_be_classes_dtypes_and_runs():
    @checked
    def add[A: Array, D: Floating, *S](x: Typed[A, D, *S], y: Typed[A, D, *S]) -> Typed[A, D, *S]:
        return x + y

    assert verdict(add, ones(2, 3), ones(2, 3)) is None
    assert verdict(add, ones(2, 3), ones(3)) is ShapeError
    assert verdict(add, ones(2), ones(2, dtype="float64")) is DTypeError
    assert verdict(add, ones(2, dtype="int8"), ones(2, dtype="int8")) is DTypeError


def test_a_generator_yields_through_an_alias():
    type Stream[N] = Iterator[Vector[N]]

    @checked
    def rows[B, N](x: Array[Float32, B, N]) -> Stream[B]:
        yield from x

    assert len(list(rows(ones(2, 2)))) == 2
    with pytest.raises(ShapeError):
        list(rows(ones(2, 3)))


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (Point, ones(3), ones(2)),
        (Vector, ones(2), ones(2, 2)),
        (Point | None, None, ones(2)),
        (Batched[Float32, Literal[2], Three], ones(2, 3), ones(3, 3)),
        (Batched, ones(2, 5, 3), np.float32(1)),
        (Points, [ones(3), [[ones(3)]]], [ones(3), [[ones(2)]]]),
        (Tree[Three], {"a": [ones(3)]}, {"a": [ones(3), {"b": ones(2)}]}),
        (Pair[Three], Pair(ones(3), ones(3)), Pair(ones(3), ones(2))),
        (Weights[Three], {"gain": ones(3), "bias": ones(3)}, {"gain": ones(3), "bias": ones(2)}),
    ],
)
def test_aliases_and_records_take_arguments(annotation, good, bad):
    function = function_of(annotation)
    assert verdict(function, good) is None
    assert verdict(function, bad) is ShapeError


def test_an_alias_takes_the_name_of_its_argument():
    @checked
    def apply[Width](weights: Tree[Width], x: Vector[Width]): ...

    assert verdict(apply, [ones(2), {"a": ones(2)}], ones(2)) is None
    with pytest.raises(ShapeError, match="Width"):
        apply([ones(2), {"a": ones(2)}], ones(3))
    assert check(ones(5), Vector[apply.__type_params__[0]]) == {"Width": 5}


def test_methods_see_the_parameters_of_their_class():
    class Layer[N]:
        @checked
        def plain[B](self, x: Array[Float32, B, N], w: Vector[N]): ...

        @checked
        def quoted[B](self, x: "Array[Float32, B, N]", w: "Vector[N]"): ...

    for method in (Layer().plain, Layer[Three]().quoted):
        assert verdict(method, ones(2, 3), ones(3)) is None
        assert verdict(method, ones(2, 3), ones(2)) is ShapeError


@pytest.mark.parametrize("slots", [False, True])
def test_the_fields_of_a_generic_dataclass_share_axes(slots):
    @checked
    @dataclass(slots=slots)
    class Batch[B]:
        inputs: Vector[B]
        labels: "Vector[B]"

    assert verdict(Batch, ones(2), ones(2)) is None
    assert verdict(Batch, ones(2), ones(3)) is ShapeError
