"""How a function of the standard reaches the one of the same name in NumPy or CuPy."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.array.aliases import ArrayLike
from anyarray._contract.dtypes import DTypeLike
from anyarray.native._api.creation import asarray
from anyarray.native._array.array import NativeArray
from anyarray.native._compute.apply import apply
from anyarray.native._compute.engine import standard
from anyarray.native._compute.short import small_ufunc
from anyarray.native._memory.space import HOST

Operand: TypeAlias = NativeArray | ArrayLike
"""A native array, or an array or a number that `asarray` can make into one."""
Axes: TypeAlias = int | Sequence[int] | None

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PASSED_AS_THEY_ARE = frozenset({int, float, complex, bool, type(None)})


def native(x: Operand) -> NativeArray:
    """`x` as a native array."""
    return x if isinstance(x, NativeArray) else asarray(x)


def named(name: str, function: _Function) -> _Function:
    """Give a function made from a table the name under which users, and pickle, find it."""
    *package, function.__name__ = f"anyarray.native.{name}".split(".")
    function.__module__, function.__qualname__ = ".".join(package), function.__name__
    function.__doc__ = f"The standard's `{name}`: what NumPy gives, with packed integers as int64."
    return function


def compute(name: str, /, *operands: Any, **options: Any) -> NativeArray:
    """Call the standard's function `name`, which returns one array."""
    result = _apply_named(_model(operands), name, operands, options)
    if type(result) in _PASSED_AS_THEY_ARE:  # NumPy gives a few results as Python's numbers.
        return _model(operands).wrap(result)
    return result  # type: ignore[no-any-return]


def compute_several(name: str, x: Operand, /, *, moves: bool = False, **options: Any) -> Any:
    """Call the standard's function `name`, which returns a tuple. `moves` is as for `apply`."""
    x = native(x)
    return _apply_named(x, name, (x,), options, moves=moves)


def moved(name: str, x: Operand, /, *operands: Any, **options: Any) -> NativeArray:
    """As `compute`, for a function that only moves the elements of `x`: they stay packed."""
    x = native(x)
    result: NativeArray = _apply_named(x, name, (x, *operands), options, moves=True)
    return result


def _apply_named(
    like: NativeArray, name: str, operands: Any, options: dict[str, Any], *, moves: bool = False
) -> Any:
    """`apply`, for the function that the standard calls `name`."""
    function, space = standard(HOST, name), like._view.memory.space
    is_simple = isinstance(function, np.ufunc) and not (options or moves)
    if is_simple and (small := small_ufunc(like, function, operands)) is not None:
        return small
    engine = None if space is HOST or isinstance(function, np.ufunc) else standard(space, name)
    return apply(like, function, operands, options, engine=engine, moves=moves)


def _model(operands: tuple[Any, ...]) -> NativeArray:
    """The operand, as a native array, whose device the call runs on."""
    for x in operands:
        if type(x) is NativeArray:
            return x
    return asarray(next((x for x in operands if type(x) not in _PASSED_AS_THEY_ARE), 0))


def unchanged(x: Operand) -> NativeArray:
    """A copy of `x` in the dtype that it computes in, for calls where NumPy returns `x` itself."""
    x = native(x)
    return x.astype(x.dtype._computed)


def created(
    name: str, /, *args: Any, dtype: DTypeLike | None, device: object, **options: Any
) -> NativeArray:
    """An array that NumPy's function `name` makes of numbers."""
    wanted = None if dtype is None else dtypes.dtype(dtype)
    numbers = (x.item() if isinstance(x, NativeArray) else x for x in args)
    values: np.ndarray[Any, Any] = standard(HOST, name)(
        *numbers, dtype=wanted and wanted._computed, **options
    )
    return asarray(values, dtype=wanted, device=device)
