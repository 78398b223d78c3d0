"""The namespace on packed dtypes, which the standard's own suite does not know."""

import pickle
import tracemalloc

import array_api_strict
import numpy as np
import pytest

import anyarray
from anyarray import DType, native
from tests.native.cases import widened

LEVELS = DType.lookup([-3.25, -1, 1, 3.25])
DTYPES = ["int4", "uint2_be", "uint12", "float4_e2m1fn", LEVELS, "complex_int4", "float32"]

MOVES = """
xp.broadcast_to(x, (2, 4, 4)); xp.broadcast_arrays(x[0], x)[0]; xp.concat([x, x], axis=1)
xp.concat((x, x), axis=None); xp.expand_dims(x, axis=-1); xp.flip(x); xp.flip(x, axis=0); x.mT
xp.moveaxis(x, 0, 1); xp.permute_dims(x, (1, 0)); xp.repeat(x, 2, axis=0); xp.reshape(x.T, (2, 8))
xp.roll(x, 3); xp.squeeze(x[:1], axis=0); xp.stack([x, x], axis=2); xp.tile(x, (2, 1))
xp.unstack(x, axis=1)[2]; xp.take(x, xp.asarray([3, 0]), axis=1); xp.matrix_transpose(x)
xp.take_along_axis(x, xp.argsort(x), axis=1); xp.sort(x, axis=0); xp.where(x == x.T, x, x[0])
xp.meshgrid(x[0], x[1, :3])[0]; xp.meshgrid(x[0], x[1, :3], x[2, :2], indexing="ij")[2]
xp.linalg.diagonal(x, offset=1); xp.fft.fftshift(x); xp.unique_counts(x).values
"""
ARITHMETIC = """
xp.add(x, x); xp.multiply(2, x); xp.exp(x / 512); xp.abs(x); xp.equal(x, x.T); xp.sum(x, axis=0)
xp.mean(x); xp.var(x, axis=1, correction=1); xp.max(x, keepdims=True); xp.argmin(x, axis=0)
xp.any(x); xp.count_nonzero(x, axis=1); xp.cumulative_sum(x, axis=1, include_initial=True)
xp.diff(x, prepend=x[:, :1]); xp.matmul(x, x); xp.vecdot(x, x); xp.tensordot(x, x, axes=1)
xp.nonzero(x)[1]; xp.searchsorted(xp.sort(x[0]), x); xp.isin(x, x[0]); xp.unique_all(x).counts
xp.fft.fft(x); xp.fft.ifftn(x, axes=(0,)); xp.linalg.trace(x); xp.linalg.outer(x[0], x[1])
xp.linalg.svdvals(x * xp.ones(4)); xp.linalg.vector_norm(x * xp.ones(4)); xp.astype(x, xp.complex64)
"""


def lines(text):
    return [part.strip() for line in text.splitlines() for part in line.split(";") if part]


@pytest.fixture(params=DTYPES, ids=str)
def x(request):
    rng = np.random.default_rng(0)
    if request.param == "float32":
        return native.asarray(rng.random((4, 4), np.float32))
    return native.frombuffer(rng.bytes(32), request.param, (4, 4), bit_offset=2)


def both(expression, x, values):
    ours = eval(expression, {"xp": native, "x": x})
    assert isinstance(ours, native.NativeArray), expression
    return ours, np.asarray(eval(expression, {"xp": np, "x": values}))


def test_moves_stay_packed(x):
    for expression in lines(MOVES):
        ours, expected = both(expression, x, np.asarray(x))
        assert ours.dtype == x.dtype, expression
        np.testing.assert_array_equal(np.asarray(ours), expected, expression, strict=True)


def test_arithmetic_is_numpys_on_the_widened_values(x):
    for expression in lines(ARITHMETIC):
        with np.errstate(over="ignore"):
            ours, expected = both(expression, x, widened(np.asarray(x), x.dtype))
        np.testing.assert_array_equal(np.asarray(ours), expected, expression, strict=True)


def test_arithmetic_with_nothing_to_do_gives_a_fresh_array(x):
    before = x.tolist()
    for result in (
        native.diff(x, n=0),
        native.clip(x),
        native.linalg.matrix_power(x, 1),
        native.fft.fftn(x, axes=()),
    ):
        assert (result.dtype, result.tolist()) == (widened(np.asarray(x), x.dtype).dtype, before)
        result[...] = 0
        assert x.tolist() == before


