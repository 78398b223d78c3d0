"""What follows from the counts of codes is what NumPy gives for the unpacked values."""

import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings

from anyarray import DType, native
from anyarray.native._api.counting import count_codes
from anyarray.native._memory.space import Space
from tests.native.cases import Case, cases, randoms, widened

GENOTYPES = DType.lookup([2, np.nan, 1, 0])
DTYPES = [
    *map(DType, ["uint1", "bool1", "uint2_be", "int3", "int4", "uint8", "float4_e2m1fn"]),
    DType("float8_e4m3fn"),
    GENOTYPES,
    DType.lookup([np.nan, 1.5]),
    DType.lookup([3, -1, 3, 0]),
    DType.lookup([np.inf, 0.5, -np.inf, np.nan, 0.5, -0.0, np.nan, 7], unpacked="float64"),
]
METHODS = [
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
    *("lower", "higher", "midpoint", "nearest"),
]
IS_RECENT = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
some = settings(max_examples=20)


@pytest.fixture(autouse=True)
def _counted(request, monkeypatch):
    """Small arrays are counted too, a few slices at a time."""
    if "large" not in request.fixturenames:
        monkeypatch.setattr("anyarray.native._compute.counting.codes._WORTH_COUNTING", 1)
        monkeypatch.setattr("anyarray.native._compute.reductions._ELEMENTS_PER_CODE", 1)
        monkeypatch.setattr("anyarray.native._compute.counting.slices._ELEMENTS_PER_CODE", 1)
        monkeypatch.setattr(Space, "tile_size", 128)


