"""The short way for small calls on the host, by a plan that is cached for the operands' dtypes.

Each function gives `None`, having done nothing, for a call that it leaves to the long way.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from anyarray._contract.dtypes import DType, promotion
from anyarray._kernels._loops import Format, fold_whole, hold_result, read_operands, terms_of
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.outputs import as_native
from anyarray.native._copy.formats import format_of, is_builtin, unpacking
from anyarray.native._memory.space import HOST

_Array = TypeVar("_Array", bound=NativeCore)
_Reader = Format | Callable[[Any], Any] | None  # how an operand becomes what NumPy takes
# What to call, a reader for each operand, and the format that the result is to have, if any.
_Plan = tuple[Callable[..., Any], tuple[_Reader, ...], Format | None]

_CALLS_IN_A_TILE = 64  # A small call has at most this fraction of a tile's elements.
_BITWISE = frozenset(promotion.BITWISE)  # whose dtype depends on the value of a Python integer
_FOLDS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def small_ufunc(like: _Array, ufunc: np.ufunc, operands: tuple[Any, ...]) -> _Array | None:
    """`ufunc(*operands)`, for native arrays, ndarrays and numbers."""
    terms = terms_of(operands, HOST.tile_size // _CALLS_IN_A_TILE, ufunc in _BITWISE)
    if terms is None or (plan := _plan_ufunc(ufunc, *terms)) is None:
        return None
    function, readers, kept = plan
    result = function(*read_operands(operands, readers))
    array = hold_result(like, result, kept)
    return as_native(like, result) if array is None else array


def small_reduction(x: _Array, name: str, axis: Any, options: dict[str, Any]) -> _Array | None:
    """NumPy's reduction `name`, if no option is set but `keepdims` and `ddof`."""
    get, operands = options.get, (x,)
    if not (get("dtype") is get("initial") is get("mean") is None and get("where", True) is True):
        return None
    keepdims, terms = get("keepdims"), terms_of(operands, HOST.tile_size // _CALLS_IN_A_TILE, False)
    if terms is None or type(keepdims) is not bool:
        return None
    function, readers, total = _plan_reduction(name, terms[0])
    if (
        total
        and axis is None
        and not keepdims
        and (array := fold_whole(x, name, total)) is not None
    ):
        return array
    (values,) = read_operands(operands, readers)
    if name in _FOLDS:
        result = function(values, axis, None, None, keepdims)
    else:
        spread = {} if get("ddof") is None else {"ddof": options["ddof"]}
        result = function(values, axis=axis, keepdims=keepdims, **spread)
    array = hold_result(x, result, None)
    return x.wrap(result) if array is None else array


@functools.lru_cache(maxsize=1024)
def _plan_reduction(name: str, format: Format) -> _Plan:
    owner = np if name == "ptp" else np.ndarray  # A method is quicker, but this one is gone.
    function = _FOLDS[name].reduce if name in _FOLDS else getattr(owner, name)
    computed = format.dtype._computed
    total = format_of(computed) if computed == np.int64 else None
    return function, (unpacking(format.dtype, computed),), total


@functools.lru_cache(maxsize=1024, typed=True)
def _plan_ufunc(ufunc: np.ufunc, *given: Any) -> _Plan | None:
    terms = [term for term in map(_term, given) if term is not None]
    if ufunc.signature or not len(terms) == len(given) == ufunc.nin:
        return None
    if not any(isinstance(term, DType) and term._is_packed for term in terms):
        return ufunc, tuple(_reader(x, None) for x in given), None
    ufunc, extra = promotion.within_bits(ufunc, terms[0])
    terms += extra
    try:
        casts = promotion.ufunc_dtypes(ufunc, terms)
    except TypeError:
        return None
    kept = promotion.kept_dtype(ufunc, terms)
    function = (lambda x: ufunc(x, *extra)) if extra else ufunc
    return function, tuple(map(_reader, given, casts)), None if kept is None else format_of(kept)


def _term(given: Any) -> promotion.Term | None:
    """What promotion sees of an item of `terms_of`; `None` unless it stands for plain numbers."""
    if isinstance(given, Format):
        return given.dtype  # type: ignore[no-any-return]
    if isinstance(given, int):
        return given
    if isinstance(given, type) and not issubclass(given, np.generic):
        return given()  # type: ignore[return-value]  # a zero of that type
    if isinstance(given, type) and given.__module__ != "numpy":
        return None
    return DType(given) if is_builtin(np.dtype(given)) else None


def _reader(given: Any, cast: np.dtype[Any] | None) -> _Reader:
    if isinstance(given, Format):
        return given if cast is None else unpacking(given.dtype, cast)
    if cast is None:
        return None
    return operator.methodcaller("astype", cast) if isinstance(given, np.dtype) else cast.type
