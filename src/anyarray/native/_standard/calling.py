"""How a function of the standard reaches the one of the same name in NumPy or CuPy."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.aliases import ArrayLike, DTypeLike
from anyarray.native._array import NativeArray
from anyarray.native._creation import asarray
from anyarray.native._memory import HOST
from anyarray.native._numpy_protocols import Call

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
    function.__doc__ = f"The standard's `{name}`: what NumPy gives on the unpacked values."
    return function


def compute(name: str, /, *operands: Any, **options: Any) -> NativeArray:
    """The function `name` of the unpacked values."""
    plain = []
    for operand in operands:
        if type(operand) is NativeArray and (values := operand._plain()) is not None:
            plain.append(values)
        elif type(operand) in _PASSED_AS_THEY_ARE:
            plain.append(operand)
        else:
            return _compute_on_any(name, operands, options)
    return NativeArray._of_plain(HOST.standard(name)(*plain, **options))


def _compute_on_any(name: str, operands: tuple[Any, ...], options: dict[str, Any]) -> NativeArray:
    result = compute_several(name, *operands, **options)
    if isinstance(result, NativeArray):
        return result
    return _model(operands).wrap(result)  # NumPy gives a few results as Python's numbers.


def compute_several(name: str, /, *operands: Any, **options: Any) -> Any:
    """As `compute`, without its short cut. The function may give a tuple of arrays."""
    like = _model(operands)
    call = Call(like)
    with like._computing():
        return call.run(
            like._view.space.standard(name),
            *map(call.argument, operands),
            **{key: call.argument(value) for key, value in options.items()},
        )


def _model(operands: tuple[Any, ...]) -> NativeArray:
    """An array on the device where the work is to be done."""
    like = next((x for x in operands if isinstance(x, NativeArray)), None)
    if like is None:
        like = asarray(next((x for x in operands if type(x) not in _PASSED_AS_THEY_ARE), 0))
    return like


def unchanged(x: Operand) -> NativeArray:
    """The result of arithmetic that has nothing to do, where NumPy would hand back `x` itself."""
    x = native(x)
    return x.astype(x.dtype.unpacked)


def moved(name: str, x: Operand, /, *operands: Any, **options: Any) -> NativeArray:
    """As `compute`, for a function that only moves the elements of `x`: they stay packed."""
    x = native(x)
    return repacked(compute(name, x, *operands, **options), x)


def repacked(result: NativeArray, model: NativeArray) -> NativeArray:
    """`result`, whose elements all came from `model`, in the dtype of that."""
    return model._wrap_moved(result.unwrap()) if model._plain() is None else result


def created(
    name: str, /, *args: Any, dtype: DTypeLike | None, device: object, **options: Any
) -> NativeArray:
    """An array that NumPy's function `name` makes of numbers."""
    wanted = None if dtype is None else dtypes.dtype(dtype)
    numbers = (x.item() if isinstance(x, NativeArray) else x for x in args)
    values: np.ndarray[Any, Any] = HOST.standard(name)(
        *numbers, dtype=wanted and wanted.unpacked, **options
    )
    return asarray(values, dtype=wanted, device=device)
