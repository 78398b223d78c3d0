"""Reading Python numbers, and nested sequences of them, into an ndarray without corrupting any."""

from __future__ import annotations

import array
from collections.abc import Iterable
from numbers import Integral, Number
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.encoding import SMALL_FLOATS
from anyarray._contract.protocols import is_sequence
from anyarray._contract.recognition import backend_of
from anyarray._contract.wording import show

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Matched exactly, as np.float64 is a float too, and has a dtype to lose.
_PYTHON_NUMBERS = frozenset({bool, int, float, complex})
_INTEGERS = ("int", "uint")
_MAX_RANK = 64  # NumPy's limit. It also ends the walk of a list that holds itself.


def is_python_data(obj: object) -> bool:
    """Whether `obj` is a number or a sequence, as opposed to what has memory and a dtype."""
    return _is_nest(obj) or (isinstance(obj, Number) and not isinstance(obj, np.generic))


def has_only_python_numbers(obj: object) -> bool:
    """Whether no leaf of `obj`, which `read_python` has accepted, has a dtype of its own."""
    if not _is_nest(obj):
        return type(obj) in _PYTHON_NUMBERS
    return _PYTHON_NUMBERS.issuperset(map(type, obj)) or all(map(has_only_python_numbers, obj))


def read_python(obj: object, dtype: DType | None) -> NDArray[Any]:
    """A number, or a nested sequence of numbers and arrays, as an ndarray.

    Given a `dtype`, the result is within its range and in `dtype.unpacked`. But for a lookup or
    small float dtype the numbers stay as wide as they came, so that they are rounded only once.
    """
    try:
        data = _on_host(obj, _MAX_RANK)
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"cannot make an array of {show(obj)}: {error}") from None
    if values.dtype != object or not all(isinstance(item, Number) for item in values.flat):
        require_numbers(values, obj)
    if _may_be_rounded(values) and (dtype is None or dtype.kind in "iu"):
        exact = np.array(data, dtype=object)
        if dtype is not None or all(isinstance(item, Integral) for item in exact.flat):
            values = exact
    if dtype is not None:
        return _convert(values, dtype, obj)
    return _widest_integers(values, obj) if values.dtype == object else values


def require_numbers(values: NDArray[Any], obj: object) -> None:
    """Refuse `obj` if NumPy read it as text, times or objects."""
    if (found := DType(values.dtype)).kind == "V":
        raise TypeError(f"expected an array or numbers; got {show(obj)}, which reads as {found}")


def require_in_range(numbers: NDArray[Any], dtype: DType) -> None:
    """Refuse numbers that an integer `dtype` would wrap, as NumPy does. Floats are truncated."""
    scheme, width = dtype._encoding[:2]
    if scheme not in _INTEGERS or not numbers.size:
        return
    low = -(2 ** (width - 1)) if scheme == "int" else 0
    high = low + 2**width - 1
    for part in (numbers.real, numbers.imag) if numbers.dtype.kind == "c" else (numbers,):
        if np.any(part != part):
            raise ValueError(f"NaN has no value in {dtype}; replace it, or pass a float dtype")
        for number in (part.min(), part.max()):
            if number in (np.inf, -np.inf) or not low <= int(number) <= high:
                raise OverflowError(f"{number} is out of range for {dtype} ({low} to {high})")


def _is_nest(obj: object) -> TypeGuard[Iterable[Any]]:
    return is_sequence(obj) and not isinstance(obj, memoryview | array.array)


def _on_host(obj: object, rank_left: int) -> Any:
    """`obj`, with an ndarray for each array in it. Left to NumPy, their masks would be dropped."""
    if _is_nest(obj):
        if not rank_left:
            raise ValueError(f"it is nested more than {_MAX_RANK} deep")
        if _PYTHON_NUMBERS.issuperset(map(type, obj)):
            return obj
        return [_on_host(item, rank_left - 1) for item in obj]
    if (backend := backend_of(obj)) is None:
        return obj
    values = backend.to_host(obj)
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise ValueError(
            "an item's mask would be lost; say what masked elements become with "
            "x.filled(value), or join the items with numpy.ma.stack()"
        )
    return values if values.ndim else values[()]


def _may_be_rounded(values: NDArray[Any]) -> bool:
    # NumPy reads integers as float64 beside a float, and when only some of them fit int64.
    return values.dtype == np.float64 and bool(np.any(np.abs(values) >= 2**53))


def _widest_integers(numbers: NDArray[Any], obj: object) -> NDArray[Any]:
    if not all(isinstance(item, Integral) for item in numbers.flat):
        raise TypeError(f"no dtype holds {show(obj)} exactly; to round it, pass dtype='float64'")
    dtype = DType("int64" if numbers.min() < 0 else "uint64")
    try:
        return _convert(numbers, dtype, obj)
    except OverflowError as error:
        raise OverflowError(f"{error}; to round it, pass dtype='float64'") from None


def _convert(values: NDArray[Any], dtype: DType, obj: object) -> NDArray[Any]:
    if dtype.kind not in "bc" and _is_complex(values):
        raise TypeError(f"{dtype} cannot hold the complex {show(obj)}; pass a complex dtype")
    scheme, width, is_complex, _ = dtype._encoding
    if scheme in ("lookup", *SMALL_FLOATS) or (scheme, width, is_complex) == ("float", 16, True):
        widest = complex if is_complex else float
        return values.astype(widest) if values.dtype == object else values
    if is_complex and scheme in _INTEGERS:
        values = values.astype(np.promote_types(dtype.unpacked, complex))
        values.real, values.imag = np.trunc(values.real), np.trunc(values.imag)
    require_in_range(values, dtype)
    return values.astype(dtype.unpacked, copy=False)


def _is_complex(values: NDArray[Any]) -> bool:
    if values.dtype == object:
        return any(isinstance(item, complex | np.complexfloating) for item in values.flat)
    return DType(values.dtype).kind == "c"
