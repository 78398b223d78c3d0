"""An ndarray subclass keeps its units or its mask beside a native array, or the call raises."""

import operator

import astropy.units as u
import numpy as np
import pytest

import anyarray
from anyarray import native

VALUES = np.array([0, 15, 7])
QUANTITY, MASKED = [1, 2, 3] * u.MHz, np.ma.array([1, 2, 3], mask=[False, True, False])


@pytest.fixture(params=["uint4", "float64"])
def x(request):
    return native.asarray(VALUES, dtype=request.param)


@pytest.mark.parametrize("other", [2 * u.MHz, QUANTITY, u.MHz], ids=str)
@pytest.mark.parametrize("multiply", [operator.mul, np.multiply, native.multiply])
def test_units_are_kept(x, other, multiply):
    if other is u.MHz and multiply is not operator.mul:
        other = 1 * other
    for result in (multiply(x, other), multiply(other, x)):
        assert type(result) is u.Quantity
        assert (result == VALUES * other).all()


def test_units_are_checked(x):
    assert x @ QUANTITY == x.dot(QUANTITY) == 51 * u.MHz
    for job in (operator.add, lambda a, b: np.concatenate([a, b])):
        with pytest.raises((u.UnitsError, TypeError)):
            job(x, QUANTITY)


@pytest.mark.parametrize("subtract", [operator.sub, np.subtract, native.subtract])
def test_a_mask_is_kept(x, subtract):
    assert subtract(x, MASKED).tolist() == [-1, None, 4]
    assert subtract(MASKED, x).tolist() == [1, None, -4]
    assert np.ma.subtract(x, x[::-1]).tolist() == [-7, 0, 7]
    assert np.ma.masked_less(x, 1).tolist() == [None, 15, 7]


def test_a_subclass_that_is_updated_in_place_stays_one(x):
    quantity, masked = QUANTITY.copy(), MASKED * 1.0
    quantity *= x
    masked *= x
    assert (quantity == QUANTITY * VALUES).all()
    assert masked.tolist() == [0, None, 21]


def test_a_matrix_multiplies_as_one(x):
    with pytest.warns(PendingDeprecationWarning):
        assert (x * np.matrix([[1], [2], [3]])).tolist() == [[51]]


@pytest.mark.parametrize(("other", "message"), [(QUANTITY, "units"), (MASKED, "mask")])
@pytest.mark.parametrize(
    "job",
    [
        operator.imul,
        native.copyto,
        lambda x, other: x.__setitem__(..., other),
        lambda x, other: np.multiply(x, other, out=x),
        lambda x, other: np.multiply.at(x, [0, 1, 2], other),
        lambda x, other: x.sum(initial=other[1]),
        lambda x, other: native.asarray(other),
        lambda x, other: native.asarray([other]),
        lambda x, other: x * [other, other],
        lambda x, other: native.quantize(x, "int4", scale=other),
        lambda x, other: anyarray.asarray(other, backend="torch"),
        lambda x, other: anyarray.scan(other),
    ],
)
def test_what_cannot_hold_them_refuses(x, other, message, job):
    with pytest.raises((TypeError, ValueError), match=message):
        job(x, other)
    assert x.tolist() == VALUES.tolist()


@pytest.mark.parametrize("job", [operator.matmul, np.dot, lambda a, b: np.where(a > 0, a, b)])
def test_a_function_that_would_overlook_a_mask_refuses(x, job):
    with pytest.raises(ValueError, match="mask"):
        job(x, MASKED)


def test_a_memmap_is_only_numbers(x, tmp_path):
    other = np.memmap(tmp_path / "ones", np.int8, "w+", shape=3)
    assert isinstance(x + other, native.NativeArray)
