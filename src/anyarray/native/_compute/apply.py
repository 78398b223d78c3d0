"""`apply`, the one path by which a native array computes.

Operators, methods, NumPy's ufuncs and functions, and the namespace all call it. It reads the
operands, unpacks them to the dtypes that `promotion` names, calls NumPy or CuPy, and delivers.
For large elementwise operations, products and folds, `tiled` has it do so on one tile at a time.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.dtypes.promotion import BITWISE, kept_dtype, term_of, within_bits
from anyarray._ops.converting.python_data import plain_ndarray
from anyarray.native._compute import operands, overflow
from anyarray.native._compute.core import NativeCore, is_subclass
from anyarray.native._compute.engine import counterpart
from anyarray.native._compute.operands import Call, Function, each, leaves, unpacked, widened
from anyarray.native._compute.outputs import Outputs, Part, as_native
from anyarray.native._compute.tiled import elementwise, folds, products
from anyarray.native._compute.tiled.contraction import PRODUCTS, with_subscripts
from anyarray.native._copy.assign import duplicate
from anyarray.native._copy.checked_store import converted
from anyarray.native._memory.space import HOST

_NOT_ARRAYS = frozenset({int, float, complex, bool, str, type(None)})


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
    if (ready := _unpack_simple_call(like, function, method, args, options)) is not None:
        return as_native(like, (engine or getattr(function, method))(*ready, **options))

    options = dict(options)
    out, asked = options.pop("out", None), _take_packed_dtype(options)
    stays_narrow = moves or method == "at" or _updates_plain(args, out)
    with like._computing():
        args, options = each(like._read, [*args]), each(like._read, options)
        args = with_subscripts(args) if function is np.einsum else args
        for place, x in enumerate(args[: _operand_count(function, args)]):
            args[place] = _as_array(like, x) if type(x) in (list, tuple) else x
        call = Call(like, function, method, args, options, out, engine, moves, stays_narrow, asked)
        tiled = products if function in PRODUCTS else folds if folds.suit(call) else elementwise
        result = tiled.computed(call, _at_once)
        return _at_once(call, Part()) if result is NotImplemented else result


def _at_once(call: Call, part: Part) -> Any:
    """Make a call with its operands unpacked whole."""
    like, function, method, args, options, out, engine, moves, stays_narrow, asked = call
    items = [*leaves([args, options])]
    has_subclass = _has_subclass(function, items)
    outputs = None if out is None else Outputs(like, out, items, stays_narrow)
    if asked and (has_subclass or (outputs and outputs.packed_dtype != asked)):
        raise TypeError(f"dtype={asked} needs an out= of that dtype, or none, and plain arrays")

    kept = None
    has_dtype = options.get("dtype") is not None or "signature" in options
    if not stays_narrow and isinstance(function, np.ufunc):
        target = outputs.packed_dtype if outputs else None
        function, args, kept = _plan_ufunc(function, method, args, options, has_dtype, target)
    elif not stays_narrow:
        args, options = operands.for_function(function, [args, options], has_dtype=has_dtype)
    args, options = each(unpacked, args), each(unpacked, options)

    run = functools.partial(engine or counterpart(like._view.space, function, method), *args)
    is_ufunc_call = isinstance(function, np.ufunc) and method == "__call__"
    if outputs is not None:
        may_wrap = overflow.may_hide(function, outputs.packed_dtype)
        if may_wrap and is_ufunc_call and not has_subclass:
            run = functools.partial(_without_wrapping, like, function, run, args)
        is_elementwise = (is_ufunc_call and function not in PRODUCTS) or function is np.clip
        # NumPy's `dot` would refuse an `out=` of another dtype or layout, which tiles accept.
        takes_out = function is not np.dot or has_subclass or is_subclass(out)
        return outputs.write(run, options, part, broadcasts=is_elementwise, takes_out=takes_out)
    if "where" in options and isinstance(function, np.ufunc):
        options["out"] = None if function.nout == 1 else (None,) * function.nout
    result = run(**options)
    if has_subclass:
        return result
    result = as_native(like, result)
    if asked is not None:
        pack = functools.partial(converted, dtype=asked, locate=part.locate)
        is_each = isinstance(function, np.ufunc)
        return _changed(result, lambda x: x._of(pack(x._view)), is_each=is_each)
    if kept is not None:
        return result._of(duplicate(result._view, dtype=kept))
    return _changed(result, lambda x: like._wrap_moved(x.unwrap())) if moves else result


def _unpack_simple_call(
    like: NativeCore, function: Function, method: str, args: Sequence[Any], options: dict[str, Any]
) -> list[Any] | None:
    """The arguments as NumPy takes them, for a call on the host that needs no more than that.

    Gives `None` if there is an `out=`, a `dtype=`, an array of another kind, a packed result,
    or so many packed elements that they are better taken in tiles.
    """
    if like._view.memory.space is not HOST or options.get("dtype") is not None:
        return None
    for option in options.values():
        if type(option) not in _NOT_ARRAYS:
            return None
    ready, has_packed = [], False
    for x in args:
        if type(x) is type(like):
            if x._view.dtype._is_packed and x._view.memory.space is HOST:
                x, has_packed = x._view, True
            elif (x := x._view.plain()) is None:
                return None
        elif type(x) not in _NOT_ARRAYS and not (type(x) is np.ndarray and x.dtype.isbuiltin == 1):
            return None
        ready.append(x)
    if not has_packed:
        return None if like._view.dtype._is_packed else ready
    if not isinstance(function, np.ufunc) or function in BITWISE or method != "__call__" or options:
        return None
    limit = HOST.tile_size // 64 if function.signature else HOST.tile_size
    for x in ready:
        if type(x) not in _NOT_ARRAYS and x.size > limit:
            return None
    return operands.for_ufunc(function, ready, None)


def _take_packed_dtype(options: dict[str, Any]) -> DType | None:
    """Replace a packed `dtype=` by the dtype that it computes in, and give the packed one."""
    if options.get("dtype") is None or not (asked := DType(options["dtype"]))._is_packed:
        return None
    options["dtype"] = asked._computed
    return asked


def _updates_plain(args: Sequence[Any], out: Any) -> bool:
    """Whether an array of NumPy's dtypes is updated in place, and so keeps NumPy's rules."""
    first = out[0] if isinstance(out, tuple) else out
    return first is not None and bool(args) and args[0] is first and not DType(first)._is_packed


def _operand_count(function: Function, args: Sequence[Any]) -> int:
    """How many of the first arguments are known to stand for arrays, if they are lists."""
    if function is np.einsum:
        return len(args) if isinstance(args[0], str) else 0
    return len(args) if isinstance(function, np.ufunc) else 2 if function in PRODUCTS else 0


def _as_array(like: NativeCore, nest: Any) -> Any:
    for array in filter(is_subclass, leaves(nest)):
        plain_ndarray(array, "an array made from a sequence")
    return like._view.space.xp.asarray(each(widened, nest))


def _has_subclass(function: Function, items: list[Any]) -> bool:
    """Whether an operand has units, a mask or the like. Its class then decides the result."""
    subclasses = [*filter(is_subclass, items)]
    if not isinstance(function, np.ufunc) or function.signature:
        for array in filter(np.ma.is_masked, subclasses):  # NumPy would overlook the mask.
            plain_ndarray(array, f"the result of {function.__name__}()")
    return bool(subclasses)


def _plan_ufunc(
    ufunc: np.ufunc,
    method: str,
    args: list[Any],
    options: dict[str, Any],
    has_dtype: bool,
    target: DType | None,
) -> tuple[np.ufunc, list[Any], DType | None]:
    """The ufunc to call, its operands, and the packed dtype that its result stays in, if any."""
    if method in ("__call__", "outer"):
        ufunc, extra = within_bits(ufunc, term_of(args[0]))
        args = [*args, *extra]
        if has_dtype or not any(map(operands.is_packed, args)):
            return ufunc, args, None
        kept = kept_dtype(ufunc, [*map(term_of, args)])
        return ufunc, operands.for_ufunc(ufunc, args, target), kept
    # The other methods fold the elements of their first operand.
    if has_dtype:
        return ufunc, args, None
    kept = None if "initial" in options else kept_dtype(ufunc, [term_of(args[0])] * 2)
    return ufunc, args if kept else [widened(args[0]), *args[1:]], kept


def _without_wrapping(like: NativeCore, ufunc: Any, call: Any, args: Any, **options: Any) -> Any:
    result, space = call(**options), like._view.space
    if result.dtype.kind not in "iu" or result.dtype.itemsize < 8:  # chosen so as not to wrap
        return result
    first, *others = args
    estimator, floats = overflow.in_floats(space.xp, ufunc, *others)
    with np.errstate(all="ignore"):
        estimate = counterpart(space, estimator)(space.xp.asarray(first, np.float64), *floats)
    return overflow.saturated(space.xp, result, estimate)


def _changed(result: Any, change: Function, *, is_each: bool = False) -> Any:
    """A result after `change`. Of several, only the first is changed, unless `is_each`."""
    if not isinstance(result, tuple):
        return change(result)
    items = [change(x) if is_each or not position else x for position, x in enumerate(result)]
    return type(result)(*items) if hasattr(result, "_fields") else tuple(items)
