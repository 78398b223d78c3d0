"""`exercise` finds the bugs that square data hides, and passes correct functions."""

# ruff: noqa: F722, F821

import itertools
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Annotated

import equinox as eqx
import jax
import jaxtyping as jt
import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from numpy.typing import NDArray

from anyarray import (
    Array,
    Dims,
    Floating,
    Integer,
    ShapeError,
    checked,
    namespace,
    unchecked,
)
from anyarray.testing import exercise

BACKENDS = ["numpy", "torch", "jax", "dask", "native"]


def floats(dims):
    return Annotated[Array, Floating, Dims(dims)]


def integers(dims):
    return Annotated[Array, Integer, Dims(dims)]


def failure_of(function, **options):
    with pytest.raises(AssertionError) as caught:
        exercise(function, **options)
    return caught.value


def wrong_axis(x: floats("m n")) -> floats("m"):
    return namespace(x).sum(x, axis=0)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("decorate", [checked, lambda f: f], ids=["checked", "plain"])
def test_a_wrong_axis_is_reported_with_the_smallest_shape(backend, decorate):
    error = failure_of(decorate(wrong_axis), backends=backend.upper())
    assert str(error).startswith(f"wrong_axis() fails on {backend} with\n  x: float32[1, 2]\n")
    assert isinstance(error.__cause__, ShapeError)


def test_checks_that_are_switched_off_hide_nothing(monkeypatch):
    monkeypatch.setenv("ANYARRAY_CHECKS", "0")
    with unchecked():
        failure_of(wrong_axis)


def squeezed(x: floats("b n"), w: floats("n 1")) -> floats("b"):
    return (x @ w).squeeze()


def squeezed_unless_single(x: floats("b n")) -> floats("b n"):
    return x if x.size == 1 else x.squeeze()


def transposed_beside_a_constant(x: floats("n 2")) -> floats("n 2"):
    return x.T


def transposed_beside_a_formula(a: floats("n"), b: floats("n+1 m")) -> floats("n+1 m"):
    return b.T


def transposed_batch(x: floats("*b m n")) -> floats("*b n m"):
    return x.T


def forgets_none(x: floats("n"), bias: floats("n") | None) -> floats("n"):
    return x + bias


def forgets_broadcasting(x: floats("n"), y: floats("#n")) -> floats("n"):
    return y


def fails_in_a_loop(x: floats("m n"), steps: int) -> floats("m n"):
    for _ in range(steps):
        x = x.T
    return x


def returns_no_array(x: floats("n")) -> floats("n"):
    return itertools.repeat(0)


def yields_columns(x: floats("m n")) -> Iterator[floats("n")]:
    yield from x.T


async def awaits_a_transpose(x: floats("m n")) -> floats("m n"):
    return x.T


async def streams_columns(x: floats("m n")) -> AsyncIterator[floats("n")]:
    while True:
        yield x[:, 0]


@pytest.mark.parametrize(
    "function",
    [
        *(squeezed, squeezed_unless_single, transposed_beside_a_constant, transposed_batch),
        *(transposed_beside_a_formula, forgets_none, forgets_broadcasting, fails_in_a_loop),
        *(returns_no_array, yields_columns, awaits_a_transpose, streams_columns),
    ],
)
def test_a_bug_is_found_and_reported_alike_each_time(function):
    assert str(failure_of(function)) == str(failure_of(function))


def test_every_axis_gets_its_own_prime_and_then_1():
    shapes = []

    def f(x: floats("a b 3"), y: floats("b _ c")):
        shapes.append(x.shape + y.shape)

    exercise(f)
    assert shapes[:2] == [(2, 5, 3, 5, 7, 11), (1, 1, 3, 1, 1, 1)]


def test_backends_must_agree_on_values_and_shapes():
    def deviation(x: floats("n")):
        return x.std()

    def longest(x: floats("m n")):
        return x.max(0)

    def repeated(x: floats("m")):
        return x.repeat(2) if isinstance(x, np.ndarray) else x

    def scaled(x: floats("n")) -> list[floats("n")]:
        x *= 2 if isinstance(x, np.ndarray) else 2.1
        return [x]

    for function, message in [
        (deviation, r"`result` is 0.* on numpy, but .* on torch"),
        (longest, "`result` is there on numpy, but missing on torch"),
        (repeated, r"the shape \(2,\) on numpy, but \(1,\) on torch"),
        (scaled, r"`result\[0\]\[0\]` is "),
    ]:
        with pytest.raises(AssertionError, match=message):
            exercise(function, backends=["numpy", "torch"])