def outcome(function, *args, **options):
    """The result or the class of the error, and the warnings that are not the processor's."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="ignore"):
        warnings.simplefilter("always")
        try:
            result = function(*args, **options)
        except (TypeError, ValueError) as error:
            return type(error), set()
    return result, {str(warning.message).rstrip(".") for warning in caught}


def check(case, function, *args, rtol=0.0, narrow=False, **options):
    x, values = case.array, np.asarray(case.array)
    values = values if narrow else widened(values, x.dtype)
    actual, our_warnings = outcome(function, x, *args, **options)
    expected, their_warnings = outcome(function, values, *args, **options)
    assert our_warnings == their_warnings
    if isinstance(expected, type):
        assert actual is expected
        return
    if "All-NaN slice encountered" in their_warnings and actual.dtype != expected.dtype:
        # NumPy's `nanquantile` takes its dtype from the first slice, even if that has no result.
        actual = actual.astype(expected.dtype)
    pairs = zip(actual, expected, strict=True) if isinstance(expected, tuple) else None
    for ours, theirs in pairs or [(actual, expected)]:
        assert isinstance(ours, native.NativeArray)
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol, 100 * rtol, strict=True)


def along(choose, case):
    ndim = case.array.ndim
    axes = tuple(choose.sample(range(-ndim, 0), choose.randint(min(ndim, 1), ndim)))
    return {"axis": choose.choice([None, axes, *axes]), "keepdims": choose.random() < 0.3}


@some
@given(cases(DTYPES), randoms)
def test_each_code_is_counted(case, choose):
    """In any layout, with the codes along a new last axis."""
    options, x = along(choose, case), case.array
    codes = np.asarray(x.view(DType(f"uint{x.dtype.bits}{'_be' * (x.dtype.endian == 'big')}")))
    expected = np.stack([np.sum(codes == code, **options) for code in range(2**x.dtype.bits)], -1)
    np.testing.assert_array_equal(np.asarray(count_codes(x, **options)), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "message"), [("int12", r"got int12\[3\]$"), ("complex_int4", "x.real and x.imag")]
)
def test_only_small_real_dtypes_have_codes_to_count(dtype, message):
    """The error names what arrived."""
    with pytest.raises(TypeError, match=message):
        count_codes(native.zeros(3, dtype=dtype))


@pytest.mark.parametrize("prefix", ["", "nan"])
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "median"])
@some
@given(cases(DTYPES), randoms)
def test_statistics_are_numpys(prefix, name, case, choose):
    """With its dtypes and warnings, whether slices are longer than the table or shorter."""
    options = along(choose, case)
    if name in ("var", "std"):
        options["ddof"] = choose.choice([0, 1, 2.5])
    if name != "median":
        options["dtype"] = choose.choice([None, None, np.float64])
    check(case, getattr(np, prefix + name), rtol=0 if name == "median" else 2e-6, **options)


@some
@given(cases(DTYPES), randoms)
def test_count_nonzero_is_numpys(case, choose):
    """NaN counts, and -0 does not."""
    check(case, np.count_nonzero, **along(choose, case))


@pytest.mark.skipif(not IS_RECENT, reason="older versions round positions in their own ways")
@pytest.mark.parametrize("method", METHODS)
@some
@given(cases(DTYPES, shape=(5, 2, 12)), randoms)
def test_quantiles_are_numpys_to_the_last_bit(method, case, choose):
    """For a `q` of any shape and type."""
    q = choose.choice(
        [0, 1, 0.5, choose.random(), np.linspace(0, 1, 25), np.float32([0.3, 0.75]), [[0], [1]]]
    )
    name = choose.choice(["", "nan"]) + choose.choice(["quantile", "percentile"])
    q = np.multiply(q, 100).tolist() if "percentile" in name else q
    options = along(choose, case)
    if "nan" in name and np.ndim(q) > 1:
        options["axis"] = 0  # NumPy mixes up the axes of `q` with others before the reduced one.
    check(case, getattr(np, name), q, method=method, **options)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (np.bincount, {}),
        (lambda x, **options: np.bincount(x.ravel(), **options), {"minlength": 9}),
        (np.histogram, {}),
        (np.histogram, {"bins": 5, "range": (-2, 3), "density": True}),
        (np.histogram, {"bins": [-1, 0, 0.5, 2]}),
        (np.histogram_bin_edges, {"bins": 3}),
        (np.unique, {}),
        (np.unique, {"return_counts": True}),
        (np.unique, {"return_index": True}),
        (np.unique_counts, {}),
    ],
)
@some
@given(cases(DTYPES))
def test_tallies_are_numpys(function, options, case):
    """So are their errors, for negative numbers, floats, NaN and too many axes."""
    check(case, function, narrow="unique" in function.__name__, **options)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_long_dense_slices_are_numpys_too(dtype):
    """These are counted a word at a time, where random layouts are mostly unpacked."""
    data = np.random.default_rng(0).integers(0, 120, 40 * 64, np.uint8)
    case = Case(native.frombuffer(data, dtype, (40, 64)), data, None)
    for function in (np.sum, np.mean, np.std, np.nanvar, np.nanmedian, np.count_nonzero):
        for axis in (None, 0, 1):
            check(case, function, axis=axis, rtol=2e-6)


def test_other_arguments_keep_their_meaning():
    """`out`, native arrays as arguments, weights, and mistakes."""
    x = native.asarray([[2, 0, np.nan, 1, 1], [0, 0, 2, 2, 2]], dtype=GENOTYPES)
    out = np.zeros(2, np.float32)
    assert np.nanmedian(x, 1, out) is out
    assert out.tolist() == [1, 2]
    assert np.nanquantile(x, native.asarray([0.0, 1.0])).tolist() == [0, 2]
    assert np.nansum(x, where=np.array([True, False, True, False, False])) == 4
    assert np.bincount(x[1].astype("uint2"), np.arange(5)).tolist() == [1, 0, 9]
    assert native.unique_counts(x).values.dtype == GENOTYPES
    with pytest.raises(ValueError, match=r"range \[0, 1\]"):
        np.quantile(x, 1.5)
    with pytest.raises(ValueError, match="not a valid method"):
        np.quantile(x, 0.5, method="mean")
    with pytest.raises(np.exceptions.AxisError):
        np.nanmean(x, axis=2)


@pytest.fixture(scope="module")
def large():
    return np.random.default_rng(0).integers(0, 256, 1 << 21, np.uint8)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("dtype", "columns", "call"),
    [
        (GENOTYPES, 4096, lambda x: np.nanstd(x, axis=0)),
        (GENOTYPES, 4096, lambda x: np.nanpercentile(x, [5, 50], axis=1)),
        (GENOTYPES, 8, lambda x: np.nanmean(x, axis=1)),
        ("float8_e4m3fn", 4, lambda x: np.median(x, axis=1)),
        ("int4", 4, lambda x: x.mean(axis=1)),
        ("int4", 4, lambda x: native.var(x, axis=1)),
        ("uint8", 1024, native.std),
        ("uint2", 4096, lambda x: np.bincount(x.reshape(-1))),
        ("uint2", 4096, lambda x: np.histogram(x)[0]),
        ("uint2", 4096, lambda x: native.unique_counts(x).counts),
        ("uint2", 4096, native.unique_values),
    ],
)
def test_little_memory_is_needed_beyond_the_result(large, dtype, columns, call):
    """By every route, and even where the counts would be larger than the data."""
    x = native.frombuffer(large, dtype, (-1, columns))
    tracemalloc.start()
    try:
        result = call(x)
        assert tracemalloc.get_traced_memory()[1] - result.nbytes < 4e6
    finally:
        tracemalloc.stop()
