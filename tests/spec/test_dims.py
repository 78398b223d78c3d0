import itertools
import pickle
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar

import dask.array as da
import numpy as np
import pytest
import torch

import anyarray
from anyarray import (
    AnnotationError,
    Array,
    CheckError,
    Dims,
    DTypeError,
    Float32,
    Float64,
    Floating,
    ShapeError,
    check,
    checked,
)
from tests.checks.build import function_of, ones, shaped, verdict

B, D = TypeVar("B"), TypeVar("D")


@pytest.mark.parametrize(
    ("dims", "good", "bad"),
    [
        (["k+1", "k"], [(5,), (4,)], [(5,), (5,)]),
        (["*lead", "*lead *rest"], [(2,), (2, 3, 4)], [(3,), (2, 3, 4)]),
        (["*lead", "*lead *rest", "*rest"], [(2,), (2, 3), (3,)], [(2,), (2, 3), (3, 1)]),
        (["*a", "... *a"], [(3,), (2, 3)], [(2, 3, 3), (2, 3)]),
        (["*a *a"], [(2, 3, 2, 3)], [(2, 3, 2)]),
        (["a*b", "a", "b"], [(6,), (2,), (3,)], [(7,), (2,), (3,)]),
        (["a+b", "a-b", "a"], [(7,), (3,), (5,)], [(7,), (2,), (5,)]),
        (["k*n", "k", "n"], [(0,), (0,), (3,)], [(1,), (0,), (3,)]),
        (["n//2 n%2", "n"], [(2, 1), (5,)], [(2, 0), (5,)]),
        (["2**n n**2", "n"], [(8, 9), (3,)], [(8, 8), (3,)]),
        (["min(a,b) max(a,b,4)", "a b"], [(2, 4), (2, 3)], [(2, 3), (2, 3)]),
        (["(n-1)*2+-1", "n"], [(3,), (3,)], [(4,), (3,)]),
        (["n+3"], [(3,)], [(2,)]),
        (["6//n", "n"], [(3,), (2,)], [(3,), (0,)]),
        (["#n", "n", "#n"], [(1,), (3,), (3,)], [(2,), (3,), (1,)]),
        (["#3 #n+1", "n"], [(1, 1), (4,)], [(2, 5), (4,)]),
        (["*#b", "#*b", "*b"], [(3,), (2, 1), (2, 3)], [(3,), (1, 2, 1), (2, 3)]),
        (["*#b", "*#b"], [(1, 3), (4, 2, 1)], [(1, 3), (2,)]),
        (["rows=4 cols=n", "rows n"], [(4, 2), (9, 2)], [(4, 2), (4, 3)]),
        (["_ _n ... 2", "_n *_"], [(1, 2, 2), (7,)], [(1, 2), (7,)]),
        ([""], [()], [(1,)]),
        (["B", Array[Any, B]], [(2,), (2,)], [(2,), (3,)]),
    ],
    ids=str,
)
def test_grammar_in_every_order(dims, good, bad):
    """The verdict is the same whichever array comes first, and whichever is the result."""
    for order in itertools.permutations(range(len(dims))):
        annotations = [dims[n] for n in order]
        takes = function_of(*annotations)
        gives = function_of(*annotations[:-1], Any, returns=annotations[-1])
        for shapes, expected in ((good, None), (bad, ShapeError)):
            arrays = [ones(*shapes[n]) for n in order]
            assert verdict(takes, *arrays) is expected
            assert verdict(gives, *arrays, result=arrays[-1]) is expected


def test_an_argument_that_no_size_explains_stops_the_call():
    """The body does not run."""
    calls = []

    @checked
    def halve(x: shaped("2*n")) -> shaped("n"):
        calls.append(x)
        return x[:3]

    halve(ones(6))
    with pytest.raises(ShapeError, match=r"`x` axis 0 \(2\*n\) is 7, which no size of n gives"):
        halve(ones(7))
    assert len(calls) == 1
    with pytest.raises(ShapeError, match=r"is 3, but `x` axis 0 \(2\*n\) set n = 4"):
        halve(ones(8))


def test_the_message_of_a_formula_names_its_sources():
    """Each name comes with the axis that set it."""
    with pytest.raises(ShapeError) as caught:
        function_of("a", "b a*b")(ones(2), ones(3, 7))
    assert str(caught.value).splitlines()[0] == (
        "two(): `b` axis 1 (a*b) is 7, but must be 6, "
        "as `a` axis 0 set a = 2 and `b` axis 0 set b = 3"
    )


def test_arguments_as_sizes():
    """They may be shapes, attributes, items and lengths, and take part in arithmetic."""
    fill = function_of(tuple, returns="*{a}")
    assert verdict(fill, (2, 3), result=ones(2, 3)) is None
    assert verdict(fill, torch.Size([2]), result=ones(2)) is None
    assert verdict(fill, np.int64(2), result=ones(2)) is None
    assert verdict(fill, (2, 3), result=ones(3, 2)) is ShapeError
    assert verdict(fill, (2, 3), result=ones(2)) is ShapeError
    assert verdict(fill, (2.0,), result=ones(2)) is CheckError

    layer = SimpleNamespace(width=3, kernel=(5, 7), bias=True, depth=None)
    apply = function_of(Any, "{a.width}+{a.bias} 2*{a.kernel[-1]-1} {len(a.kernel)} {a.depth}")
    assert verdict(apply, layer, ones(4, 12, 2, 9)) is None
    with pytest.raises(ShapeError, match=r"is 3, but must be 2, as \{len\(a.kernel\)\} is 2"):
        apply(layer, ones(4, 12, 3, 9))
    with pytest.raises(AnnotationError, match=r"cannot read \{a.width\}"):
        apply(object(), ones(4, 12, 2, 9))


