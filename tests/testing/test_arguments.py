"""`arguments` draws what the annotations admit, in variety, or says what it needs."""

import enum
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypedDict, TypeVar

import jax
import jaxtyping as jt
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.typing import NDArray

import anyarray as aa
from anyarray import Array, ArrayT, Dims, Floating, PyTree, Typed, checked, describe
from anyarray.testing import arguments
from tests.libraries import run_python

M, N, T = TypeVar("M"), TypeVar("N"), TypeVar("T")
F = TypeVar("F", bound=Floating)
Either = TypeVar("Either", Array[aa.Int8, N], Array[aa.Float32, N, N])


def shaped(dims, *dtype):
    return Annotated[Array, *dtype, Dims(dims)]


def function_of(*annotations, returns=Any):
    """A function whose parameters, `a`, `b` and `c`, have these annotations."""
    function = [lambda a: None, lambda a, b: None, lambda a, b, c: None][len(annotations) - 1]
    function.__annotations__ = dict(zip("abc", annotations, strict=False)) | {"return": returns}
    return function


def examples(function, count=20, **options):
    found = []

    @settings(max_examples=count)
    @given(arguments(function, **options))
    def collect(drawn):
        found.append(drawn)

    collect()
    return found


class Pair(NamedTuple):
    x: shaped("n")
    width: int


class Batch(TypedDict):
    x: shaped("n 2")
    mask: NotRequired[shaped("n", aa.Bool)]


@dataclass
class Config:
    width: int
    depth: int = 7


@dataclass
class Linear(Generic[M, N]):
    w: Array[Floating, M, N]
    b: Annotated[Array, Dims("{heads}")]
    heads: int

    def __call__(self, x: Array[Floating, M], y: Annotated[Array, Dims("2*{self.heads}")]): ...


@dataclass
class Chain:
    x: shaped("n")
    rest: "Chain | None"


class Mode(enum.Enum):
    FAST, SLOW = 1, 2


SIGNATURES = {
    "type variables": (Array[F, M, N], Typed[ArrayT, F, N], Typed[ArrayT, aa.Integer, Literal[2]]),
    "ndarray": (NDArray[np.float32], np.ndarray[tuple[N, N], np.dtype[np.integer]]),
    "runs": (shaped("*a *b"), shaped("*a n"), shaped("... n _")),
    "broadcasts": (shaped("*#b #n"), shaped("*b n"), shaped("*#b")),
    "linear": (shaped("2*n+1"), shaped("n-9"), shaped("m-n m")),
    "non-linear": (shaped("a*b a//b a%b"), shaped("a b"), shaped("2**b min(a,b)")),
    "arguments": (shaped("{b} n-{b} *{c}"), int, tuple[int, ...]),
    "paths": (shaped("{b.shape[0]}+{len(c)} {len(b)}"), shaped("_ _"), list[shaped("3")]),
    "fields": (shaped("{b.width} {b.depth} {c.width}"), Config, Pair),
    "two shapes": (Annotated[Array, Dims("m n"), Dims("... 2*m")],),
    "unions": (shaped("n") | shaped("n n") | None, shaped("n") | float),
    "constraints": (Either, Either),
    "tuples": (tuple[shaped("n"), bool, *tuple[shaped("n m"), ...]], Pair),
    "collections": (Sequence[shaped("n _")], Mapping[str, list[shaped("n")]], Batch),
    "instances": (Linear[N, N], list[Linear], Array[Floating, N]),
    "recursion": (Chain,),
    "trees": (PyTree[shaped("*?s n"), T], PyTree[shaped("*?s"), T], PyTree[shaped("n"), "T T"]),
    "open trees": (PyTree[Any, T], PyTree[shaped("n"), "T ..."], jt.PyTree[shaped("2"), "... T"]),
    "rare dtypes": (shaped("n", aa.BFloat16), shaped("n", aa.Float16), shaped("", aa.Complex)),
}


