"""Checks in the body of a checked function see the names of its call."""

import asyncio

import jax
import numpy as np
import pytest
import torch
from jaxtyping import Float, PyTree

from anyarray import ShapeError, check, checked, unchecked
from tests.checks.build import ones, shaped, verdict

Vector = Float[np.ndarray, "n"]


def helper(y):
    return isinstance(y, Vector) and check(y, "n")


@checked
def body(x: Vector, y, how):
    match how:
        case "isinstance":
            return isinstance(y, Vector)
        case "expression":
            return all([isinstance(one, Vector) for one in [y]])  # noqa: C419
        case "tree":
            return isinstance([y], PyTree[Vector])
        case "formula":
            return isinstance(y, Float[np.ndarray, "n+{len(how)}-7"])
        case "helper":
            return helper(y)


@pytest.mark.parametrize("how", ["isinstance", "expression", "tree", "formula"])
def test_isinstance(how):
    assert [body(ones(2), ones(n), how) for n in (2, 3, 2, 3)] == [True, False, True, False]


def test_a_function_that_the_body_calls_sees_nothing():
    assert body(ones(2), ones(3), "helper") == {"n": 3}


def test_the_first_check_may_come_on_a_warm_call():
    @checked
    def late(v0: list[Vector], y=None):
        v0[0] = ones(3)
        return y is None or check(y, "n")

    for _ in range(3):
        late([ones(2)])
    assert late([ones(2)], ones(2)) == {"n": 2}
    with pytest.raises(ShapeError):
        late([ones(2)], ones(3))


def test_isinstance_binds_names_for_the_rest_of_the_call():
    """As under jaxtyping. A failed one binds none."""

    @checked
    def bind(x: Vector, y, z, result) -> Float[np.ndarray, "m"]:
        assert not isinstance(ones(9, 9), Float[np.ndarray, "m n"])
        assert isinstance(y, Float[np.ndarray, "m"])
        return result if isinstance(z, Float[np.ndarray, "m"]) else y

    assert verdict(bind, ones(2), ones(3), ones(3), ones(3)) is None
    assert verdict(bind, ones(2), ones(3), ones(3), ones(4)) is ShapeError
    assert verdict(bind, ones(2), ones(3), ones(5), ones(4)) is None


def test_check_sees_sizes_and_arguments_and_binds_nothing():
    @checked
    def sizes(x: shaped("n m"), y, width=4):
        check(ones(1), "k"), check(ones(2), "k"), check(ones(9), "n", n=9)
        return check(y, "n*m {width} k")

    assert sizes(ones(2, 3), ones(6, 4, 5)) == {"n": 2, "m": 3, "k": 5}
    with pytest.raises(ShapeError, match="as `x` axis 0 set n = 2"):
        sizes(ones(2, 3), ones(7, 4, 5))


def plain(x: shaped("n"), y):
    return check(y, "n")["n"] * x


def generator(x: shaped("n"), y):
    yield check(y, "n")


async def coroutine(x: shaped("n"), y):
    await asyncio.sleep(0)
    check(y, "n")


def quoted(x: "Later", y):
    check(y, "n")


CALLS = {
    "below jit": jax.jit(checked(plain)),
    "above jit": checked(jax.jit(plain)),
    "generator": lambda x, y, f=checked(generator): list(f(x, y)),  # noqa: B008
    "coroutine": lambda x, y, f=checked(coroutine): asyncio.run(f(x, y)),  # noqa: B008
    "quoted": checked(quoted),
}
Later = shaped("n")


@pytest.mark.parametrize("kind", CALLS)
def test_bodies_of_each_kind(kind):
    assert [verdict(CALLS[kind], ones(2), ones(n)) for n in (2, 3)] == [None, ShapeError]


def test_each_level_of_a_recursion_has_its_own_names():
    @checked
    def shrink(x: Vector):
        return len(x) == 0 or (
            shrink(x[1:]) and isinstance(x, Vector) and not isinstance(x[1:], Vector)
        )

    assert shrink(ones(3))


def test_a_silenced_call_binds_nothing():
    with unchecked():
        assert body(ones(2), ones(3), "isinstance")


def test_under_torch_compile():
    graphs = []
    fast = torch.compile(
        checked(plain),
        fullgraph=True,
        dynamic=True,
        backend=lambda graph, _: graphs.append(graph) or graph,
    )
    assert [fast(torch.ones(n), torch.ones(n))[0] for n in (2, 3)] == [2, 3]
    assert len(graphs) == 1
    with pytest.raises(ShapeError):
        fast(torch.ones(2), torch.ones(3))
