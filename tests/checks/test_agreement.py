"""The generated wrapper against the solver, and both against jaxtyping."""

import itertools
import random
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict, TypeVar
from unittest import mock

import dask.array as da
import jax
import jaxtyping
import numpy as np
import pytest
import torch

from anyarray import (
    AnnotationError,
    Array,
    ArrayT,
    CheckError,
    Dims,
    DTypeError,
    Float32,
    Floating,
    Integer,
    ShapeError,
    checked,
    native,
)
from anyarray._checks.calling.checker import Checker
from anyarray._checks.wrapping import wrapper
from tests.checks.build import function_of, ones, shaped, verdict

D = TypeVar("D")
SHARED = ["n", "m", "n", "m", "2", "_", "#n", "#m", "#2", "rows=1"]
RUNS = ["*b", "*b", "*#b", "..."]
FORMULAS = ["n+1", "2*n", "n*m", "n-m", "#n+1", "m//2", "min(n,m)", "n**2", "{result.ndim}"]


def random_dims(rng, words):
    entries = rng.choices(words, k=rng.randint(0, 2))
    if rng.random() < 0.4:
        entries.insert(rng.randint(0, len(entries)), rng.choice(RUNS))
    return " ".join(entries)


def random_shape(rng, dims):
    """Likely to fit, given n = 2, m = 1 and b = (2,)."""
    right = {"n": 2, "#n": 2, "2": 2, "n+1": 3, "2*n": 4, "n*m": 2, "m//2": 0, "n**2": 4, "*b": 2}
    shape = [
        right.get(word, 1) if rng.random() < 0.9 else rng.randint(0, 3) for word in dims.split()
    ]
    return shape if rng.random() < 0.9 else rng.choice([shape[1:], [*shape, 2]])


def random_array(rng, shape):
    values = ones(*shape, dtype=rng.choice(["float32"] * 8 + ["float64", "int8"]))
    kind = rng.random()
    if kind < 0.05 and shape:
        lazy = da.from_array(values, chunks=-1)
        return lazy.map_blocks(np.copy, chunks=((np.nan,), *lazy.chunks[1:]), meta=lazy._meta)
    if kind < 0.2:
        return torch.from_numpy(values).to(rng.choice(["cpu", "meta"]))
    return native.asarray(values) if kind < 0.25 else values


def random_annotation(rng, depth=0):
    """An annotation, and a function that makes values which are likely to fit it."""
    if depth == 2 or rng.random() < 0.6:
        dims = random_dims(rng, SHARED * 2 + FORMULAS)
        cls = rng.choice([Array, Array, ArrayT, np.ndarray])
        dtype = rng.choice(["a note", Floating, Float32 | Integer, D])
        return Annotated[cls, dtype, Dims(dims)], lambda: random_array(rng, random_shape(rng, dims))
    (a, make_a), (b, make_b) = (random_annotation(rng, depth + 1) for _ in range(2))

    def some():
        return [make_a() for _ in range(rng.randint(0, 2))]

    record = TypedDict("Record", {"x": a, "y": b}, total=rng.random() < 0.5)  # noqa: UP013
    return rng.choice(
        [
            (a | None, lambda: rng.choice([None, make_a()])),
            (a | float | Literal["auto"], lambda: rng.choice([1, "auto", make_a()])),
            (a | np.ndarray, make_a),
            (a | b, lambda: rng.choice([make_a, make_b])()),
            (list[a], some),
            (Sequence[a], lambda: rng.choice([list, tuple, iter])(some())),
            (Mapping[int, a], lambda: dict(enumerate(some()))),
            (tuple[a, int, b], lambda: (make_a(), 1, make_b())[: rng.randint(2, 9)]),
            (tuple[b, *tuple[a, ...]], lambda: (make_b(), *some())),
            (list[record], lambda: [dict([("x", make_a()), ("y", make_b())][: rng.randint(1, 5)])]),
        ]
    )


