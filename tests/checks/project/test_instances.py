"""The fields of arguments and of `self`, NumPy's annotations, and constants in formulas."""

import dataclasses
import functools
import pickle
from typing import Annotated, Any, Generic, Literal, TypeVar, TypeVarTuple
from unittest import mock

import attrs
import cloudpickle
import jax
import jaxtyping
import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.typing import NDArray

from anyarray import (
    AnnotationError,
    Array,
    CheckError,
    Dims,
    DTypeError,
    Floating,
    PyTree,
    ShapeError,
    checked,
)
from anyarray._checks.calling.checker import Checker
from tests.checks.build import function_of, ones, shaped, verdict

N, M, T, Axes = TypeVar("N"), TypeVar("M"), TypeVar("T"), TypeVarTuple("Axes")
WIDTH, IMAGE = 4, (2, 3)


@dataclasses.dataclass
class Params(Generic[N, M]):
    w: Array[Floating, N, M]
    edges: Annotated[Array, Dims("N+1")] = None


@dataclasses.dataclass
class Box(Generic[T, *Axes]):
    item: T
    mask: Array[Any, *Axes] = None


@attrs.define
class Linear:
    w: shaped("i {width}")
    b: shaped("i")
    width: int = 3


@dataclasses.dataclass
class Chain:
    value: shaped("n")
    twin: shaped("n")
    rest: "Chain | None" = None


def test_a_type_argument_ties_a_field_to_the_call():
    """Also when the names are swapped, and in the class's dims strings."""
    function = function_of(Params[M, N], Array[Floating, N], returns=Array[Floating, M])
    params = Params(ones(2, 3), ones(3))
    assert verdict(function, params, ones(3), result=ones(2)) is None
    assert verdict(function, params, ones(3), result=ones(3)) is ShapeError
    assert verdict(function, Params(ones(2, 3), ones(4)), ones(3), result=ones(2)) is ShapeError
    with pytest.raises(ShapeError, match=r"`b` axis 0 \(N\) is 2, but `a.w` axis 1 set N = 3"):
        function(params, ones(2))
    assert verdict(function_of(Params[N, N]), params) is ShapeError
    assert verdict(function_of(Params[Literal[5], Any]), params) is ShapeError
    boxed = function_of(Box[Array[Floating, N], M, N], Array[Floating, M])
    assert verdict(boxed, Box(ones(2), ones(3, 2)), ones(3)) is None
    assert verdict(boxed, Box(ones(2), ones(3, 2)), ones(4)) is ShapeError
    assert verdict(boxed, Box(ones(5), ones(3, 2)), ones(3)) is ShapeError


def test_other_names_belong_to_each_instance():
    function = function_of(list[Linear], "i", Params)
    layers = [Linear(ones(2, 3), ones(2)), Linear(ones(5, 7), ones(5), width=7)]
    assert verdict(function, layers, ones(9), Params(ones(1, 1))) is None
    with mock.patch.multiple(Checker, enter=None):
        function(layers, ones(9), Params(ones(1, 1)))
    for bad in Linear(ones(2, 3), ones(3)), Linear(ones(2, 4), ones(2)):
        assert verdict(function, [*layers, bad], ones(9), Params(ones(1, 1))) is ShapeError
    assert verdict(function, layers, ones(9), Params(ones(1, 1).astype(int))) is DTypeError


def test_recursive_classes_and_circular_values():
    function, last = function_of(Chain), Chain(ones(3), ones(3))
    last.rest = first = Chain(ones(2), ones(2), last)
    assert verdict(function, first) is None
    last.twin = ones(2)
    with pytest.raises(ShapeError, match=r"`a.rest.twin`"):
        function(first)


def test_in_a_union_the_class_picks_the_member():
    function = function_of(Chain | Linear | shaped("2"))
    assert verdict(function, Linear(ones(2, 3), ones(2))) is verdict(function, ones(2)) is None
    assert verdict(function, Linear(ones(2, 3), ones(1))) is ShapeError
    assert verdict(function, ones(3)) is ShapeError


def test_a_class_without_arrays_costs_nothing():
    def plain(settings: dataclasses.make_dataclass("Settings", [("rate", float)])): ...

    assert checked(plain) is plain


