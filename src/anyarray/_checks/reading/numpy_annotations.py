"""Reading NumPy's own annotations: `NDArray[np.float32]` and `np.ndarray[shape, dtype]`."""

from typing import Any, Literal, NewType, TypeVar, TypeVarTuple, get_args, get_origin

import numpy as np

from anyarray._checks.reading.generics import limits, members, unalias, unpacked
from anyarray._spec.dtype_families import ScalarType
from anyarray._spec.specs import ArraySpec, Axis, Run


def read_ndarray(annotation: Any) -> ArraySpec | None:
    """The spec of a subscripted `ndarray` or subclass, if it says anything of dtype or shape."""
    cls = get_origin(annotation)
    if not (isinstance(cls, type) and issubclass(cls, np.ndarray)):
        return None
    if not cls.__module__.startswith("numpy") or len(get_args(annotation)) > 2:
        return None  # Another subclass may give its arguments another meaning.
    shape, dtype, *_ = *map(unalias, get_args(annotation)), Any
    scalar = unalias(get_args(dtype)[0]) if get_origin(dtype) is np.dtype else dtype
    spec = ArraySpec(_axes(shape), _dtypes(scalar), _name(scalar))
    # NumPy returns a scalar where its stubs promise an array of rank 0.
    return None if spec == ArraySpec() else spec._replace(classes=(cls, np.generic))


def _axes(shape: Any) -> tuple[Axis | Run, ...]:
    if get_origin(shape) is not tuple or ... in get_args(shape):
        return (Run(_name(shape)),)
    axes: list[Axis | Run] = []
    for entry in map(unalias, get_args(shape)):
        sizes = get_args(entry) if get_origin(entry) is Literal else ()
        if (starred := unpacked(entry)) is not None:
            axes += _axes(starred)
        elif len(sizes) == 1 and type(sizes[0]) is int:
            axes.append(Axis(formula=sizes[0]))
        else:
            axes.append(Axis(_name(entry)))
    return tuple(axes)


def _dtypes(scalar: Any) -> tuple[ScalarType, ...]:
    """The scalar types that are allowed; none if any is."""
    options = limits(scalar) if isinstance(scalar, TypeVar) else [scalar]
    classes = [get_origin(one) or one for option in options for one in members(option)]
    if not all(isinstance(one, type) and np.generic in one.__mro__[1:] for one in classes):
        return ()
    # C has two names for some widths, such as `long` and `longlong`. Dtypes go by the width.
    twins = {np.dtype(code).type: np.dtype(np.dtype(code).str).type for code in "iIlLqQ"}
    return tuple(ScalarType(twins.get(one, one)) for one in classes)


def _name(entry: Any) -> str | None:
    is_named = isinstance(entry, TypeVar | TypeVarTuple | NewType)
    # NumPy's aliases leave their own variables behind when they are not subscripted.
    return entry.__name__ if is_named and not entry.__module__.startswith("numpy") else None