def outcome(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except (CheckError, AnnotationError) as error:
        return type(error), str(error)
    return None


@pytest.mark.parametrize("seed", range(4))
def test_the_wrapper_agrees_with_the_solver(seed, monkeypatch):
    """Verdicts and messages are the same, and many calls never reach the solver."""
    rng, passed, shortcuts = random.Random(seed), 0, 0
    solver = mock.create_autospec(Checker._solver, side_effect=Checker._solver)
    monkeypatch.setattr(Checker, "_solver", solver)
    for _ in range(250):
        annotations, makers = zip(*(random_annotation(rng) for _ in range(3)), strict=True)
        options = {"returns": annotations[2], "decorate": checked(same_device=rng.random() < 0.2)}
        try:
            fast = function_of(*annotations[:2], **options)
        except AnnotationError:
            continue
        with mock.patch.object(wrapper, "_fast_shortcut", return_value=""):
            plain = function_of(*annotations[:2], **options)
        for _ in range(15):
            a, b, result = (make() for make in makers)
            expected = outcome(plain, a, b, result=result)
            assert outcome(fast, a, b, result=result) == expected, annotations
            solver.reset_mock()
            assert outcome(fast, a, b, result=result) == expected, annotations
            passed += expected is None
            shortcuts += not solver.called
    assert passed > 400
    assert shortcuts > passed / 2


def test_no_text_of_the_users_enters_the_source():
    """Names of functions, parameters, axes, attributes and keys are all data."""
    record = TypedDict("secret_record", {"secret_key": shaped("secret_axis")})  # noqa: UP013

    def secret_function(
        secret_a: record, *, secret_b: shaped("*secret_run {secret_c.secret_attribute}"), secret_c
    ): ...

    with mock.patch.object(wrapper, "_compile", wraps=wrapper._compile) as compiled:
        checked(secret_function)
    (source,) = compiled.call_args.args
    assert ".shape" in source
    assert "secret" not in source


@pytest.mark.parametrize("seed", range(3))
def test_verdicts_equal_jaxtypings(seed):
    """On its own annotations. It needs the names of a formula to come first."""
    rng, passed = random.Random(seed), 0
    families = [jaxtyping.Float, jaxtyping.Shaped, jaxtyping.Real, jaxtyping.Float32]
    for _ in range(300):
        dims = ["n m", random_dims(rng, SHARED), random_dims(rng, SHARED + FORMULAS[:-1])]
        if rng.random() < 0.5:
            dims = [random_dims(rng, SHARED) for _ in dims]
        annotations = [rng.choice(families)[np.ndarray, one] for one in dims]
        function = function_of(*annotations[:2], returns=annotations[2])
        for _ in range(10):
            dtypes = rng.choices(["float32"] * 20 + ["float64", "int8", "bool"], k=3)
            arrays = [
                ones(*random_shape(rng, d), dtype=t) for d, t in zip(dims, dtypes, strict=True)
            ]
            with jaxtyping.jaxtyped("context"):
                expected = all(map(isinstance, arrays, annotations))
            assert (verdict(function, *arrays[:2], result=arrays[2]) is None) == expected, dims
            passed += expected
    assert 500 < passed < 2500


def test_jaxtypings_dtypes_and_classes():
    """Its families, custom ones, keys, unions and nested annotations mean what they do there."""

    class Small(jaxtyping.AbstractDtype):
        dtypes = ("bool", re.compile("u?int8"))

    families = [
        Small,
        *(getattr(jaxtyping, name) for name in ["Bool", "Int", "UInt", "Inexact", "Num", "Key"]),
    ]
    annotations = [family[Any, "..."] for family in families] + [
        jaxtyping.Float[torch.Tensor | jax.Array, "2"],
        jaxtyping.Shaped[jaxtyping.Float[np.ndarray, "2"], "b"],
        jaxtyping.PRNGKeyArray,
        jaxtyping.Float[jaxtyping.ArrayLike, ""],
    ]
    values = [ones(2, dtype=name) for name in ("bool", "i1", "u2", "f2", ">f4", "c8", "U1")]
    values += [torch.ones(2).bfloat16(), jax.numpy.ones(2), ones(3, 2), ones(), 1.5, "a"]
    values += [jax.random.key(0), jax.random.PRNGKey(0), jax.ShapeDtypeStruct((2,), "int8")]
    for annotation, value in itertools.product(annotations, values):
        is_accepted = verdict(function_of(annotation), value) is None
        members = getattr(annotation, "__args__", annotation)
        assert is_accepted == isinstance(value, members), (annotation, value)


def test_jaxtypings_axes_are_ours():
    """The two kinds of annotation mix, and the errors speak jaxtyping's names."""
    function = function_of(jaxtyping.Float[torch.Tensor, "b n"], "n")
    assert verdict(function, torch.ones(2, 3), ones(4)) is ShapeError
    with pytest.raises(DTypeError, match="`a` has dtype int64, but must be Float\n"):
        function(torch.ones(2, 3).long(), ones(3))


@pytest.mark.parametrize(
    "annotation",
    [
        jaxtyping.Float,
        jaxtyping.Float[np.ndarray, "?n"],
        jaxtyping.Float[np.ndarray, "n abs(n)"],
    ],
    ids=str,
)
def test_what_we_lack_of_jaxtyping_is_refused(annotation):
    """It is never passed over in silence."""
    with pytest.raises(AnnotationError):
        function_of(annotation)
