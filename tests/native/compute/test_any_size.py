"""A call gives NumPy's answer, or its error, whether or not it is taken in tiles."""

import itertools
import operator
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from anyarray import DType, native
from anyarray.native._memory.space import Space

DTYPES = {"x": "uint2", "y": "uint2", "b": "bool1", "g": DType.lookup([1, np.nan, -1, 0])}
CALLS = """
    x.round(out=y) | np.nan_to_num(g, copy=False) | np.vecdot(x, y, keepdims=True)
    np.vecdot(x, y, axis=0, keepdims=True) | np.vdot(x, y.reshape(-1)) | np.vdot(x.ravel(), y.T)
    np.dot(x, v.tolist()) | np.inner(x, v.tolist()) | np.einsum(x, [0, 1], v, [1])
    np.einsum(x, [..., 30], v, [30], [...]) | np.einsum("ij,j", x, v, order="C")
    np.nanmax(g, 0) | np.nanmin(g) | np.nanprod(g, axis=1, keepdims=True) | np.nanargmax(g, 0)
    np.nanargmin(g) | np.bitwise_xor.reduce(x, 0) | np.logical_or.reduce(b, 0)
    np.logical_xor.reduce(x, None, keepdims=True) | np.fmax.reduce(g, -1)
    x.reshape(4, -1).var(0, where=[[True], [True], [False], [True]]) | x.reshape(-1, 4).argmax(1)
    b.reshape(-1, 4).any(1) | operator.setitem(y, b, 1) | operator.setitem(y.T, b.T, 2)
    np.putmask(y, b, 1) | np.place(y, b, [[2]]) | np.allclose(x, x) | np.allclose(x, y)
    np.array_equal(x, x) | np.average(x, 0)
"""
calls = pytest.mark.parametrize(
    "code", [cell.strip() for line in CALLS.strip().splitlines() for cell in line.split(" | ")]
)


@pytest.fixture(params=[32, Space.tile_size])
def _any_tiles(request, monkeypatch):
    monkeypatch.setattr(Space, "tile_size", request.param)


any_tiles = pytest.mark.usefixtures("_any_tiles")


def arrays(shape):
    rng = np.random.default_rng(0)
    data = {name: bytearray(rng.bytes(shape[0] * shape[1] // 4)) for name in DTYPES}
    return {name: native.frombuffer(data[name], DTYPES[name], shape) for name in DTYPES}


def scope(named):
    return {"np": np, "operator": operator, "v": np.arange(named["x"].shape[1]) / 2, **named}


@any_tiles
@calls
def test_results_are_numpys(code):
    ours = arrays((12, 20))
    wide = {"x": np.int64, "y": np.int64}
    theirs = {name: np.array(x, wide.get(name)) for name, x in ours.items()}
    result, expected = eval(code, scope(ours)), eval(code, scope(theirs))
    assert np.shape(result) == np.shape(expected)
    if expected is not None:
        np.testing.assert_allclose(np.asarray(result), expected)
    for name in DTYPES:
        np.testing.assert_array_equal(ours[name], theirs[name])


@calls
def test_beyond_its_result_a_call_needs_a_few_tiles(monkeypatch, code):
    monkeypatch.setattr(Space, "tile_size", 1 << 14)
    eval(code, scope(arrays((16, 16))))  # for what a first call imports
    names = scope(arrays((1024, 1024)))
    tracemalloc.start()
    try:
        names["result"] = eval(code, names)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak - kept < 0.9 * names["x"].size


@any_tiles
@pytest.mark.parametrize("dtype", ["float32", "int32_be", "int12"])
def test_a_product_in_place_takes_the_shapes_that_numpy_does(dtype):
    shapes = [(), (6,), (1, 6), (6, 1), (6, 6), (1, 6, 6), (6, 6, 6)]
    for left, right in itertools.product(shapes, shapes):
        x, expected, other = native.ones(left, dtype), np.ones(left), np.ones(right, "i2")
        try:
            expected @= other
        except ValueError:
            with pytest.raises(ValueError):  # noqa: PT011
                x @= other
        else:
            x @= other
        np.testing.assert_array_equal(x, expected)


@any_tiles
@pytest.mark.parametrize("dtype", ["int4", "float32"])
@pytest.mark.parametrize("dot", [np.dot, native.NativeArray.dot])
def test_dot_stores_in_any_dtype_and_layout(dot, dtype):
    x = native.ones((9, 9), dtype)
    for out in native.zeros((9, 9)), native.zeros((9, 9), "float32").T, np.zeros((9, 9)):
        assert dot(x, x, out=out) is out
        assert (out == 9).all()
    with pytest.raises(ValueError, match="shape"):
        dot(x, x[0], out=out)


@any_tiles
def test_errors_are_numpys():
    x = native.ones((9, 9), "int4")
    with pytest.raises(ValueError, match="more dimensions"):
        np.einsum("...i,...i->", x, x)
    with pytest.raises(TypeError, match="safe"):
        np.einsum("ij,j", x, np.ones(9), out=np.zeros(9, np.float32))
    mask = native.zeros((9, 9), "bool1")
    mask[7, 8] = True
    with pytest.raises(OverflowError, match=r"at index \(7, 8\)"):
        x[mask] = np.array(8)


@any_tiles
def test_a_slice_of_nothing_but_nan():
    g = native.ones((9, 9), DTYPES["g"])
    g[4] = np.nan
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        np.testing.assert_array_equal(np.nanmin(g, 1), np.asarray(g)[:, 0])
    with pytest.raises(ValueError, match="All-NaN"):
        np.nanargmax(g, 1)


@any_tiles
@pytest.mark.filterwarnings("error")
def test_corners_of_values():
    assert np.dot(*[native.full(600, 99, "int16_be")] * 2) == np.dot(*[np.full(600, 99, "i2")] * 2)
    assert np.quantile(native.ones(99, "uint2"), Fraction(1, 2)) == 1
    zeros = native.frombuffer(bytes(8), DType.lookup([-0.0, 1]))
    assert np.signbit(np.median(zeros)) == np.signbit(np.median(np.asarray(zeros)))


@any_tiles
@pytest.mark.parametrize("order", "cfFAa")
def test_the_order_of_a_result(order):
    x, plain = native.ones((9, 9), "int4").T, np.ones((9, 9), int).T
    for call in (np.add, np.matmul):
        strides = np.asarray(call(x, x, order=order)).strides
        assert strides == call(plain, plain, order=order).strides


@pytest.mark.parametrize("call", [lambda x: x / 0, lambda x: np.var(x, ddof=99)])
def test_a_warning_names_the_callers_line(monkeypatch, call):
    monkeypatch.setattr(Space, "tile_size", 32)
    with pytest.warns(RuntimeWarning) as caught:
        call(native.ones(99, "int4"))
    assert caught[0].filename == __file__


@any_tiles
def test_a_mask_may_overlap_the_array_that_it_selects_from():
    b = arrays((12, 20))["b"]
    expected = np.asarray(b) & ~np.asarray(b[::-1])
    b[b[::-1]] = False
    np.testing.assert_array_equal(b, expected)