@pytest.mark.parametrize(("dtype", "passes"), [("float16", True), ("float64", False)])
def test_the_tolerance_suits_the_dtype(dtype, passes):
    def f(x: floats("n")):
        return x * (1 if isinstance(x, np.ndarray) else 1.002)

    (exercise if passes else failure_of)(f, backends=["numpy", "torch"], dtypes=dtype)


def test_a_lazy_result_is_computed():
    def f(x: floats("n")) -> floats("n"):
        return x.map_blocks(lambda block: block[99], meta=x._meta)

    assert isinstance(failure_of(f, backends="dask").__cause__, IndexError)


def logarithms(x: floats("n")) -> tuple[floats("n"), floats("n")]:
    xp = namespace(x)
    return xp.log(x) + xp.sqrt(x), xp.sqrt(-x)


def lookup(table: floats("v"), ids: integers("n")) -> floats("n"):
    return namespace(table).take(table, ids, axis=0)


def quotient(a: integers("n"), b: integers("n")) -> integers("n"):
    return a // b


def item(x: floats("n"), i: int) -> floats(""):
    return x[i]


def in_place(x: floats("n")) -> floats("n"):
    x += 1
    return x


def difference(x: floats("n")) -> floats("n-2"):
    return x[2:] - x[:-2]


def first(x: floats("n"), k: int) -> floats("{k}"):
    return x[:k]


@pytest.mark.parametrize("function", [logarithms, lookup, quotient, item, in_place, difference])
def test_a_correct_function_passes_on_every_backend(function):
    exercise(function, backends=BACKENDS)


def test_a_size_of_1_does_not_exceed_an_argument_that_counts_items():
    exercise(first)


def test_a_random_key_is_one_that_jax_takes():
    def noise(key: jt.PRNGKeyArray) -> floats(""):
        return jax.random.uniform(key)

    exercise(noise)


@dataclass
class Model:
    w: floats("m n")


def test_what_the_annotations_leave_untied_is_tied():
    def add(a: NDArray[np.float64], b: NDArray[np.float64]):
        return a + b

    def apply(model: Model, x: floats("n")) -> floats("m"):
        return model.w @ x

    exercise(add)
    exercise(apply)


def test_a_given_array_is_copied_to_each_backend():
    def solve(a: dict[str, list[floats("n n")]], b: floats("n")) -> floats("n"):
        a["w"][0] *= 2
        return namespace(b).linalg.solve(a["w"][0], b)

    exercise(solve, backends=["numpy", "torch", "jax"], a={"w": [w := np.eye(4)]})
    assert (w == np.eye(4)).all()


def test_the_modules_of_torch_and_equinox():
    class Head(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.width, self.linear = 6, torch.nn.Linear(6, 1)

        def forward(self, x: jt.Float[torch.Tensor, "b {self.width}"]) -> floats("b"):
            return self.linear(x).squeeze()

    class Dense(eqx.Module):
        w: jt.Float[jax.Array, "m n"]

        def __call__(self, x: jt.Float[jax.Array, "n"]) -> floats("m"):
            return self.w @ x

    assert "x: float32[1, 6]" in str(failure_of(Head()))
    exercise(dense := Dense(jax.numpy.ones((4, 6))))
    exercise(dense.__call__)
    failure_of(jax.jit(wrong_axis), backends="jax")


def of_tensors(x: jt.Float[torch.Tensor, "n"]): ...
def of_unknown_result(x: Array) -> "Absent": ...


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: x, {}, "has no array annotation"),
        (wrong_axis, {"backends": "pytorch"}, "no backend is named 'pytorch'"),
        (wrong_axis, {"backends": []}, "backends is empty"),
        (wrong_axis, {"backends": np}, "expected the name of a backend"),
        (wrong_axis, {"backend": "torch"}, "no parameter named 'backend'"),
        (wrong_axis, {"x": st.none()}, "a strategy is for arguments"),
        (of_tensors, {"backends": ["torch", "numpy"]}, "admits arrays of the 'numpy' backend"),
        (of_unknown_result, {}, "the result cannot be checked"),
        (difference, {"sizes": {"n": 1}}, "no sizes for n-2 in the result with n = 1"),
    ],
)
def test_nothing_passes_for_want_of_a_check(function, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        exercise(function, **options)
