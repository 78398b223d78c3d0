"""`@checked`."""

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, overload

from anyarray._checks.calling.signature import dataclass_reader, function_reader
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.wrapping.wrapper import Target, is_wrapper, wrap
from anyarray._contract.wording import show

_T = TypeVar("_T", bound="Callable[..., Any] | property | functools.cached_property[Any]")


@overload
def checked(target: _T, /, *, same_device: bool = False) -> _T: ...
@overload
def checked(*, same_device: bool = False) -> Callable[[_T], _T]: ...
def checked(target: Any = ..., /, *, same_device: bool = False) -> Any:
    """Check the arrays that go into and out of a function, a method or a dataclass.

    Axes bind by name, afresh for each call. Annotations without arrays are ignored. With
    `same_device`, all the arrays of a call must also lie on one device.

    Examples
    --------
    >>> import numpy as np
    >>> from anyarray import Array, Floating
    >>> N = TypeVar("N")
    >>> @checked
    ... def dot(a: Array[Floating, N], b: Array[Floating, N]) -> Array[Floating]:
    ...     return a @ b
    >>> dot(np.ones(3), np.ones(4))
    Traceback (most recent call last):
    anyarray.ShapeError: dot(): `b` axis 0 (N) is 4, but `a` axis 0 set N = 3
      b: float64[4]  numpy, cpu
      a: float64[3]  numpy, cpu
    """
    if target is ...:
        return functools.partial(checked, same_device=same_device)
    return target if os.environ.get("ANYARRAY_CHECKS") == "0" else _decorate(target, same_device)


def _decorate(target: Any, same_device: bool) -> Any:
    if isinstance(target, classmethod | staticmethod):
        return type(target)(_decorate(target.__func__, same_device))
    if isinstance(target, functools.cached_property):
        return type(target)(_decorate(target.func, same_device))
    if isinstance(target, property):
        if target.fget is not None:
            target = target.getter(_decorate(target.fget, same_device))
        return target if target.fset is None else target.setter(_decorate(target.fset, same_device))
    if isinstance(target, type):
        return _decorate_dataclass(target, same_device)
    if not callable(target):
        raise TypeError(f"@checked goes on a function, a method or a dataclass; got {show(target)}")
    if is_wrapper(target) and not same_device:
        return target
    declared = signature_of(target)
    return wrap(Target(target, declared), function_reader(target, declared), same_device)


def _decorate_dataclass(cls: Any, same_device: bool) -> Any:
    if "__dataclass_fields__" not in vars(cls):
        raise TypeError(
            f"@checked goes on a function, a method or a dataclass; got {show(cls)}. "
            "Put it above @dataclass, or on each method."
        )
    declared = signature_of(cls.__init__)
    fields = tuple(field.name for field in dataclasses.fields(cls))
    target = Target(cls.__init__, declared, fields)
    if (wrapper := wrap(target, dataclass_reader(cls, declared), same_device)) is not cls.__init__:
        cls.__init__ = wrapper
    return cls