@pytest.mark.parametrize("kind", SIGNATURES)
def test_checked_accepts_every_draw(kind):
    function = function_of(*SIGNATURES[kind])
    found = examples(function)
    for drawn in found:
        checked(function)(**drawn)
    assert len(found) == 20


def test_jaxtyping_accepts_every_draw_on_the_backend_of_the_class():
    annotations = (
        jt.Float[torch.Tensor, "*b m n"],
        jt.Integer[torch.Tensor, "*#b #n"],
        jt.Bool[np.ndarray, "m*n m-2"],
    )
    for drawn in examples(function_of(*annotations)):
        with jt.jaxtyped("context"):
            assert all(map(isinstance, drawn.values(), annotations))


@pytest.mark.parametrize("backend", ["numpy", "Torch", "JAX", "dask", "native"])
def test_the_arrays_are_of_the_backend(backend):
    function = function_of(Array[F, N], Array[F], Array[Any, N])
    for drawn in examples(function, 10, backend=backend):
        checked(function)(**drawn)
        assert {describe(x).backend for x in drawn.values()} == {backend.lower()}


def test_a_family_has_one_dtype_in_a_call_and_dtypes_may_be_chosen():
    function = function_of(shaped("n", Floating), shaped("n", Floating), shaped("n", aa.Integer))
    assert all(drawn["a"].dtype == drawn["b"].dtype for drawn in examples(function))
    for drawn in examples(function, 5, dtypes=["float16", np.uint8]):
        assert [x.dtype for x in drawn.values()] == ["float16", "float16", "uint8"]


def test_packed_dtypes_are_drawn_within_their_range():
    function = function_of(shaped("n", aa.Int2), shaped("n", aa.ComplexInt4))
    for drawn in examples(function, backend="native"):
        checked(function)(**drawn)


def test_a_union_takes_the_member_that_the_backend_can_make():
    function = function_of(jt.Float[np.ndarray | jax.Array, "n"], jt.PRNGKeyArray)
    for drawn in examples(function, 5, backend="jax"):
        assert all(isinstance(x, jax.Array) for x in drawn.values())


def test_the_draws_vary_in_all_that_is_open():
    found = examples(function_of(Array[F, M, N], shaped("*b") | None, shaped("#N")), 60)
    assert len({drawn["a"].shape for drawn in found}) > 8
    assert {drawn["a"].dtype.name for drawn in found} == {"float32", "float64"}
    assert {getattr(drawn["b"], "ndim", None) for drawn in found} == {None, 0, 1, 2, 3}
    assert any(len(drawn["c"]) < drawn["a"].shape[1] for drawn in found)


def test_other_parameters_keep_their_defaults_or_follow_their_annotations():
    def f(x: shaped("{k}"), on: bool, how: Literal["a", "b"], mode: Mode, p: float | None, k=9): ...

    found = examples(f, 40)
    assert {len(drawn["x"]) for drawn in found} == {9}
    assert {drawn["on"] for drawn in found} == {False, True}
    assert {drawn["how"] for drawn in found} == {"a", "b"}
    assert {drawn["mode"] for drawn in found} == set(Mode)
    assert {type(drawn["p"]) for drawn in found} == {float, type(None)}
    assert "k" not in found[0]


def test_the_keys_of_a_mapping_follow_its_annotation():
    (drawn,) = examples(function_of(dict[int, Array], dict[Mode, Array]), 1)
    assert (list(drawn["a"]), list(drawn["b"])) == ([0, 1], list(Mode))


def test_given_values_set_the_sizes_of_the_rest():
    function = function_of(shaped("h*w {c}+1", F), shaped("h w", F), int)
    found = examples(function, a=np.ones((91, 30)))
    assert {(x["b"].size, x["b"].dtype.name, x["c"]) for x in found} == {(91, "float64", 29)}


