"""`Library`, the backend that holds an `ArrayBase`'s values, and the ways in and out of it."""

import functools
from typing import Any

import numpy as np

from anyarray._contract.describe import describe
from anyarray._contract.dtypes import NARROWER, DType
from anyarray._contract.recognition import backend_of
from anyarray._ops.convert import asarray
from anyarray._ops.namespace import require_backend
from anyarray._ops.python_data import require_in_range


class Library:
    """The library and the device of one array. Its methods take dtypes in NumPy's terms."""

    def __init__(self, like: Any) -> None:
        self.like = like
        self.backend = require_backend(like, "the result of unwrap()")

    @functools.cached_property
    def xp(self) -> Any:
        """The Array API namespace."""
        return self.backend.namespace(self.like)

    def dtype(self, dtype: Any) -> Any:
        """The library's own dtype. Raises `TypeError` if it has no such dtype."""
        return self.backend.own_dtype(DType(dtype))

    @property
    def lazy(self) -> bool:
        """Whether reading a value would run a whole computation."""
        return self.backend.name == "dask"

    def nearest(self, dtype: Any) -> DType:
        """`dtype` or, if the library lacks it, what stands in for it: 32 bits for 64."""
        wanted = DType(dtype)
        try:
            self.dtype(wanted)
        except TypeError:
            return DType(NARROWER.get(wanted.name, wanted.unpacked))
        return wanted

    def array(self, value: Any, dtype: Any = None) -> Any:
        """A number or any array as one of this library's, in the `nearest` dtype."""
        if backend_of(value) is None:
            value = np.asarray(value, dtype)
        asked = DType(dtype_of(value) if dtype is None else dtype)
        wanted = self.nearest(asked)
        if wanted != asked and isinstance(value, np.ndarray | np.generic):
            require_in_range(np.asarray(value), wanted)
        if backend_of(value) is self.backend:
            return asarray(value, dtype=wanted)
        # A lazy or asynchronous library would see what the caller later writes to a shared array.
        return asarray(value, like=self.like, dtype=wanted, copy=True)

    def widen(self, value: Any, dtype: Any) -> Any:
        """Like `array`, for a promotion, which must not change the values."""
        if dtype_of(value) == np.uint32 and self.nearest(dtype) == np.int32:
            raise NotImplementedError
        return self.array(value, dtype)

    def promote(self, *values: Any) -> list[Any]:
        """Numbers and arrays as this library's, in the dtype to which NumPy would promote them."""
        common = np.result_type(*(v if is_weak(v) else dtype_of(v) for v in values))
        return [self.widen(value, common) for value in values]


def is_weak(value: object) -> bool:
    """Whether `value` is a Python number, which takes the dtype of the array that it meets."""
    return type(value) in (int, float, complex)


def dtype_of(value: Any) -> np.dtype[Any]:
    """The NumPy dtype of a number or of any array."""
    if backend_of(value) is None:
        return np.asarray(value).dtype
    return numpy_dtype(describe(value).dtype)


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    """`dtype` as NumPy has it or, failing that, unpacked."""
    return dtype.unpacked if dtype._twin is None else dtype._twin


def to_host(value: Any) -> Any:
    """Any array as an ndarray, in tuples too. The rest passes through."""
    if isinstance(value, tuple):
        return tuple(map(to_host, value))
    backend = backend_of(value)
    return value if backend is None else backend.to_host(value)
