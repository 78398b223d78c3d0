"""Checked functions made from dims strings, which return whatever a test tells them to."""

import inspect
from typing import Annotated, Any

import numpy as np

from anyarray import Array, CheckError, Dims, checked


def shaped(dims):
    return Annotated[Array, Dims(dims)] if isinstance(dims, str) else dims


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def function_of(*parameters, returns=Any, decorate=checked):
    """A function of `a`, `b`, ... and of `result`, which it returns."""

    def one(a, *, result=None):
        return result

    def two(a, b, *, result=None):
        return result

    def three(a, b, c, *, result=None):
        return result

    function = (one, two, three)[len(parameters) - 1]
    names = inspect.signature(function).parameters
    function.__annotations__ = dict(zip(names, map(shaped, parameters), strict=False))
    function.__annotations__["return"] = shaped(returns)
    return decorate(function)


def verdict(function, *args, **kwargs):
    """The kind of error that a call raises, or `None`. It must not change once caches are warm."""
    kinds = []
    for _ in range(2):
        try:
            function(*args, **kwargs)
        except CheckError as error:
            kinds.append(type(error))
        else:
            kinds.append(None)
    assert kinds[0] is kinds[1]
    return kinds[0]