def test_a_pytree_node_may_be_stacked_or_hollow():
    """As `vmap` and `partition` leave it. Its fields must still agree."""
    node = jax.tree_util.register_dataclass(
        dataclasses.make_dataclass("Node", [("w", shaped("i o")), ("b", shaped("o"))])
    )
    function = function_of(node)
    assert verdict(function, node(ones(5, 2, 3), ones(5, 3))) is None
    assert verdict(function, node(ones(2, 3), None)) is None
    assert verdict(function, node(ones(5, 2, 3), ones(4, 3))) is ShapeError
    assert verdict(function_of(Chain), Chain(ones(5, 2), ones(5, 2))) is ShapeError


class Base:
    w: shaped("i o")
    cache: shaped("t")


class Dense(Base):
    def __init__(self, w):
        self.w, self.cache = w, "of no concern to these methods"

    @checked
    def __call__(self, x: shaped("b i"), y=None) -> shaped("b o"):
        return y

    @checked
    def flat(self, y) -> shaped("i*o"):
        return y

    @checked
    def rows(self, x: shaped("i")):
        yield x

    @checked
    def unrelated(self, x: shaped("k")): ...


def test_a_method_agrees_with_the_fields_of_self():
    """Inherited ones too, and with the same fast path as any other call."""
    dense = Dense(ones(2, 3))
    assert verdict(dense, ones(5, 2), ones(5, 3)) is None
    assert verdict(dense, ones(5, 2), ones(5, 2)) is ShapeError
    with pytest.raises(ShapeError, match=r"`x` axis 1 \(i\) is 3, but `self.w` axis 0 set i = 2"):
        dense(ones(5, 3))
    assert verdict(dense.flat, ones(6)) is None
    assert verdict(dense.flat, ones(5)) is verdict(dense.rows, ones(3)) is ShapeError
    dense.unrelated(ones(7))
    with mock.patch.multiple(Checker, enter=None, reconsider=None):
        Dense(ones(4, 1))(ones(5, 4), ones(5, 1))
        dense.unrelated(ones(8))


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_shipped_class_keeps_its_ties(is_warm):
    class Scale:
        gain: shaped("n")

        @checked
        def apply(self, x: shaped("n")): ...

    (scale := Scale()).gain = ones(2)
    if is_warm:
        scale.apply(ones(2))
    scale = pickle.loads(cloudpickle.dumps(Scale)) and pickle.loads(cloudpickle.dumps(scale))
    assert [verdict(scale.apply, ones(n)) for n in (2, 3)] == [None, ShapeError]


def test_fields_under_torch_compile():
    class Module(torch.nn.Module):
        gain: shaped("n")

        @checked
        def forward(self, x: shaped("n"), params: Params[N, M]) -> shaped("N"):
            return params.w.sum(1)

    (module := Module()).gain = torch.ones(2)
    fast = torch.compile(module, fullgraph=True, dynamic=True, backend="eager")
    assert fast(torch.ones(2), Params(torch.ones(3, 4), torch.ones(4))).shape == (3,)
    for x, edges in [(5, 4), (2, 5)]:
        with pytest.raises(ShapeError):
            fast(torch.ones(x), Params(torch.ones(3, 4), torch.ones(edges)))


SCALARS = [
    np.float32,
    np.float64,
    np.int64,
    np.longlong,
    np.uint8,
    np.bool_,
    np.str_,
    np.datetime64,
]
FAMILIES = [np.floating, np.integer, np.signedinteger, np.number, np.inexact]


@pytest.mark.parametrize("scalar", [*SCALARS, *FAMILIES])
def test_ndarray_admits_what_numpy_counts_as_the_scalar_type(scalar):
    function = function_of(NDArray[scalar[Any] if scalar in FAMILIES else scalar])
    for dtype in ["f4", ">f4", "f8", "i8", "u1", "?", "c8", "U3", "M8[s]", "O", ml_dtypes.bfloat16]:
        fits = np.issubdtype(dtype, np.int64 if scalar is np.longlong else scalar)
        assert verdict(function, np.zeros(2, dtype)) is (None if fits else DTypeError)


