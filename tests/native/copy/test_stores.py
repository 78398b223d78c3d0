"""A store never changes a number silently, and one that is refused changes nothing."""

import ml_dtypes
import numpy as np
import pytest

import anyarray
from anyarray import DType, native

pytestmark = pytest.mark.usefixtures("_tiles")

NAN, INF = float("nan"), float("inf")
LEVELS, PLINK = DType.lookup([-3, -1, 1, 3]), DType.lookup([2, NAN, 1, 0])
EVERYWHERE = np.ones(8, bool)
STORES = {
    "slice": lambda x, v: x.__setitem__(slice(None), v),
    "list": lambda x, v: x.__setitem__(..., v.tolist()),
    "indices": lambda x, v: x.__setitem__(np.arange(8)[::-1], v[::-1]),
    "mask": lambda x, v: x.__setitem__(EVERYWHERE, v),
    "part": lambda x, v: x.__setitem__(slice(7, 1, -1), v[7:1:-1]),
    "element": lambda x, v: x.__setitem__(6, v[6]),
    "copyto": native.copyto,
    "np.copyto": lambda x, v: np.copyto(x, native.asarray(v), where=EVERYWHERE),
    "np.put": lambda x, v: np.put(x, np.arange(8), v),
    "out": lambda x, v: np.positive(v, out=x),
    "out, where": lambda x, v: np.positive(v, out=x, where=np.arange(8) > 2),
    "out, of a function": lambda x, v: np.take(native.asarray(v), np.arange(8), out=x),
    "out, of a reduction": lambda x, v: native.asarray(v[None]).max(0, out=x),
    "at": lambda x, v: x.at[:].set(v),
    "asarray": lambda x, v: native.asarray(v, dtype=x.dtype),
    "asarray, of a list": lambda x, v: native.asarray(v.tolist(), dtype=x.dtype),
}
MISFITS = [
    ("uint2", 4, OverflowError),
    ("uint2", -1, OverflowError),
    ("uint12_be", 4096, OverflowError),
    ("int4", -9, OverflowError),
    ("int31", 2**30, OverflowError),
    ("packed_int8", 128, OverflowError),
    ("complex_int4", 1 + 8j, OverflowError),
    ("complex_float16", 7e4j, OverflowError),
    (LEVELS, 100, ValueError),
    (LEVELS, 0, ValueError),
    (PLINK, 1.5, ValueError),
    ("float8_e4m3fn", 500.0, OverflowError),
    ("float8_e4m3fn", INF, OverflowError),
    ("float8_e5m2", -1e5, OverflowError),
    ("float8_e8m0fnu", 0.0, ValueError),
    ("float8_e8m0fnu", -2.0, OverflowError),
    ("float4_e2m1fn", 7.0, OverflowError),
    ("bfloat16", 1e39, OverflowError),
]


@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
def test_a_value_that_the_dtype_lacks_is_refused(store):
    for dtype, misfit, error in MISFITS:
        x, values = native.ones(8, dtype), np.ones(8, type(misfit))
        store(x, values)
        values[0], values[6] = 2 if dtype != LEVELS else 3, misfit
        with pytest.raises(error, match=r"at index 6.*quantize") as caught:
            store(x, values)
        assert str(misfit).strip("()") in str(caught.value).replace("value 0,", "value 0.0,")
        assert x.tolist() == [1] * 8


@pytest.mark.parametrize("dtype", ["uint2", LEVELS, "float4_e2m1fn", "complex_int4"], ids=str)
def test_nan_is_refused_where_there_is_none(dtype):
    x, values = native.ones(2, dtype), np.array([1, NAN])
    for job in (
        lambda: x.__setitem__(..., values),
        lambda: native.copyto(x, values, casting="unsafe"),
        lambda: np.copyto(x, values, casting="unsafe"),
        lambda: native.astype(values, dtype),
        lambda: native.asarray(values, dtype=PLINK).astype(dtype),
        lambda: np.add.at(x, [0, 1], values - 1),
    ):
        with pytest.raises(ValueError, match=r"NaN has no value in \w+, at index 1"):
            job()
    assert x.tolist() == [1, 1]


def test_a_missing_genotype_does_not_become_an_integer():
    x = native.asarray([0, NAN], dtype=PLINK)
    for job in (
        lambda: x.astype("int8"),
        lambda: native.copyto(np.zeros(2, np.int8), x),
        lambda: np.asarray(x, "int8"),
        lambda: anyarray.asarray(x, backend="numpy", dtype="int8"),
    ):
        with pytest.raises(ValueError, match="NaN has no value in int8"):
            job()


@pytest.mark.parametrize("dtype", [PLINK, "float8_e4m3fn", "float8_e8m0fnu", "bfloat16", "float32"])
def test_nan_is_kept_where_there_is_one(dtype):
    for convert in (native.quantize, native.astype, lambda x, d: native.asarray(x, dtype=d)):
        np.testing.assert_array_equal(convert([NAN, 1], dtype), [NAN, 1])


