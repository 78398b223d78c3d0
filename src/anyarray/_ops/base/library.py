"""`Library`, the backend that holds an `ArrayBase`'s values, and the ways in and out of it."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.groups import is_lazy
from anyarray._contract.backend.registry import backend_of
from anyarray._contract.dtypes import NARROWER, DType
from anyarray._contract.dtypes.holding import require_held
from anyarray._ops.converting.asarray import asarray
from anyarray._ops.namespace import dtype_refusal, namespace_of, require_backend

# In the standard, `_NUMERIC` functions take no booleans, and `_ORDERING` ones no complex numbers.
_EXTREME_PLACES = frozenset({"argmax", "argmin"})
_LOCATING = _EXTREME_PLACES | {"argsort", "searchsorted"}
_ORDERING = _LOCATING | {"greater", "greater_equal", "less", "less_equal", "sort"}
_ORDERING |= {"max", "maximum", "min", "minimum"}
_NUMERIC = _ORDERING | {"absolute", "add", "matmul", "multiply", "tensordot"}


class Unsupported(NotImplementedError):
    """Raised by a recipe whose library cannot match NumPy's result. NumPy then does the work."""


class _Namespace:
    """A library's namespace, extended to booleans. A missing function raises `Unsupported`."""

    def __init__(self, xp: Any, *, orders_complex: bool) -> None:
        self._xp, self._orders_complex = xp, orders_complex

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self._xp, name):
            raise Unsupported
        function = getattr(self._xp, name)
        return functools.partial(self.call, name, function) if name in _NUMERIC else function

    def call(self, name: str, function: Callable[..., Any], *arrays: Any, **options: Any) -> Any:
        """Call the library's counterpart of NumPy's `name` on arrays that have one dtype."""
        xp, kind = self._xp, dtype_of(arrays[0]).kind
        if kind == "c" and name in (_EXTREME_PLACES if self._orders_complex else _ORDERING):
            raise Unsupported
        if kind != "b" or name not in _NUMERIC:
            return function(*arrays, **options)
        result = function(*(xp.astype(x, xp.int32) for x in arrays), **options)
        return result if name in _LOCATING else xp.astype(result, xp.bool)


class Library:
    """The library and the device of one array. Its methods take dtypes in NumPy's terms."""

    def __init__(self, like: Any) -> None:
        self.like = like
        self.backend = require_backend(like, "the result of unwrap()")
        self.lazy = is_lazy(self.backend)  # Reading a value would run a whole computation.

    @functools.cached_property
    def xp(self) -> Any:
        """The Array API namespace."""
        if (xp := namespace_of(self.like, self.backend)) is None:
            raise Unsupported
        return _Namespace(xp, orders_complex=self.backend.follows_numpy or self.backend.takes_numpy)

    def dtype(self, dtype: Any) -> Any:
        """The library's own dtype. Raises `TypeError` if it has no such dtype."""
        return self.backend.own_dtype(DType(dtype))

    def nearest(self, dtype: Any) -> DType:
        """`dtype` if the library has it, or else a substitute, such as float32 for float64."""
        wanted = DType(dtype)
        if dtype_refusal(self.backend, wanted) is not None:
            return DType(NARROWER.get(wanted.name, wanted.unpacked))
        return wanted

    def array(self, value: Any, dtype: Any = None) -> Any:
        """A number or any array as one of this library's, in the `nearest` dtype."""
        if backend_of(value) is None:
            value = np.asarray(value, dtype)
        asked = DType(dtype_of(value) if dtype is None else dtype)
        wanted = self.nearest(asked)
        if wanted != asked and isinstance(value, np.ndarray | np.generic):
            require_held(np.asarray(value), wanted)
        if backend_of(value) is self.backend:
            if dtype_of(value).kind == "c" and wanted.kind != "c":
                value = value != 0 if wanted.kind == "b" else self._real_part(value)
            return asarray(value, dtype=wanted)
        # A lazy or asynchronous library would see what the caller later writes to a shared array.
        return asarray(value, like=self.like, dtype=wanted, copy=True)

    def _real_part(self, x: Any) -> Any:
        message = "casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
        return self.xp.real(x)

    def broadcast(self, x: Any, shape: tuple[int, ...]) -> Any:
        """`x`, repeated to fill `shape`."""
        if _are_known(x.shape, shape):
            np.broadcast_to(np.broadcast_to(False, x.shape), shape)  # for NumPy's error
        return self.xp.broadcast_to(x, shape)

    def require_broadcastable(self, *arrays: Any) -> None:
        """Raise NumPy's error, and not the library's own, for shapes that do not broadcast."""
        shapes = [tuple(x.shape) for x in arrays]
        if _are_known(*shapes):
            np.broadcast_shapes(*shapes)

    def widen(self, value: Any, dtype: Any) -> Any:
        """Like `array`, for a promotion, which must not change the values."""
        if dtype_of(value) == np.uint32 and self.nearest(dtype) == np.int32:
            raise Unsupported
        integers = DType(dtype)._integers
        if type(value) is int and integers is not None and value not in integers:
            raise Unsupported  # NumPy compares with such a number, and clips to it.
        return self.array(value, dtype)

    def promote(self, *values: Any) -> list[Any]:
        """Numbers and arrays as this library's, in the dtype to which NumPy would promote them."""
        common = np.result_type(*(v if is_weak(v) else dtype_of(v) for v in values))
        return [self.widen(value, common) for value in values]


def _are_known(*shapes: tuple[Any, ...]) -> bool:
    return all(type(size) is int for shape in shapes for size in shape)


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