def test_a_given_tree_sets_the_structure_and_the_shapes():
    tree = PyTree[shaped("*?s"), T]
    for drawn in examples(function_of(tree, tree), 3, a={"w": (np.ones((7, 8)), None)}):
        assert jax.tree.map(np.shape, drawn["b"]) == {"w": ((7, 8), None)}


def test_strategies_and_sizes_may_be_given():
    function = function_of(shaped("*b n m-{b}", aa.Int8), int)
    options = {"sizes": {"b": (2,), "n": st.just(0), "m": 10}, "b": st.integers(8, 11)}
    assert {x["a"].shape for x in examples(function, **options)} == {(2, 0, n) for n in (0, 1, 2)}
    for drawn in examples(function, 5, min_size=3, max_size=3, elements={"a": st.just(7)}):
        assert drawn["a"].shape[-2] == 3
        assert (drawn["a"] == 7).all()


def test_large_arrays_and_elements_that_need_rounding():
    function = function_of(shaped("3 64 64", aa.Complex64), shaped("n", aa.Float32))
    for drawn in examples(function, 5, elements={"b": st.floats(0.1, 0.2)}):
        assert ((drawn["b"] > 0.09) & (drawn["b"] < 0.21)).all()


@pytest.mark.parametrize("bind", [lambda x: x, lambda x: x.__call__, functools.partial])
def test_self_sets_sizes_and_the_backend(bind):
    for drawn in examples(bind(Linear(torch.ones(11, 2), torch.ones(6), 6)), 6):
        assert {name: x.shape for name, x in drawn.items()} == {"x": (11,), "y": (12,)}
        assert drawn["x"].dtype == torch.float32


def test_positions_and_collected_arguments():
    @checked
    def f(x: shaped("n"), /, scale=2, *rest: shaped("n"), on: bool, **more: shaped("n n")):
        return scale, len(rest), len(more)

    for drawn in examples(f, 10):
        scale, *counts = f(*drawn.args, **drawn.kwargs)
        assert scale == 2
        assert min(counts) > 0


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (function_of(int), {}, "has no array annotation"),
        (function_of("Absent"), {}, "import `Absent` outside TYPE_CHECKING"),
        (function_of(Array, Callable), {}, r"cannot draw `b`.*Callable.*`b=\.\.\.`"),
        (function_of(tuple[Array, str]), {}, r"cannot draw `a\[1\]`.*`a=\.\.\.`"),
        (function_of(Array, "Absent"), {}, "cannot draw `b`.*`Absent`"),
        (function_of(Typed[torch.nn.Parameter, F]), {}, "no backend makes a .*Parameter"),
        (function_of(Array[aa.Float64]), {"backend": "jax"}, "'jax' backend has no Float64"),
        (function_of(NDArray[np.int8]), {"backend": "jax"}, "no annotation .* admits"),
        (function_of(Array), {"z": 1}, "no parameter named 'z'"),
        (function_of(shaped("n")), {"sizes": {"m": 1}}, "no axis named 'm'"),
        (function_of(shaped("*n")), {"sizes": {"n": 1}}, "must be a shape"),
        (function_of(shaped("n")), {"sizes": {"n": 2}, "a": np.ones(3)}, "sizes= set n = 2"),
    ],
)
def test_what_cannot_be_drawn_is_refused_at_once(function, options, message):
    with pytest.raises(TypeError, match=message):
        arguments(function, **options)


def test_sizes_that_nothing_fits_are_an_error():
    with pytest.raises(ValueError, match=r"no sizes for \[n-5\] in `a` with n = 2"):
        examples(function_of(shaped("n-5")), sizes={"n": 2})


def test_only_arguments_needs_hypothesis_and_neither_needs_pytest():
    printed = run_python("""
        import sys
        sys.modules["hypothesis"] = sys.modules["pytest"] = None
        from anyarray import Array
        from anyarray.testing import arguments, exercise
        def f(x: Array): ...
        exercise(f)
        try:
            arguments(f)
        except ImportError as error:
            print(error)
    """)
    assert "pip install hypothesis" in printed
