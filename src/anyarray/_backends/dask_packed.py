"""A Dask array of packed integers, which gives the numbers that the native array gives.

Dask infers dtypes by asking NumPy, so the array shows the dtype that it computes in, int64, and
whatever Dask does with it is safe. It also remembers the packed dtype and a graph of narrower
blocks. Those serve where the packed dtype matters, as for `~`, and where they are faster.
"""

# Dask's methods have no annotations.
# mypy: disable-error-code="no-untyped-call, override"

import functools
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType, promotion

_MOVING_METHODS = "__getitem__ conj copy flatten persist ravel rechunk repeat reshape squeeze"
_MOVING_METHODS += " swapaxes transpose"
_JOINS = (np.concatenate, np.dstack, np.hstack, np.stack, np.vstack)
_MOVES: set[Any] = {np.broadcast_to, np.expand_dims, np.flip, np.moveaxis, np.ravel, np.repeat}
_MOVES |= {np.reshape, np.roll, np.squeeze, np.swapaxes, np.take, np.tile, np.transpose}


def shown_dtype(dtype: DType) -> np.dtype[Any]:
    """The dtype of the Dask array. Dask would sum float16 in float16, where NumPy widens it."""
    return np.dtype(np.float32) if dtype.unpacked == np.float16 else dtype._computed


def computing_as(dtype: DType, narrow: Any) -> Any:
    """Wrap `narrow`, a Dask array of unpacked `dtype` values, so that it promotes as `dtype`."""
    wide = narrow.astype(shown_dtype(dtype))
    if not dtype._is_packed or (dtype.kind in "fc" and dtype._integers is None):
        return wide
    array = PackedArray(wide.dask, wide.name, wide.chunks, meta=wide._meta)
    array._packed = dtype, narrow, (array.name, array.chunks)
    return array


class PackedArray(da.Array):
    """A Dask array of real or complex packed integers, which remembers their packed dtype."""

    _packed: tuple[DType, Any, object]  # the dtype, the narrow array, and the state they go with

    def __reduce__(self) -> tuple[Any, ...]:
        return (computing_as, packed) if (packed := _origin(self)) else _plain(self).__reduce__()

    def __dask_postpersist__(self) -> tuple[Any, ...]:
        rebuild, arguments = _plain(self).__dask_postpersist__()
        if not (packed := _origin(self)):
            return rebuild, arguments
        return lambda *args, **kw: computing_as(packed[0], rebuild(*args, **kw)), arguments

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and all(map(_is_known, inputs)):
            return _elementwise(ufunc, inputs, as_operator=False)
        return super().__array_ufunc__(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if args and (function in _MOVES or function in _JOINS):
            sources = [*map(_origin, args[0] if function in _JOINS else args[:1])]
            if all(source and source[0] == sources[0][0] for source in sources):
                narrow = [source[1] for source in sources]
                moved = function(narrow if function in _JOINS else narrow[0], *args[1:], **options)
                return computing_as(sources[0][0], moved)
        if function in promotion.PROMOTERS and not any(isinstance(x, list | tuple) for x in args):
            arrays = [x for x in args if _is_known(x)]
            if (common := promotion.common_dtype([*map(_term, arrays)])).kind in "fc":
                cast = [
                    x.astype(common) if _origin(x) and x.dtype != bool else _plain(x) for x in args
                ]
                return function(*cast, **{name: _plain(x) for name, x in options.items()})
        if function in (np.real, np.imag) and args:
            return getattr(self, function.__name__)
        return super().__array_function__(function, types, args, options)

    def sum(self, axis: Any = None, dtype: Any = None, *args: Any, **options: Any) -> Any:
        """The sum, computed from the narrow blocks without widening them first."""
        values = packed[1] if (packed := _origin(self)) else _plain(self)
        return values.sum(axis, self.dtype if dtype is None and packed else dtype, *args, **options)

    @property
    def real(self) -> Any:
        """The real part, which holds integers."""
        return self._part("real")

    @property
    def imag(self) -> Any:
        """The imaginary part, which holds integers."""
        return self._part("imag")

    def _part(self, name: str) -> Any:
        if not (packed := _origin(self)):
            return getattr(_plain(self), name)
        dtype, narrow = packed
        return computing_as(dtypes.component(dtype), getattr(narrow, name).astype(np.int64))


def _origin(x: Any) -> Any:
    """The packed dtype and narrow array of a `PackedArray` not since written; otherwise `None`."""
    is_current = isinstance(x, PackedArray) and x._packed[2] == (x.name, x.chunks)
    return x._packed[:2] if is_current else None


def _plain(x: Any) -> Any:
    return da.Array(x.dask, x.name, x.chunks, meta=x._meta) if isinstance(x, PackedArray) else x


def _elementwise(ufunc: np.ufunc, operands: tuple[Any, ...], *, as_operator: bool) -> Any:
    terms = [*map(_term, operands)]
    ufunc, extra = promotion.within_bits(ufunc, terms[0])
    operands, terms = (*operands, *extra), [*terms, *extra]
    values = [
        _cast(x, dtype)
        for x, dtype in zip(operands, promotion.ufunc_dtypes(ufunc, terms), strict=True)
    ]
    result = (promotion.OPERATORS[ufunc] if as_operator else ufunc)(*values)
    kept = promotion.kept_dtype(ufunc, terms)
    return result if kept is None else computing_as(kept, result.astype(kept.unpacked))


def _cast(x: Any, dtype: np.dtype[Any] | None) -> Any:
    if dtype is None:
        return _plain(x)
    return x.astype(dtype) if hasattr(x, "astype") else np.asarray(x, dtype)[()]


def _is_known(x: object) -> bool:
    """Whether Dask computes with an operand, and does not leave that to the operand's class."""
    return isinstance(x, int | float | complex | list | tuple | da.Array | np.ndarray | np.generic)


def _term(x: Any) -> promotion.Term:
    return packed[0] if (packed := _origin(x)) else promotion.term_of(x)


def _operator(name: str, ufunc: np.ufunc, *, reflected: bool) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if not all(map(_is_known, operands)):
            return getattr(da.Array, name)(*operands)
        return _elementwise(ufunc, operands[::-1] if reflected else operands, as_operator=True)

    return method


def _from_narrow(name: str, finish: Callable[[DType, Any], Any]) -> Callable[..., Any]:
    @functools.wraps(getattr(da.Array, name))
    def method(self: PackedArray, *args: Any, **options: Any) -> Any:
        if not (packed := _origin(self)):
            return getattr(_plain(self), name)(*args, **options)
        return finish(packed[0], getattr(packed[1], name)(*args, **options))

    return method


def _define_methods() -> None:
    for ufunc, function in promotion.OPERATORS.items():
        stem = function.__name__.rstrip("_")
        for name, reflected in ((f"__{stem}__", False), (f"__r{stem}__", True)):
            if hasattr(da.Array, name):
                setattr(PackedArray, name, _operator(name, ufunc, reflected=reflected))
    for name in _MOVING_METHODS.split():
        setattr(PackedArray, name, _from_narrow(name, computing_as))
    # An integer's width changes none of these. We copy because `astype` may return `self`.
    for name in ("astype", "mean", "std", "var"):
        setattr(PackedArray, name, _from_narrow(name, lambda dtype, result: result.copy()))


_define_methods()