def test_ndarray_shapes():
    matrix = function_of(np.ndarray[tuple[int, int], np.dtype[Any]])
    assert [verdict(matrix, x) for x in (ones(1, 2), ones(2), [[1]])] == [
        None,
        ShapeError,
        CheckError,
    ]
    named = function_of(
        np.ndarray[tuple[N, Literal[3]], np.dtype[T]], np.ndarray[tuple[N], np.dtype[T]]
    )
    assert verdict(named, ones(2, 3), ones(2)) is None
    assert verdict(named, ones(2, 3), ones(3)) is verdict(named, ones(2, 4), ones(2)) is ShapeError
    assert verdict(named, ones(2, 3), np.ones(2)) is DTypeError
    assert verdict(function_of(NDArray[np.float32]), ones(2).sum()) is None
    assert verdict(function_of(Annotated[NDArray[np.float32], Dims("n")]), np.ones(2)) is DTypeError
    for silent in NDArray, NDArray[Any], np.ndarray:
        assert not hasattr(function_of(silent), "__wrapped__")


@pytest.mark.parametrize(("name", "fits"), [("my_dtype", None), ("str_", "U2"), ("object_", "O")])
def test_a_custom_jaxtyping_dtype(name, fits):
    custom = type("Custom", (jaxtyping.AbstractDtype,), {"dtypes": [name]})
    function = function_of(custom[np.ndarray, "n"])
    for dtype in "f4", "U2", "O":
        assert verdict(function, np.zeros(2, dtype)) is (None if dtype == fits else DTypeError)


def test_a_duck_array_whose_dtype_is_an_unknown_name():
    duck = dataclasses.make_dataclass("Duck", ["shape", "dtype"])
    custom = type("Custom", (jaxtyping.AbstractDtype,), {"dtypes": ["posit8"]})
    function = function_of(custom[duck, "n"], returns=jaxtyping.Shaped[duck, "n"])
    assert verdict(function, duck((2,), "posit8"), result=duck((2,), "other")) is None
    assert verdict(function, duck((2,), "posit16")) is DTypeError


def test_a_formula_reads_constants():
    """Of the module or of an enclosing function. An argument of the same name comes first."""
    depth = 5

    @checked
    def stack(x: shaped("{WIDTH}+n n *{IMAGE} {depth}")): ...

    @checked
    def given(x: shaped("{WIDTH}"), WIDTH): ...

    assert verdict(stack, ones(6, 2, 2, 3, depth)) is verdict(given, ones(1), 1) is None
    assert verdict(stack, ones(5, 2, 2, 3, 5)) is verdict(stack, ones(6, 2, 3, 2, 5)) is ShapeError
    with pytest.raises(ShapeError, match=r"axis 4 \(\{depth\}\) is 6, but must be 5"):
        stack(ones(6, 2, 2, 3, 6))
    with pytest.raises(AnnotationError, match="must be an integer constant"):

        @checked
        def wrong(x: shaped("{IMAGE}")): ...


def test_a_wrapper_keeps_the_methods_of_what_it_wraps():
    @checked
    @jax.jit
    def double(x: shaped("n")):
        return 2 * x

    @checked
    @functools.lru_cache
    def table(n) -> shaped("{n}"):
        return ones(2)

    assert "multiply" in double.lower(ones(2)).as_text()
    assert [verdict(table, n) for n in (2, 3)] == [None, ShapeError]
    assert table.cache_info().hits == 2


def test_a_quoted_class_is_checked_too():
    @checked
    def apply(params: "Params[N, M]", x: "Array[Floating, N]", chain: "Chain" = None): ...

    assert [verdict(apply, Params(ones(2, 3)), ones(n)) for n in (2, 3)] == [None, ShapeError]
    assert verdict(apply, Params(ones(2, 3)), ones(2), Chain(ones(1), ones(2))) is ShapeError


def test_each_class_of_self_has_its_own_ties():
    """Whichever comes first."""

    class Abstract:
        @checked
        def apply(self, x: shaped("n")): ...

    class Concrete(Abstract):
        gain: shaped("n")

    (concrete := Concrete()).gain = ones(2)
    for instance, fault in [(object(), None), (Abstract(), None), (concrete, ShapeError)] * 2:
        assert verdict(Abstract.apply, instance, ones(3)) is fault


def test_a_getattr_that_calls_checked_code():
    """As xarray's does."""
    calls = []

    @checked
    def look_up(owner: shaped("n") | list[int] | Any, item: "Undefined", other: PyTree[int, "T"]):
        calls.append(None)
        raise AttributeError

    class Forwarding:
        def __getattr__(self, name):
            look_up(self, self, self)

    assert not isinstance(Forwarding(), Array)
    assert len(calls) == 1