def test_a_result_is_held_to_the_arguments_as_they_arrived():
    """The function may reshape or empty them."""

    @checked
    def grow(x: shaped("n"), rest: list[shaped("m")], size) -> shaped("n m"):
        x.resize_(5)
        rest.clear()
        return torch.ones(size)

    for _ in range(3):
        grow(torch.ones(2), [torch.ones(3)], (2, 3))
        for size in ((5, 3), (2, 4)):
            with pytest.raises(ShapeError, match="the result"):
                grow(torch.ones(2), [torch.ones(3)], size)


@pytest.mark.parametrize(
    ("dims", "wording"),
    [
        ("print(1)", "only functions are min and max"),
        ("__import__('os')", "takes any size"),
        ("{x.__class__}", "only .attribute"),
        ("{x()}", "only functions"),
        ("a,b", "spaces, not commas"),
        ("n + 1", "a name or an integer"),
        ("n/2", "an operator"),
        ("1.5", "an operator"),
        ("2n", "a name or an integer"),
        ("min(a, b)", "a space or the end"),
        ("n#", "an operator"),
        ("-1", "negative"),
        ("*3", "a run of axes is"),
        ("**n", "once"),
        ("#_", "neither"),
        ("?4", "goes before a name"),
        ("n//0", "zero"),
        ("n " * 501, "1000 characters"),
        ("(" * 33 + "n" + ")" * 33, "32 levels"),
        ("-" * 999 + "n", "32 levels"),
        ("n" + "+n" * 33, "32 levels"),
        ("9**9**9**9", "exponent"),
        ("n**999999", "exponent"),
        ("(9**40)**40", "exceeds"),
        (3, "takes a string"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_dims(dims, wording, capsys):
    """They are refused as they are written, and nothing in them runs."""
    with pytest.raises(AnnotationError, match=wording):
        Dims(dims)
    assert capsys.readouterr().out == ""


def test_a_power_of_sizes_cannot_explode():
    """Not even where only the call shows it."""
    with pytest.raises(ShapeError, match="exceeds"):
        check(np.broadcast_to(0, (10**9, 1)), "n n**n**n")


@pytest.mark.parametrize(
    ("annotation", "wording"),
    [
        ("*lead *rest", "can be split"),
        ("... n ...", "can be split"),
        ("a*b", "nothing sets `a`"),
        ("n//2", "nothing sets `n`"),
        ("{size}", "names no argument"),
        (Dims("n"), "belongs in Annotated"),
        (Array[Float32, Dims("n")], "belongs in Annotated"),
        (Annotated[list, Dims("n")], "an array class"),
        (Annotated[Array, np.float32, Dims("n")], "a marker such as Float32"),
        (Annotated[Array, torch.float32, Dims("n")], "a marker such as Float32"),
    ],
    ids=str,
)
def test_annotations_that_would_check_nothing(annotation, wording):
    """They are refused when the function is defined."""
    with pytest.raises(AnnotationError, match=wording):
        function_of(annotation)


def test_a_split_that_this_call_leaves_open():
    """It is an error rather than a pass."""
    function = function_of(shaped("*lead") | None, "*lead *rest")
    function(ones(2), ones(2, 3))
    with pytest.raises(AnnotationError, match="can be split"):
        function(None, ones(2, 3))


def test_unions_cannot_multiply_without_end():
    """Each item would double the ways in which the list can fit."""
    function = function_of(list[shaped("a*b") | shaped("a+b")], "a b")
    with pytest.raises(AnnotationError, match="more than 1024 ways"):
        function([ones(n) for n in range(40)], ones(1, 1))


def test_what_may_stand_beside_dims():
    """A class or none, and a marker, a union, a DType or a TypeVar."""
    n = Dims("n")
    for dtype in (Floating, Float32 | Float64, anyarray.dtype("float32")):
        function = function_of(Annotated[np.ndarray | None, "a note", dtype, n])
        assert verdict(function, ones(2)) is verdict(function, None) is None
        assert verdict(function, ones(2, dtype="int8")) is DTypeError
        assert verdict(function, torch.ones(2)) is CheckError
    same = function_of(Annotated[Array, D, n], Array[D, B])
    assert verdict(same, ones(2), torch.ones(3)) is None
    assert verdict(same, ones(2), np.ones(3)) is DTypeError
    assert pickle.loads(pickle.dumps(n)) == n


def test_a_filtered_dask_array_is_not_computed():
    """Its unknown size passes, before and after known ones."""

    def explode(block):
        raise AssertionError

    known = da.ones(6).map_blocks(explode, meta=np.ones(0))
    filtered = known[known > 0]
    function = function_of("n", returns="n")
    for a, result in itertools.product((known, filtered), repeat=2):
        assert verdict(function, a, result=result) is None
    assert verdict(function, known, result=known[1:]) is ShapeError
    assert verdict(function_of("{b}", int), ones(2), known.astype(int).sum()) is None


def test_check_takes_a_dims_string():
    """Keywords are sizes, or the arguments in braces."""
    assert check(ones(2, 3, 5), "*b n+1") == {"b": (2, 3), "n": 4}
    assert check(ones(6), Dims("h*d"), h=2) == {"h": 2, "d": 3}
    assert check(ones(2, 3, 4), "*{lead} n", lead=(2, 3)) == {"n": 4}
    with pytest.raises(ShapeError, match="the keyword n= set n = 2"):
        check(ones(5), "2*n", n=2)
    with pytest.raises(AnnotationError, match="nothing sets"):
        check(ones(6), "h*d")
