"""The function that computes in a space: NumPy's on the host, and CuPy's on a GPU."""

import functools
import operator
from typing import Any

import numpy as np

from anyarray.native._compute import cupy_functions
from anyarray.native._memory.space import Space


def counterpart(space: Space, function: Any, method: str = "__call__") -> Any:
    """The function to call in `space` for one of NumPy's functions, or for a method of a ufunc."""
    if space.on_host:
        return getattr(function, method)
    return cupy_functions.counterpart(space, function, method)


@functools.cache
def standard(space: Space, name: str) -> Any:
    """NumPy's or CuPy's function for a name of the Array API standard, such as `linalg.inv`."""
    if not space.on_host:
        return cupy_functions.standard(name)
    try:
        return operator.attrgetter(name)(np)
    except AttributeError:  # NumPy 2.0 lacks a few.
        import array_api_compat.numpy

        return operator.attrgetter(name)(array_api_compat.numpy)
