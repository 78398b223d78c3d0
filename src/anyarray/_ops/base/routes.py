"""The three routes that a computation can take: by name, by recipe, or through the host."""

import contextlib
import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._contract.recognition import backend_of
from anyarray._ops.base import indexing, recipes
from anyarray._ops.base.library import Library, to_host
from anyarray._ops.convert import asarray

# How libraries say that they lack a function, an option or a dtype. Some say the same of bad
# input, which NumPy then explains.
_DECLINED = (TypeError, AttributeError, RuntimeError, OverflowError)

OPERATORS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.matmul: operator.matmul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: operator.abs,
    np.invert: operator.invert,
}


def call(name: str, x: Any, /, *args: Any, **options: Any) -> Any:
    """What NumPy's method `name` gives for the values of `x`, in the library of `x`."""
    return _route(x, functools.partial(_by_name, name), recipes.RECIPES[name], x, *args, **options)


def operate(ufunc: np.ufunc, like: Any, /, *operands: Any) -> Any:
    """What the operator that stands for `ufunc` gives, in the library of `like`."""
    function = OPERATORS[ufunc]
    return _route(
        like,
        lambda _, *operands: function(*operands),
        lambda library, *operands: recipes.operate(library, ufunc, function, *operands),
        *operands,
    )


def _by_name(name: str, module: Any, x: Any, /, *args: Any, **options: Any) -> Any:
    if name == "update":
        return indexing.update_a_copy(module, x, *args)
    if name in ("imag", "ptp", "real", "sort"):  # no methods, or none that return a result
        return getattr(module, name)(x, *args, **options)
    return getattr(x, name)(*args, **options)


def _route(
    like: Any, direct: Callable[..., Any], recipe: Callable[..., Any], /, *args: Any, **options: Any
) -> Any:
    library = Library(like)
    if "dtype" in options:
        library.dtype(options["dtype"])  # No route may substitute another for the one asked for.
    if library.backend.name == "numpy":
        return _apply(direct, np, to_host, args, options)
    if library.backend.name == "cupy":
        with contextlib.suppress(*_DECLINED):
            move = functools.partial(_to_device, like)
            return _apply(direct, sys.modules["cupy"], move, args, options)
    with contextlib.suppress(*_DECLINED):
        return recipe(library, *args, **options)
    return _through_host(library, direct, args, options)


def _apply(
    direct: Callable[..., Any],
    module: Any,
    move: Callable[[Any], Any],
    args: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    result = direct(module, *move(args), **{name: move(value) for name, value in options.items()})
    return np.asarray(result) if isinstance(result, np.generic) else result


def _to_device(like: Any, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_to_device(like, item) for item in value)
    if isinstance(value, np.generic) or backend_of(value) in (None, backend_of(like)):
        return value
    return asarray(value, like=like)


def _through_host(
    library: Library, direct: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = library.backend.name
    if options.get("copy") is False:
        raise ValueError(f"copy=False, but {name} cannot promise that; pass copy=None")
    result = _apply(direct, np, to_host, args, options)
    if isinstance(result, tuple):
        return tuple(map(library.array, result))
    if result.dtype.kind not in "biu" and _has_gradient((*args, *options.values())):
        raise TypeError(
            f"{name} cannot compute this with these dtypes and options, and NumPy would lose the "
            "gradient; detach the values first"
        )
    return library.array(result)


def _has_gradient(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(_has_gradient, value))
    return getattr(value, "requires_grad", False)
