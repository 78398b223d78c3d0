"""Taking the value of a formula's `{argument}` as a size or a shape."""

import contextlib
import operator
from typing import Any

from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.registry import is_placeholder
from anyarray._contract.markers import Integer
from anyarray._contract.protocols import is_symbolic
from anyarray._contract.wording import show


def as_size(value: Any, wanted: str = "an integer") -> Any:
    """An argument as an integer. A symbolic one stays so, and `None` is unknown."""
    if type(value) is int or value is None:
        return value
    if is_placeholder(value):
        return None
    if is_symbolic(value):
        return value
    if isinstance(value, Array) and (info := describe(value)).backend != "numpy":
        if info.ndim == 0 and info.dtype.matches(Integer):
            return None  # Reading a 0-d array might compute, synchronise, or break a trace.
    else:
        with contextlib.suppress(TypeError):
            return int(operator.index(value))
    raise TypeError(f"expected {wanted}; got {show(value)}")


def as_shape(value: Any) -> list[Any]:
    """An argument as a shape. One integer is a shape too, as it is to NumPy."""
    if isinstance(value, tuple | list):
        return [as_size(size) for size in value]
    if value is None:
        raise TypeError("expected a tuple of integers; got None")
    return [as_size(value, "a tuple of integers")]