@pytest.mark.parametrize("dtype", [LEVELS, "float8_e8m0fnu"], ids=str)
def test_zeros_need_a_zero(dtype):
    x = native.ones(2, dtype)
    for job in (native.zeros_like, np.zeros_like, lambda x: x.fill(0)):
        with pytest.raises(ValueError, match="has no value 0"):
            job(x)
    with pytest.raises(ValueError, match="has no value 0"):
        native.eye(2, dtype=dtype)
    assert x.imag.tolist() == [0, 0]


def test_fractions_are_truncated_and_floats_are_rounded():
    x = native.zeros(3, "uint2")
    x[...] = np.array([-0.9, 1.5, 3.9])
    assert x.tolist() == [0, 1, 3]
    assert native.asarray([6.9, 1e-9], dtype="float4_e2m1fn").tolist() == [6, 0]
    assert native.asarray([-3.3], dtype=DType.lookup([-3.3, 1])).tolist() == [np.float32(-3.3)]


def test_those_who_ask_get_wrapping():
    x, values = native.zeros(2, "uint2"), np.array([5, -1])
    for copyto in (native.copyto, np.copyto):
        x.fill(0)
        copyto(x, values, casting="unsafe")
        assert x.tolist() == native.astype(values, "uint2").tolist() == [1, 3]


@pytest.mark.parametrize("name", [name for name in dir(ml_dtypes) if "float" in name])
def test_a_small_float_holds_what_ml_dtypes_only_rounds(name):
    """The oracle is the error of the cast, which for rounding is at most half a step."""
    info = ml_dtypes.finfo(getattr(ml_dtypes, name))
    step = float(info.max) - float(np.nextafter(info.max, info.dtype.type(1)))
    step = step * 2 if name == "float8_e8m0fnu" else step  # Its one step up is twice the one down.
    assert native.asarray([float(info.max) + 0.49 * step], dtype=name).item() == float(info.max)
    with pytest.raises(OverflowError):
        native.asarray([float(info.max) + 0.51 * step], dtype=name)


def test_the_index_is_that_of_the_destination():
    x = native.zeros((3, 4, 5), "uint2")
    values = np.zeros((2, 4), int)
    values[1, 2] = 9
    with pytest.raises(OverflowError, match=r"at index \(0, 2, 3\)"):
        x[[2, 0], :, [4, 3]] = values
    with pytest.raises(OverflowError, match=r"4 is out .* at index \(2, 0, 4\)"):
        np.add.at(x, ([2, 0, 2], slice(None), [4, 3, 4]), 2)
    assert not x.any()


def test_elements_that_are_not_stored_are_not_checked():
    x, values = native.zeros(2, "uint2"), np.array([100, 1])
    np.copyto(x, values, where=values < 4)
    np.add(values, 1, out=x, where=values < 4)
    assert x.tolist() == [0, 2]


def test_neither_output_is_written_if_one_does_not_fit():
    quotient, remainder = native.zeros(1, "uint4"), native.zeros(1, "uint2")
    with pytest.raises(OverflowError):
        np.divmod(native.asarray([15], dtype="uint4"), 8, out=(quotient, remainder))
    assert quotient.tolist() == [0]


@pytest.mark.parametrize(
    ("dtype", "ufunc", "operand"),
    [
        ("uint4", np.multiply, 2**62),
        ("uint4", np.multiply, np.array([2**62])),
        ("uint4", np.power, 32),
        ("uint4", np.left_shift, 64),
        ("bfloat16", np.multiply, 3e38),
        ("float8_e5m2", np.multiply, 1e39),
    ],
)
def test_an_overflow_on_the_way_does_not_get_past_the_check(dtype, ufunc, operand):
    x = native.asarray([0, 4], dtype=dtype)
    with pytest.raises(OverflowError, match="at index 1"):
        ufunc(x, operand, out=x)
    with pytest.raises(OverflowError, match="at index 1"):
        ufunc.at(x, [0, 1], operand)
    assert x.tolist() == [0, 4]


def test_an_unsafe_copy_into_a_conjugated_view():
    x = native.ones(2, "complex_uint4").conj()
    np.copyto(x, np.array([-3j, 1]), casting="unsafe")
    assert x.tolist() == [-3j, 1]


def test_numbers_made_for_a_packed_dtype_are_checked():
    with pytest.raises(OverflowError, match="256 is out of range"):
        native.arange(0, 300, 256, dtype="uint4")


def test_asarray_checks_for_numpy_too():
    for source in ([1, 100], np.array([1, 100]), native.asarray([1, 100], dtype="uint7")):
        with pytest.raises(OverflowError, match="100 is out of range for int4"):
            anyarray.asarray(source, backend="numpy", dtype="int4")
