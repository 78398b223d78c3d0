"""`apply`, the one path by which a native array computes.

Operators, methods, NumPy's ufuncs and functions, and the namespace all call it. It reads the
operands, unpacks them to the dtypes that `promotion` names, calls NumPy or CuPy, and delivers.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType
from anyarray._contract.promotion import (
    common_dtype,
    kept_dtype,
    term_of,
    ufunc_dtypes,
    within_bits,
)
from anyarray._ops.python_data import plain_ndarray
from anyarray.native._convert import unpack, unpacked_in_place
from anyarray.native._core import NativeCore, is_subclass
from anyarray.native._function_kinds import PROMOTERS, READERS
from anyarray.native._outputs import as_native, write_results
from anyarray.native._stores import converted
from anyarray.native._transfer import duplicate
from anyarray.native._view import View

Function = Callable[..., Any]

_NOT_ARRAYS = frozenset({int, float, complex, bool, str, type(None)})
_ELEMENTWISE = ("__call__", "outer")  # of a ufunc's methods


def apply(
    like: NativeCore,
    function: Function,
    args: Sequence[Any],
    options: dict[str, Any],
    *,
    method: str = "__call__",
    engine: Function | None = None,
    moves: bool = False,
) -> Any:
    """NumPy's `function(*args, **options)`, on the device of `like`.

    Parameters
    ----------
    options
        Any `out` is among them, and not among `args`.
    method
        Of a ufunc, such as `reduce`.
    engine
        What to call in place of `function` or of CuPy's counterpart.
    moves
        Whether the elements of the first result all come from `like`, and so keep its dtype.
    """
    if (plain := _plain_arguments(like, args, options)) is not None:
        return as_native(like, (engine or getattr(function, method))(*plain, **options))

    options = dict(options)
    out, asked = options.pop("out", None), _take_packed_dtype(options)
    # One of NumPy's dtypes that the user names, or updates in place, keeps NumPy's rules.
    is_named = options.get("dtype") is not None or "signature" in options
    is_named = is_named or method == "at" or (out is not None and _updates_plain(args, out))
    with like._computing():
        args, options = _each(like._read, [*args]), _each(like._read, options)
        has_subclass = _has_subclass(function, [args, options])
        kept = None
        if not isinstance(function, np.ufunc):
            if not (is_named or moves or function in READERS):
                args, options = _widened_for_function(function, [args, options])
        else:
            xp = like._view.space.xp
            args = [xp.asarray(_each(_unpacked, x)) if type(x) is list else x for x in args]
            if method in _ELEMENTWISE:
                function, args, kept = _widened_for_ufunc(function, args, is_named)
            elif not is_named:
                args[0] = _unpacked_wide(args[0])
        args, options = _each(_unpacked, args), _each(_unpacked, options)

        call = functools.partial(engine or like._view.space.counterpart(function, method), *args)
        if out is not None:
            broadcasts = isinstance(function, np.ufunc) and method == "__call__"
            return write_results(like, call, options, out, broadcasts, has_subclass)
        if "where" in options and isinstance(function, np.ufunc):
            options["out"] = None if function.nout == 1 else (None,) * function.nout
        result = call(**options)
        if has_subclass:
            return result
        return _packed(as_native(like, result), like if moves else None, kept, asked)


def _plain_arguments(like: NativeCore, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """The arguments as NumPy takes them, if there is nothing to unpack or to decide."""
    if like._plain() is None or options.get("dtype") is not None:
        return None
    for option in options.values():
        if type(option) not in _NOT_ARRAYS:
            return None
    plain = []
    for x in args:
        if type(x) in _NOT_ARRAYS or (type(x) is np.ndarray and x.dtype.isbuiltin == 1):
            plain.append(x)
        elif isinstance(x, NativeCore) and (values := x._plain()) is not None:
            plain.append(values)
        else:
            return None
    return plain


def _take_packed_dtype(options: dict[str, Any]) -> DType | None:
    """Nothing computes in a packed `dtype=`: the result is stored in it afterwards."""
    if options.get("dtype") is None or not (asked := DType(options["dtype"]))._is_packed:
        return None
    options["dtype"] = asked._computed
    return asked


def _updates_plain(args: Sequence[Any], out: Any) -> bool:
    first = out[0] if isinstance(out, tuple) else out
    return bool(args) and args[0] is first and not dtypes.dtype(first)._is_packed


def _has_subclass(function: Function, operands: Any) -> bool:
    """Whether an operand has units, a mask or the like. Its class then decides the result."""
    subclasses = [*filter(is_subclass, _leaves(operands))]
    if not isinstance(function, np.ufunc) or function.signature:
        for array in filter(np.ma.is_masked, subclasses):  # NumPy would overlook the mask.
            plain_ndarray(array, f"the result of {function.__name__}()")
    return bool(subclasses)


def _widened_for_ufunc(
    ufunc: np.ufunc, args: list[Any], is_named: bool
) -> tuple[np.ufunc, list[Any], DType | None]:
    """The ufunc to call, its operands, and the packed dtype that its result stays in, if any."""
    ufunc, extra = within_bits(ufunc, term_of(args[0]))
    args = [*args, *extra]
    if is_named or not any(isinstance(x, View) and x.dtype._is_packed for x in args):
        return ufunc, args, None
    terms = [*map(term_of, args)]
    return ufunc, [*map(_unpacked, args, ufunc_dtypes(ufunc, terms))], kept_dtype(ufunc, terms)


def _widened_for_function(function: Function, operands: Any) -> Any:
    if function not in PROMOTERS:
        return _each(_unpacked_wide, operands)
    inexact_or_typed = float | complex | View | np.ndarray | np.generic
    terms = [term_of(x) for x in _leaves(operands) if isinstance(x, inexact_or_typed)]
    common = common_dtype(terms)

    def widened(x: Any) -> Any:
        is_number = isinstance(x, View) and x.dtype.kind != "b"  # and not a condition
        return _unpacked(x, common) if is_number and common.kind in "fc" else _unpacked_wide(x)

    return _each(widened, operands)


def _unpacked_wide(operand: Any) -> Any:
    return _unpacked(operand, operand.dtype._computed) if isinstance(operand, View) else operand


def _unpacked(operand: Any, dtype: np.dtype[Any] | None = None) -> Any:
    """A view as an array of NumPy or CuPy, in `dtype` if it is packed. The rest passes through."""
    if not isinstance(operand, View):
        return operand
    is_packed = operand.dtype._is_packed
    if not is_packed and (shared := unpacked_in_place(operand)) is not None:
        return shared
    values = unpack(operand, dtype if is_packed else None)
    if operand.space.on_host:
        values.flags.writeable = False  # A write would be lost or unchecked, so it had better fail.
    return values


def _packed(result: Any, model: NativeCore | None, kept: DType | None, asked: DType | None) -> Any:
    """`result`, in whichever packed dtype it is to have."""
    if asked is not None:
        return result._of(converted(result._view, asked))
    if kept is not None:
        return result._of(duplicate(result._view, dtype=kept))
    if model is None:
        return result
    if isinstance(result, tuple):
        return (model._wrap_moved(result[0].unwrap()), *result[1:])
    return model._wrap_moved(result.unwrap())


def _each(change: Function, nest: Any) -> Any:
    """The same lists, tuples and dicts, with every other item changed."""
    if type(nest) is dict:
        return {name: _each(change, item) for name, item in nest.items()}
    if type(nest) in (list, tuple):
        return type(nest)(_each(change, item) for item in nest)
    return change(nest)


def _leaves(nest: Any) -> Iterator[Any]:
    if type(nest) in (dict, list, tuple):
        for item in nest.values() if type(nest) is dict else nest:
            yield from _leaves(item)
    else:
        yield nest
