"""`@checked` and `check`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from anyarray._checks.annotations import Reader
from anyarray._checks.bindings import found_sizes, given_sizes
from anyarray._checks.errors import AnnotationError
from anyarray._checks.message import Mismatch, Place
from anyarray._checks.signature import CheckedSignature
from anyarray._checks.solver import Solver
from anyarray._checks.spec import Other
from anyarray._contract.wording import show

_Function = TypeVar("_Function", bound=Callable[..., Any])


def checked(function: _Function, /) -> _Function:
    """Check a function's array arguments and result on every call.

    Axes bind by name, afresh for each call. Annotations without arrays are ignored.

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
    if isinstance(function, classmethod | staticmethod):
        return cast("_Function", type(function)(checked(function.__func__)))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"@checked goes on a function or a method; got {show(function)}")
    signature = CheckedSignature(function)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        solver = signature.check_arguments(args, kwargs)
        result = function(*args, **kwargs)
        signature.check_result(solver, result)
        return result

    async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
        solver = signature.check_arguments(args, kwargs)
        result = await function(*args, **kwargs)
        signature.check_result(solver, result)
        return result

    chosen = async_wrapper if inspect.iscoroutinefunction(function) else wrapper
    return cast("_Function", functools.wraps(function)(chosen))


def check(x: object, spec: object, /, **sizes: Any) -> dict[str, Any]:
    """Check one value against an annotation, and return the sizes of its named axes.

    Keywords state sizes that are known already.

    Examples
    --------
    >>> import numpy as np
    >>> from anyarray import Array, Floating
    >>> B, N = TypeVar("B"), TypeVar("N")
    >>> check(np.ones((2, 3)), Array[Floating, B, N], B=2)
    {'B': 2, 'N': 3}
    """
    parsed = Reader(_refuse_text).read(spec)
    if isinstance(parsed, Other):
        raise AnnotationError(
            f"check() needs an array annotation, such as Array[Float32, B, N]; got {show(spec)}"
        )
    solver = Solver(_refuse_text, given_sizes(sizes, parsed))
    try:
        solver.require(parsed, x, Place("the value", "value"))
    except Mismatch as mismatch:
        raise mismatch.to_error("check") from None
    return found_sizes(solver.solutions[0])


def _refuse_text(text: str, *_: object) -> NoReturn:
    raise AnnotationError(f"check() does not evaluate text; write {text!r} without the quotes")
