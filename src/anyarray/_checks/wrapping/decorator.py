"""`@checked`."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, overload

from anyarray._checks.calling.ledger import Policy
from anyarray._checks.wrapping import classes
from anyarray._checks.wrapping.callables import DESCRIPTORS, check_callable
from anyarray._contract.wording import show

_T = TypeVar("_T", bound="Callable[..., Any] | property | functools.cached_property[Any]")


@overload
def checked(target: _T, /, *, same_device: bool = False) -> _T: ...
@overload
def checked(*, same_device: bool = False) -> Callable[[_T], _T]: ...
def checked(target: Any = ..., /, *, same_device: bool = False) -> Any:
    """Check the arrays that go into and out of a function, or a class's methods and fields.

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
    if os.environ.get("ANYARRAY_CHECKS") == "0":
        return target
    policy = Policy(same_device)
    if not (callable(target) or isinstance(target, DESCRIPTORS)):
        raise TypeError(f"@checked goes on a function, a method or a class; got {show(target)}")
    if not isinstance(target, type):
        return check_callable(target, policy)
    if not vars(target).get("__no_type_check__"):
        classes.check_methods(target, policy)
        classes.check_fields(target, policy)
        classes.check_subclasses(target, policy)
    return target
