"""Arrays behind aliases, TypeVars, stars, records and quotes."""

import multiprocessing as mp
from collections import UserList, deque
from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    NotRequired,
    TypedDict,
    TypeGuard,
    TypeVar,
    TypeVarTuple,
    Unpack,
)

import numpy as np
import pytest
import torch
from typing_extensions import TypeAliasType

from anyarray import (
    AnnotationError,
    AnyShape,
    Array,
    CheckError,
    DType,
    DTypeError,
    Float32,
    Float64,
    Floating,
    ShapeError,
    Typed,
    check,
    checked,
)

N, M, D, T = TypeVar("N"), TypeVar("M"), TypeVar("D"), TypeVar("T")
Batch = TypeVarTuple("Batch")
V = Array[Float32, N]
Matrix = Array[Float32, N, M]

Alias = TypeAliasType("Alias", V)
Swapped = TypeAliasType("Swapped", Array[D, M, N], type_params=(N, M, D))
Batched = TypeAliasType("Batched", Array[Float32, *Batch, N], type_params=(Batch, N))
Quoted = TypeAliasType("Quoted", "Array[Float32, N]", type_params=(N,))
Maybe = TypeAliasType("Maybe", T | None, type_params=(T,))
Wide = TypeAliasType("Wide", Float32 | Float64)
Two = TypeAliasType("Two", Literal[2])
Scalar = TypeAliasType("Scalar", int | None)
Host = TypeAliasType("Host", np.ndarray)
Tree = TypeAliasType("Tree", V | list["Tree"] | dict[str, "Tree"])
PlainTree = V | list["PlainTree"] | dict[str, "PlainTree"]
Json = int | list["Json"] | dict[str, "Json"] | tuple["Json", ...]

Either = TypeVar("Either", V, Matrix)
UnionBound = TypeVar("UnionBound", bound=V | None)
QuotedBound = TypeVar("QuotedBound", bound="V")
FloatT = TypeVar("FloatT", bound=Array[Floating, *AnyShape])
QuotedDType = TypeVar("QuotedDType", bound="Floating")


class Pair(NamedTuple):
    left: V
    right: "V"
    label: str = ""


class Twice(NamedTuple, Generic[T]):
    first: T
    second: "T"


class Chain(NamedTuple):
    head: V
    tail: "Chain | None" = None


class Options(TypedDict):
    gain: V
    bias: "NotRequired[V]"


class Box(Generic[T]): ...


two, three, square = np.ones(2, "f4"), np.ones(3, "f4"), np.ones((2, 2), "f4")
ints = np.ones(2, "i4")


@pytest.mark.parametrize(
    ("annotation", "good", "bad", "error"),
    [
        (Alias, two, square, ShapeError),
        (list[Alias], [two, two], [two, three], ShapeError),
        (Swapped[Two, Any, Float32], np.ones((3, 2), "f4"), np.ones((2, 3), "f4"), ShapeError),
        (tuple[Swapped, Swapped], (square, np.ones((1, 3))), (square, two), ShapeError),
        (Batched[Any, Two], square, two, ShapeError),
        (Batched[*AnyShape, Two], two, three, ShapeError),
        (Batched, square, np.float32(1), ShapeError),
        (Quoted[Two], two, three, ShapeError),
        (Maybe[V], None, square, ShapeError),
        (Array[Wide, N], two, ints, DTypeError),
        (Array[QuotedDType, N], two, ints, DTypeError),
        (Typed[Host, Float32, N], two, torch.ones(2), CheckError),
        (V | Scalar, None, "text", CheckError),
        (Tree, [{"a": [two]}, two], [{"a": [two]}, three], ShapeError),
        (Either, square, ints, DTypeError),
        (tuple[Either, Either], (two, two), (two, square), ShapeError),
        (UnionBound, None, square, ShapeError),
        (tuple[UnionBound, UnionBound], (two, two), (two, torch.ones(2)), CheckError),
        (QuotedBound, two, square, ShapeError),
        (Typed[FloatT, Any, N], two, ints, DTypeError),
        (Typed[QuotedBound], two, square, ShapeError),
        (Typed[V, Any, *AnyShape], two, square, ShapeError),
        (tuple[V, *tuple[V, V]], (two, two, two), (two, two, three), ShapeError),
        (tuple[V, *tuple[int, int]], (two, 1, 1), (two, 1), CheckError),
        (tuple[*tuple[int, *tuple[V, ...]], V], (1, two, two), (1, two, three), ShapeError),
        (Pair, Pair(two, two), Pair(two, three), ShapeError),
        (Twice[V], Twice(two, two), Twice(two, three), ShapeError),
        (Chain, Chain(two, Chain(two)), Chain(two, Chain(two, Chain(three))), ShapeError),
        (Options, {"gain": two}, {"gain": two, "bias": three}, ShapeError),
        (Options, {"gain": two, "bias": two}, {"bias": two}, CheckError),
        (Annotated[np.ndarray, Float32], square, ints, DTypeError),
        (Annotated[np.ndarray, "note", Wide], two, torch.ones(2), CheckError),
        (Annotated[Array, DType("int32")], ints, two, DTypeError),
        (Annotated[Array[Any, N], Floating], two, square, ShapeError),
        (Iterable[V], deque([two, two]), {1: two, 2: three}.values(), ShapeError),
        (V | Iterable[V], [two], square, ShapeError),
        (V | Iterator[V], iter([square]), square, ShapeError),
        (Mapping[V, int], {torch.ones(2): 1}, {torch.ones(2, 2): 1}, ShapeError),
        (ItemsView[int, V], {1: two}.items(), {1: square}.items(), ShapeError),
        (list[list[V]] | list[list[int]], [[1]], [[two], [three]], ShapeError),
        (Sequence[V] | Sequence[int], deque([1]), UserList([two, three]), ShapeError),
        (V | dict[str, Any], {"a": [square]}, square, ShapeError),
        (V | list[np.ndarray], [square], square, ShapeError),
    ],
    ids=lambda value: str(value)[:60] if hasattr(value, "__args__") else "",
)
def test_forms(annotation, good, bad, error):
    """None is skipped, by `@checked` or by `check`."""

    @checked
    def takes(x: annotation): ...

    for use in (takes, lambda x: check(x, annotation)):
        use(good)
        with pytest.raises(CheckError) as caught:
            use(bad)
        assert caught.type is error