def test_corners_where_numpy_gives_no_array_or_wants_floats():
    x = native.asarray([[2, 0], [0, 4]], dtype="int4")
    assert native.linalg.matrix_rank(x[0]).tolist() == 1
    assert native.flip(x[0, 0], axis=()).tolist() == 2
    assert native.diff([1, 2], n=0).tolist() == [1, 2]
    assert native.linalg.pinv(x).tolist() == [[0.5, 0], [0, 0.25]]


def test_it_has_every_name_of_the_standard():
    for ours, model in (
        (native, array_api_strict),
        (native.linalg, array_api_strict.linalg),
        (native.fft, array_api_strict.fft),
    ):
        standard = {name for name in model.__all__ if "strict" not in name.lower()}
        assert standard - set(ours.__all__) <= {"Device", "__version__"}
        assert all(hasattr(ours, name) for name in ours.__all__)


def test_an_array_names_its_namespace(x):
    assert anyarray.namespace(x) is x.__array_namespace__(api_version="2024.12") is native
    with pytest.raises(ValueError, match="got '1999'"):
        x.__array_namespace__(api_version="1999")


def test_functions_pickle_by_name():
    for function in (native.sin, native.sum, native.fft.rfft, native.linalg.inv):
        assert pickle.loads(pickle.dumps(function)) is function


def test_a_descending_sort_keeps_equal_elements_in_order():
    x = native.asarray([1, 3, 1, 3, 2], dtype="uint2")
    assert native.argsort(x, descending=True).tolist() == [1, 3, 4, 0, 2]
    assert native.sort(x, descending=True).tolist() == [3, 3, 2, 1, 1]


def test_a_triangle_is_unpacked_if_the_dtype_has_no_zero():
    assert native.tril(native.ones((2, 2), LEVELS)).tolist() == [[1, 0], [1, 1]]
    assert native.triu(native.ones((2, 2), "int4")).dtype == "int4"


def test_questions_about_packed_dtypes():
    assert native.iinfo("int4")[:3] == (4, 7, -8)
    assert native.iinfo(DType.lookup([5, -200]))[:3] == (1, 5, -200)
    assert (native.finfo("float4_e2m1fn").max, native.finfo(LEVELS).dtype) == (6, "float32")
    assert native.finfo("complex_int4").dtype == native.finfo("complex64_be").dtype.unpacked
    assert native.isdtype(DType("uint12"), ("bool", "integral"))
    assert native.result_type(native.zeros(1, "int4"), DType("uint2"), 1) == native.int64
    assert native.result_type("int4", "float16") == native.float32
    assert native.can_cast("uint2", "int4")
    assert not native.can_cast("int8", "int4")


@pytest.mark.parametrize("dtype", [LEVELS, "float4_e2m1fn"], ids=str)
def test_a_constant_that_a_coarse_dtype_lacks_is_refused(dtype):
    assert native.asarray(-1, dtype=dtype).item() == -1
    for constant in (20, 0.3, float("nan")):
        with pytest.raises((ValueError, OverflowError), match=r"has no value|out of range"):
            native.asarray(constant, dtype=dtype)


@pytest.mark.parametrize("dtype", ["uint2", LEVELS, "float4_e2m1fn", "bfloat16"], ids=str)
def test_a_constant_made_beside_an_array_keeps_its_value(dtype):
    x = native.ones(2, dtype)
    one, count = (native.asarray(n, dtype=x.dtype, device=x.device) for n in (1, 301))
    assert (one.dtype, one.item(), count.item()) == (x.dtype, 1, 301)


def test_a_kept_ndarray_sees_later_writes():
    x = native.zeros(3, "float32")
    native.sum(x)
    x[1] = 2
    x += 1
    assert native.sum(x).item() == (x * 1).sum().item() == 5


@pytest.mark.parametrize(
    "expression",
    lines(
        "xp.add(x, x); x * 2; xp.sum(x); xp.var(x); xp.concat([x, x]); xp.fft.rfft(x); xp.flip(x)"
    ),
)
def test_float32_is_copied_no_more_than_by_numpy(expression):
    def peak(xp, x):
        eval(expression, {"xp": xp, "x": x})
        tracemalloc.start()
        eval(expression, {"xp": xp, "x": x})
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    values = np.ones(1 << 18, np.float32)
    assert peak(native, native.asarray(values)) < peak(np, values) + values.nbytes / 20
