"""`scan` on each backend of the host."""

import functools
import runpy
from pathlib import Path

import dask.array as da
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import anyarray
from anyarray import native, scan
from anyarray.testing._reference import OPERATORS
from tests.libraries import MAKERS
from tests.ops.boxed import Boxed
from tests.scan.draw import compare, compose

SHAPES = [(0,), (2, 0), (1,), (2,), (13,), (3, 8), (5, 2, 3)]
EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/recurrence.py"))
BACKENDS = MAKERS | {"native": native.asarray, "dask": lambda x: da.from_array(x, chunks=4)}
ROUNDS = {"jax": 4, "dask": 6}  # JAX compiles each step anew for each shape.


@pytest.mark.parametrize("op", [*OPERATORS, compose])
@pytest.mark.parametrize("name", BACKENDS)
def test_it_agrees_with_a_loop(name, op):
    rng = np.random.default_rng([*OPERATORS, compose].index(op))
    for _ in range(ROUNDS.get(name, 80)):
        dtype = (
            "int32"
            if op is compose
            else rng.choice(["bool", "uint8", "int32", "float32", "complex64"])
        )
        compare(rng, BACKENDS[name], op, dtype, SHAPES[rng.integers(len(SHAPES))])


def test_the_general_path_does_linear_work_in_few_steps():
    sizes = []

    def counted(earlier, later):
        sizes.append(later.size)
        return earlier + later

    assert scan(np.ones(100_000, int), counted).tolist() == list(range(1, 100_001))
    assert sum(sizes) < 2 * 100_000
    assert len(sizes) <= 2 * 17


def test_a_packed_array_is_scanned_unpacked():
    x = native.asarray([7, 7, -8, 7], dtype="int4")
    for op in ("add", np.add):
        assert (scan(x, op).dtype, scan(x, op).tolist()) == ("int8", [7, 14, 6, 13])
    assert scan(np.array([7, 7], ml_dtypes.int4)).tolist() == [7, 14]


@pytest.mark.parametrize("dtype", ["float16", "longdouble", ">i4", ml_dtypes.bfloat16])
def test_dtypes_that_have_no_kernel_of_their_own(dtype):
    result = scan(np.arange(6).astype(dtype)[::-2], exclusive=True)
    assert (result.dtype.name, result.tolist()) == (np.dtype(dtype).name, [0, 5, 8])


def test_an_array_class_without_a_backend():
    result = scan(Boxed(torch.tensor([1, 2, 3])))
    assert (type(result), result.tolist()) == (Boxed, [1, 3, 6])


def test_dask_stays_lazy():
    def explode(block):
        raise AssertionError("computed")

    x = da.ones(10, chunks=3).map_blocks(explode, meta=np.empty(0))
    assert scan(x, starts=x > 0, exclusive=True, reverse=True).shape == (10,)


def test_float32_sums_are_rounded_only_once():
    x = np.random.default_rng(0).random(1 << 20, np.float32)
    np.testing.assert_array_equal(scan(x), np.cumsum(x, dtype=np.float64).astype(np.float32))


@pytest.mark.parametrize("name", BACKENDS)
def test_the_recurrence_example(name):
    a, b = np.random.default_rng(0).random((2, 6), np.float32)
    expected = [h := b[0]] + [h := a[t] * h + b[t] for t in range(1, 6)]
    result = EXAMPLE["recurrence"](BACKENDS[name](a), BACKENDS[name](b))
    np.testing.assert_allclose(anyarray.asarray(result, backend="numpy"), expected, rtol=1e-5)


def test_the_example_prints(capsys):
    EXAMPLE["main"]()
    assert capsys.readouterr().out == "decay: [8. 4. 2. 2. 1.]\nper frame: [1 4 6 0 1 2 3 5]\n"


def test_an_identity_may_be_an_array():
    steps = np.array([[2.0, 1], [3, 1], [1, 5]])
    expected = [[1, 0], [2, 1], [6, 4]]
    assert (
        scan(steps, EXAMPLE["then"], axis=0, exclusive=True, identity=[1, 0]).tolist() == expected
    )
    assert scan(steps.T, exclusive=True, identity=[9, 8]).tolist() == [[9, 2, 5], [8, 1, 2]]


def test_gradients_and_a_nan_in_another_segment():
    values, starts = [2.0, 3.0, 4.0, float("nan"), 5.0], [True, False, False, True, False]
    expected = [1 + 3 + 12, 2 + 8, 6]

    def loss(x):
        return scan(x, "multiply", starts=starts)[:3].sum()

    loss(x := torch.tensor(values, requires_grad=True)).backward()
    assert x.grad[:3].tolist() == expected
    assert jax.jit(jax.grad(loss))(jnp.array(values))[:3].tolist() == expected


def test_pytorchs_gradient_of_the_recurrence():
    a, b = torch.rand(2, 7, dtype=torch.float64, generator=torch.manual_seed(0)).requires_grad_()
    assert torch.autograd.gradcheck(EXAMPLE["recurrence"], (a, b))


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (functools.partial(scan, X, "mull"), ValueError, "one of add, .*got 'mull'"),
        (functools.partial(scan, X, 3), TypeError, "a function or one of"),
        (functools.partial(scan, X, "and"), TypeError, "'and' needs integers.*got float32"),
        (functools.partial(scan, X * 1j, "max"), TypeError, "real numbers.*got complex64"),
        (functools.partial(scan, X, starts=[True] * 2), ValueError, r"shape \(3,\).*got \(2,\)"),
        (functools.partial(scan, X, starts=X[:, :1] > 0), ValueError, r"got \(2, 1\)"),
        (functools.partial(scan, X, starts=True), ValueError, r"got \(\)"),
        (functools.partial(scan, X, starts=[0, 2]), TypeError, "must hold booleans.*int64"),
        (functools.partial(scan, X, axis=2), ValueError, "axis 2 is out of bounds"),
        (functools.partial(scan, np.float32(1)), ValueError, "out of bounds"),
        (functools.partial(scan, [1, 2]), TypeError, "must be an array"),
        (functools.partial(scan, np.ma.array(X)), TypeError, "no mask"),
        (functools.partial(scan, X, np.add, exclusive=True), TypeError, "needs identity="),
        (functools.partial(scan, X, exclusive=True, identity=1j), TypeError, "a value of float32"),
        (
            functools.partial(scan, X, exclusive=True, identity=[0] * 5),
            ValueError,
            "must broadcast",
        ),
        (
            functools.partial(scan, X, lambda a, b: a > b),
            TypeError,
            "like those it takes.*got bool",
        ),
        (functools.partial(scan, da.ones(3)[da.ones(3) > 0]), ValueError, "size to be known"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