def test_recursion_has_no_depth_limit():
    """And a recursive alias without arrays is ignored."""

    @checked
    def walk(tree: PlainTree, settings: Json): ...

    deep = three
    for _ in range(50):
        deep = [deep]
    walk([three, deep], object())
    with pytest.raises(ShapeError):
        walk([two, deep], 1)


@pytest.mark.parametrize("star", [*tuple[V, Matrix], "*tuple[V, Matrix]", Unpack[tuple[V, Matrix]]])
def test_starred_args(star):
    """The annotation describes the whole tuple."""

    @checked
    def both(*arrays: star): ...

    both(two, square)
    with pytest.raises(ShapeError, match="`arrays` item 1"):
        both(three, square)
    with pytest.raises(CheckError, match="must have 2 items; got 0"):
        both()


def test_unpacked_kwargs():
    """Each keyword has its own annotation."""

    @checked
    def apply(x: V, **options: Unpack[Options]): ...

    apply(two, gain=two)
    with pytest.raises(ShapeError, match="`options` item 'bias'"):
        apply(two, gain=two, bias=three)
    with pytest.raises(CheckError, match="must have the key 'gain'"):
        apply(two)


def test_what_cannot_be_checked_is_passed_over():
    """An iterator arrives unread."""

    @checked
    def first(rows: Iterable[V], more: Iterator[V], box: Box[V]) -> TypeGuard[V]:
        return next(rows) is square and next(more) is square

    assert first(iter([square]), iter([square]), Box())


def test_quoted_annotations_that_only_a_checker_can_read():
    """They are ignored, and the arrays beside them are not."""

    @checked
    def send(a: "mp.Queue[int]", b: "mp.Queue[V]", c: "some prose", x: "V | mp.Queue[int]"): ...  # noqa: F722

    send(1, 2, 3, object())
    with pytest.raises(ShapeError):
        send(1, 2, 3, square)


@pytest.mark.parametrize(
    ("annotation", "wording"),
    [
        ("Array[Float32, N", "not a valid annotation"),
        ("V[N, M]", "not a valid annotation"),
        ("np.Array[Float32, N]", "not a valid annotation"),
        (Annotated[list[V], Float32], "Annotated takes an array class"),
        (Quoted[N, M], "too many arguments"),
        (Unpack[tuple[V, V]], "belongs in a tuple"),
        (tuple[*tuple[V, ...], *Batch], "two parts of any length"),
    ],
    ids=str,
)
def test_malformed_annotations(annotation, wording):
    """What is about arrays and cannot be read is an error."""
    with pytest.raises(AnnotationError, match=wording):

        @checked
        def bad(x: annotation): ...


def test_an_unresolved_name_warns_of_arrays_at_any_depth():
    """Also in a collection that holds itself."""

    @checked
    def hidden(x: "Hidden"): ...  # noqa: F821

    cycle = ["text"]
    cycle.append(cycle)
    hidden(cycle)
    with pytest.warns(RuntimeWarning, match="not checked"):
        hidden([deque([{"a": two}]), cycle])


@pytest.mark.parametrize(
    ("sizes", "wording"),
    [
        ({"n": 2}, r"n= names no axis; the named axes are: \*Batch, N"),
        ({"N": (2,)}, "N is one axis, so give a size"),
        ({"Batch": 2}, r"\*Batch is a run of axes, so give a shape"),
    ],
)
def test_check_refuses_keywords_that_test_nothing(sizes, wording):
    """The caller believes that they are being checked."""
    with pytest.raises(TypeError, match=wording):
        check([square], list[Array[Any, *Batch, N]], **sizes)


def test_an_unresolved_name_costs_no_more_than_a_glance():
    """A data set is not loaded, and a long list is not walked."""

    class Lazy(list):
        def __iter__(self):
            yield from range(1000)
            raise AssertionError("walked")

    class DataSet:
        __len__ = __contains__ = __iter__ = lambda *_: pytest.fail("loaded")

    @checked
    def hidden(x: "Hidden"): ...  # noqa: F821

    for value in 2 * [Lazy(), DataSet(), {"train": DataSet()}]:
        hidden(value)
