"""Calling NumPy or CuPy on unpacked values, and carrying what they write back to packed memory."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.registry import backend_for_class
from anyarray._ops.python_data import require_in_range
from anyarray.native import _gpu_ufuncs, _indexing
from anyarray.native._convert import store, unpacked_in_place
from anyarray.native._core import NativeCore
from anyarray.native._transfer import require_writable

_REDUCTIONS = {np.add: "sum", np.multiply: "prod", np.maximum: "max", np.minimum: "min"}


def is_foreign(cls: type) -> bool:
    """Whether a class has its own say in NumPy's functions, which we would take from it."""
    if issubclass(cls, NativeCore | np.ndarray) or not hasattr(cls, "__array_ufunc__"):
        return False
    backend = backend_for_class(cls)
    return backend is None or backend.name != "cupy"


class Call:
    """One call, on the device of `like`."""

    def __init__(self, like: NativeCore) -> None:
        self.like = like
        self.targets: list[tuple[Any, Any]] = []  # what the callee is given, and what it stands for

    def target(self, array: Any) -> Any:
        """What to pass for an array that the callee writes to."""
        if array is None:
            return None
        if isinstance(array, NativeCore):
            require_writable(array._view)
        elif not isinstance(array, np.ndarray | self.like._view.space.xp.ndarray):
            raise TypeError(f"cannot write to a {type(array).__name__}; expected an array")
        values = self.like._operand(array)
        self.targets.append((values, array))
        return values

    def argument(self, value: Any) -> Any:
        """What to pass for anything else."""
        if type(value) in (list, tuple):
            return type(value)(map(self.argument, value))
        if isinstance(value, DType):
            return np.dtype(value)
        values = self.like._operand(value)
        if isinstance(value, NativeCore) and value._view.space.on_host and not _is_shared(value):
            values.flags.writeable = False  # A write would be lost, so it had better fail.
        return values

    def run(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Call `function` with what `target` and `argument` gave."""
        result = function(*args, **options)
        for values, array in self.targets:
            if isinstance(array, NativeCore) and not _is_shared(array):
                store(array._view, values)
        return self._result(result)

    def _result(self, result: Any) -> Any:
        for values, array in self.targets:
            if result is values:
                return array
        if isinstance(result, list | tuple):
            items = map(self._result, result)
            return type(result)(*items) if hasattr(result, "_fields") else type(result)(items)
        xp = self.like._view.space.xp
        if isinstance(result, xp.ndarray | np.generic) and DType(result.dtype).kind != "V":
            return self.like.wrap(result)
        return result


def call_ufunc(
    like: NativeCore, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`getattr(ufunc, method)(*inputs, **options)`."""
    if method == "reduce" and ufunc in _REDUCTIONS and inputs[0] is like and like.ndim > 0:
        known = (
            {"axis", "keepdims", "dtype"} if ufunc.identity is not None else {"axis", "keepdims"}
        )
        if options.keys() <= known:
            return getattr(like, _REDUCTIONS[ufunc])(**{"axis": 0, **options})
    if method == "at" and inputs[0] is like:
        return _call_at(like, ufunc, *inputs[1:])
    call, xp = Call(like), like._view.space.xp
    with like._computing():
        out = options.pop("out", None)
        options = {name: call.argument(value) for name, value in options.items()}
        if out is not None:
            targets = tuple(map(call.target, out))
            options["out"] = targets[0] if len(targets) == 1 else targets
        inputs = tuple(xp.asarray(x) if type(x) is list else x for x in inputs)
        first = call.target(inputs[0]) if method == "at" else call.argument(inputs[0])
        function = getattr(like._view.space.counterpart(ufunc), method)
        if method == "__call__" and "where" in options and xp is not np:
            function = functools.partial(_gpu_ufuncs.call_where, xp, function)
        return call.run(function, first, *map(call.argument, inputs[1:]), **options)


def require_operand_in_range(target: NativeCore, operand: Any) -> None:
    """Refuse a Python integer that the dtype written to cannot hold, as NumPy does."""
    if type(operand) is int:
        require_in_range(np.asarray(operand), target.dtype)


def _call_at(x: NativeCore, ufunc: np.ufunc, key: Any, *operands: Any) -> None:
    for operand in operands:
        require_operand_in_range(x, operand)
    space = x._view.space
    at: Any = ufunc.at if space.on_host else functools.partial(_gpu_ufuncs.at, space, ufunc)
    with x._computing():
        others = [*map(x._argument, operands)]
        _indexing.update(x._view, x._key(key), lambda values, key: at(values, key, *others))


def _is_shared(array: NativeCore) -> bool:
    return unpacked_in_place(array._view) is not None
