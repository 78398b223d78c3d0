"""`PyTree`, in our spelling and in jaxtyping's, against jaxtyping's own verdicts."""

import dataclasses
import random
from collections import OrderedDict, namedtuple
from typing import Annotated, Literal, TypeVar
from unittest import mock

import equinox as eqx
import jax
import jaxtyping
import numpy as np
import pytest
import torch
from jaxtyping import Float

from anyarray import (
    AnnotationError,
    Array,
    CheckError,
    Dims,
    DTypeError,
    Floating,
    PyTree,
    ShapeError,
    check,
)
from anyarray._checks.calling.checker import Checker
from tests.checks.build import function_of, ones, shaped, verdict

N, T = TypeVar("N"), TypeVar("T")
Point = namedtuple("Point", "x y")


class Layer(eqx.Module):
    first: object
    second: object


@dataclasses.dataclass
class Cache:
    keys: object
    values: object


torch.export.register_dataclass(Cache, serialized_type_name="tests.Cache")
NODES = [
    lambda a, b: (a, b),
    lambda a, b: [a, None, b],
    lambda a, b: {"p": a, "q": b},
    lambda a, b: {"q": b, "p": a},
    lambda a, b: OrderedDict(q=a, p=b),
    Point,
    Layer,
]


def random_tree(forms, sizes, depth):
    if depth == 0 or forms.random() < 0.3:
        return ones(sizes.choice([2] * 7 + [3]))
    return forms.choice(NODES)(*(random_tree(forms, sizes, depth - 1) for _ in range(2)))


@pytest.mark.parametrize("dims", ["n", "?n", "*?n", "#?n", "..."])
@pytest.mark.parametrize("last", ["T", "S", "S T", "T S", "T ...", "... T", "... S T"])
def test_verdicts_are_jaxtypings(dims, last):
    """For an argument and for a result, with the fast path warm and cold."""
    trees = [jaxtyping.PyTree[Float[np.ndarray, dims], name] for name in ("T", "S", last)]
    takes, gives = function_of(*trees), function_of(*trees[:2], returns=trees[2])
    rng, outcomes = random.Random(0), set()
    for _ in range(60):
        seeds = [rng.randrange(4) for _ in range(2)]
        t, s = (random_tree(random.Random(seed), rng, 1) for seed in seeds)
        again = [random_tree(random.Random(seed), rng, 1) for seed in seeds]
        nested = [jax.tree.map(lambda _, b=b: b, a) for a, b in (again, again[::-1])]
        third = rng.choice([*again, *nested, random_tree(rng, rng, 2)])
        with jaxtyping.jaxtyped("context"):
            fits = all(map(isinstance, (t, s, third), trees))
        outcomes.add(fits)
        assert (verdict(takes, t, s, third) is None) == fits
        assert (verdict(gives, t, s, result=third) is None) == fits
    assert outcomes == {True, False}


@pytest.mark.parametrize("structure", [T, "T", " T ", Literal["T"]], ids=repr)
def test_our_spelling(structure):
    """It shares its structures with jaxtyping's."""
    ours = PyTree[Annotated[Array, Dims("?n")], structure]
    function = function_of(ours, jaxtyping.PyTree[Float[np.ndarray, "?n"], "T"])
    assert verdict(function, [ones(2), torch.ones(3)], [ones(2), ones(3)]) is None
    assert verdict(function, [ones(2), ones(3)], [ones(3), ones(2)]) is ShapeError
    with pytest.raises(
        ShapeError, match=r"`b` \(T\) has the structure dict\(w=\*\), but `a` set T = list\(\*\)"
    ):
        function([ones(2)], {"w": ones(2)})


def test_a_message_gives_the_path_to_the_leaf():
    """Through the nodes of JAX and of PyTorch."""
    function = function_of(PyTree[Array[Floating, N]])
    with pytest.raises(
        ShapeError, match=r"`a\['m'\].second.values` axis 0 \(N\) is 3, but `a\['m'\].first`"
    ):
        function({"m": Layer(ones(2), Cache(ones(2), ones(3)))})
    assert verdict(function, [ones(2).astype(int)]) is DTypeError
    assert verdict(function, [ones(2), "text"]) is CheckError
    assert verdict(function, None) is verdict(function, []) is None


def test_a_container_that_is_the_leaf_is_not_taken_apart():
    """Whether or not it holds arrays."""
    pairs = function_of(PyTree[tuple[shaped("n"), shaped("m")]])
    assert verdict(pairs, ((ones(2), ones(3)), (ones(2), ones(3)))) is None
    assert verdict(pairs, ((ones(2), ones(3)), (ones(2), ones(4)))) is ShapeError
    shapes = function_of(PyTree[tuple[int, ...], T], PyTree[Array, T])
    assert verdict(shapes, [(2, 3), (4,)], [ones(2, 3), ones(4)]) is None
    assert verdict(shapes, [(2, 3)], [(ones(2), ones(3))]) is ShapeError


def test_a_composite_structure_may_come_before_its_names():
    function = function_of(PyTree[Array, "T ..."], PyTree[Array, T])
    assert verdict(function, [[ones(1)], ones(1)], [ones(1), ones(1)]) is None
    assert verdict(function, [ones(1)], [ones(1), ones(1)]) is ShapeError


def test_a_class_may_become_a_node_after_it_was_seen():
    cls = dataclasses.make_dataclass("Late", ["x"])
    function = function_of(PyTree[Array])
    assert verdict(function, cls(ones(1))) is CheckError
    jax.tree_util.register_dataclass(cls)
    assert verdict(function, cls(ones(1))) is None


@pytest.mark.parametrize(
    ("annotation", "wording"),
    [
        (shaped("?n"), "exactly one PyTree with a named structure"),
        (PyTree[shaped("?n")], "it lies in 0"),
        (PyTree[PyTree[shaped("?n"), "S"], T], "it lies in 2"),
        (PyTree[Array, "S T"], "nothing sets `[ST]`"),
        (PyTree[Array, "... T ..."], "is written 'T', 'S T'"),
        (PyTree[Array, T, T], "a leaf and a structure"),
    ],
)
def test_what_no_call_could_check_is_refused(annotation, wording):
    with pytest.raises(AnnotationError, match=wording):
        function_of(annotation)


def test_a_warm_call_needs_no_solver():
    tree = PyTree[shaped("?n"), T]
    function, x = function_of(tree, returns=tree), [ones(2), Layer(ones(3), ones(4))]
    function(x, result=x)
    with mock.patch.multiple(Checker, enter=None, reconsider=None):
        assert function(x, result=x) is x


def test_under_torch_compile():
    tree = PyTree[shaped("n"), T]
    function = function_of(tree, tree)

    def step(x, y):
        check([x, {"x": x}], tree)
        return function({"c": Cache(x, x)}, {"c": Cache(x, y)}, result=x + 1)

    fast = torch.compile(step, fullgraph=True, dynamic=True, backend="eager")
    assert fast(torch.ones(2), torch.ones(2)).tolist() == [2, 2]
    with pytest.raises(ShapeError):
        fast(torch.ones(2), torch.ones(3))
