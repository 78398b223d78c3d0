"""From Python 3.14, an annotation needs no quotes to use a name that is not defined yet."""

import functools
import multiprocessing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import (
    TYPE_CHECKING,
    Annotated,
    Literal,
    NamedTuple,
    NotRequired,
    TypedDict,
    TypeVar,
    TypeVarTuple,
)

import numpy as np
import pytest

from anyarray import AnnotationError, Array, Dims, DTypeError, Float32, ShapeError, Typed, checked
from tests.checks.build import ones, verdict

if TYPE_CHECKING:
    import torch
    from torch import Tensor

WIDTH = 3
type Vector[T] = Array[Float32, T]


@checked
def before_its_names(x: Array[Float32, N], y: Row) -> Row:
    return y


N = TypeVar("N")
Row = Array[Float32, N]


def test_names_from_further_down_the_module():
    assert verdict(before_its_names, ones(2), ones(2)) is None
    assert verdict(before_its_names, ones(2), ones(3)) is ShapeError


def test_a_method_names_its_own_class():
    class Layer:
        Input = Annotated[Array, Dims("_ _")]

        @checked
        def fit(self, x: Input, w: Annotated[Array, Dims(f"{WIDTH}")]) -> Layer:
            return self

    assert verdict(Layer().fit, ones(2, 2), ones(3)) is None
    assert verdict(Layer().fit, ones(2), ones(3)) is ShapeError
    assert verdict(Layer().fit, ones(2, 2), ones(4)) is ShapeError


def test_any_part_of_an_annotation_may_come_later():
    def whole(x: Later): ...
    def union(x: Later | None): ...
    def starred(*x: *Single): ...
    def item(x: Vector[Two]): ...
    def cls(x: Typed[Class, Float32, Literal[2]]): ...
    def dtype(x: Array[Marker | Float32, Literal[2]]): ...
    def axis(x: Array[Float32, Two]): ...
    def run(x: Array[Float32, *Batch, Literal[2]]): ...
    def size(x: Array[Float32, Literal[SIZE]]): ...
    def metadata(x: Annotated[Array, Marker, DIMS]): ...
    def text(x: Annotated[Array, Float32, Dims(TEXT)]): ...

    plain = (whole, union, starred, item, cls, dtype, axis, run, size, metadata, text)
    functions = [checked(function) for function in plain]
    Class, Marker, Two, Batch = np.ndarray, Float32, Literal[2], TypeVarTuple("Batch")
    SIZE, DIMS, TEXT = 2, Dims("2"), "2"
    Later = Array[Float32, Two]
    Single = tuple[Later]
    for function in functions:
        assert verdict(function, ones(2)) is None, function
        assert verdict(function, ones(3)) is ShapeError, function
        assert verdict(function, ones(2, dtype="int8")) is DTypeError, function


def test_a_name_for_type_checkers_only_leaves_the_rest_checked():
    @checked
    def mix(x: Row, y: Row, t: Typed[Tensor, Float32, N], device: torch.device | None = None): ...

    assert verdict(mix, ones(2), ones(3), None) is ShapeError
    with pytest.warns(RuntimeWarning, match="`t` is not checked.*`Tensor`"):
        mix(ones(2), ones(2), ones(5))


def test_so_does_a_generic_that_only_stubs_know():
    @checked
    def send(queue: multiprocessing.Queue[int], x: Row, y: Row): ...

    assert verdict(send, None, ones(2), ones(2)) is None
    assert verdict(send, None, ones(2), ones(3)) is ShapeError


def test_a_malformed_annotation_is_still_an_error():
    with pytest.raises(AnnotationError, match="n m"):

        @checked
        def wrong(x: Annotated[Array, Dims("n m", 3)]): ...


def test_generators_and_wrapped_functions():
    @checked
    def rows(x: Row, y: Row, device: torch.device = None) -> Stream:
        yield y[1:]

    def pair(x: Row, y: Row, device: torch.device = None): ...

    Stream = Iterator[Row]
    with pytest.raises(ShapeError, match="yielded"):
        next(rows(ones(2), ones(2)))
    for wrapped in (functools.partial(pair, device=None), functools.wraps(pair)(lambda *_: None)):
        assert verdict(checked(wrapped), ones(2), ones(2)) is None
        assert verdict(checked(wrapped), ones(2), ones(3)) is ShapeError


@pytest.mark.parametrize("slots", [False, True])
def test_a_dataclass_names_itself(slots):
    @checked
    @dataclass(slots=slots)
    class Node:
        value: Row
        weight: Later
        parent: Node | None = None
        device: torch.device | None = None

        def __post_init__(self):
            self.weight = np.asarray(self.weight, "float32")

    Later = Row
    assert verdict(Node, ones(2), [1, 2], Node(ones(1), ones(1))) is None
    assert verdict(Node, ones(2), [1, 2, 3]) is ShapeError


def test_records_name_themselves():
    class Chain(NamedTuple):
        value: Row
        rest: Chain | None = None
        device: torch.device | None = None

    class Options(TypedDict):
        gain: Row
        inner: NotRequired[Options]
        device: NotRequired[torch.device]

    @checked
    def use(chain: Chain, options: Options): ...

    two, three = ones(2), ones(3)
    assert verdict(use, Chain(two, Chain(two)), {"gain": two}) is None
    assert verdict(use, Chain(two, Chain(three)), {"gain": two}) is ShapeError
    assert verdict(use, Chain(two), {"gain": two, "inner": {"gain": three}}) is ShapeError
