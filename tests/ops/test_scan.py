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
from tests.ops.scans import compare, compose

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


def test_a_packed_array_is_scanned_in_int64():
    x = native.asarray([7, 7, -8, 7], dtype="int4")
    for op in ("add", np.add):
        assert (scan(x, op).dtype, scan(x, op).tolist()) == ("int64", [7, 14, 6, 13])
    sevens = np.full(100, 7, ml_dtypes.int4)
    for array in (sevens, native.asarray(sevens), anyarray.asarray(sevens, backend="jax")):
        assert int(scan(array)[-1]) == 700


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


@pytest.mark.parametrize("reverse", [False, True])
def test_dask_keeps_its_blocks_and_a_small_graph(reverse):
    x = da.ones((2, 5_001), dtype=int, chunks=(1, 1_300))
    starts = np.arange(5_001) % 1_000 == 0
    result = scan(x, starts=starts, exclusive=True, reverse=reverse)
    assert result.chunks == x.chunks
    assert len(result.dask) < 5_000
    expected = scan(x.compute(), starts=starts, exclusive=True, reverse=reverse)
    np.testing.assert_array_equal(result.compute(), expected)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_pytorchs_unsigned_integers_that_have_no_arithmetic(dtype):
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, 21, dtype)
    x = torch.from_numpy(values)
    for options in ({}, {"starts": np.arange(21) % 8 == 0, "exclusive": True, "reverse": True}):
        for op in OPERATORS:
            expected = scan(values, op, **options)
            np.testing.assert_array_equal(scan(x, op, **options).numpy(), expected, strict=True)
        result = scan(x, torch.mul, identity=1, **options).numpy()
        np.testing.assert_array_equal(result, scan(values, "multiply", **options), strict=True)


def test_pytorchs_pairs_of_float4_are_scanned_unpacked():
    x = anyarray.asarray([1, 2, 6, 6], backend="torch", dtype=torch.float4_e2m1fn_x2)
    assert scan(x, starts=[True, True, False, False]).tolist() == [1, 2, 8, 14]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("op", ["add", np.add])
def test_a_subclass_of_ndarray_gives_a_plain_one(op):
    result = scan(np.matrix([[1, 2, 3]]), op)
    assert (type(result), result.tolist()) == (np.ndarray, [[1, 3, 6]])


@pytest.mark.parametrize("op", OPERATORS)
def test_any_byte_but_zero_is_true(op):
    stored = np.uint8([255, 1, 2, 4, 0, 2])
    assert scan(stored.view(bool), op).tolist() == scan(stored != 0, op).tolist()


@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize(
    "identity", [300, 2**70, np.int64(300), np.array([-200]), torch.tensor(300)]
)
def test_an_identity_never_wraps(name, identity):
    with pytest.raises(OverflowError, match="identity must be a value of int8"):
        scan(BACKENDS[name](np.int8([1, 2])), exclusive=True, identity=identity)


def test_identities_of_another_dtype_that_fit():
    assert scan(np.int8([1, 2]), exclusive=True, identity=np.int64(-128)).tolist() == [-128, 1]
    assert scan(np.ones(2), "min", exclusive=True, identity=2**70).tolist() == [2**70, 1]
    traced = jax.jit(lambda first: scan(jnp.int8([1, 2]), exclusive=True, identity=first))
    assert traced(jnp.int4(7)).tolist() == [7, 1]


def test_only_the_other_axes_may_be_symbolic():
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 3"), "float32")
    assert jax.eval_shape(scan, x).shape == x.shape
    with pytest.raises(ValueError, match="axis 0, whose size is symbolic"):
        jax.eval_shape(functools.partial(scan, axis=0), x)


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
        (functools.partial(scan, da.ma.masked_less(da.ones(3), 0)), TypeError, "no mask"),
        (functools.partial(scan, X, starts=np.ma.array(X > 0)), TypeError, "starts has one"),
        (functools.partial(scan, X, exclusive=True, identity=np.ma.masked), TypeError, "no mask"),
        (functools.partial(scan, X > 0, exclusive=True, identity=2), OverflowError, "of bool"),
        (functools.partial(scan, X, axis=None), TypeError, "axis must be an integer"),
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
