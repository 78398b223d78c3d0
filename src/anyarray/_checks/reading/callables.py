"""Finding the function behind decorators, partials and callable objects."""

import functools
import inspect
from types import CodeType
from typing import Any

WRAPPER_FILE = "<anyarray.checked>"  # the file name in the code of each generated wrapper


def definition_of(function: Any) -> Any:
    """The function whose annotations `inspect.signature` shows for a callable."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return definition_of(function.func)
    if isinstance(function, type) or not inspect.isfunction(type(function).__call__):
        return function
    return definition_of(type(function).__call__)


def body_of(function: object) -> CodeType | None:
    """The code that runs when a callable is called, under any decorators."""
    code: CodeType | None = getattr(definition_of(function), "__code__", None)
    return code


def is_generator(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def may_generate(function: object) -> bool:
    """Whether a call may return a generator: the function is, or wraps, a generator function."""
    return not inspect.iscoroutinefunction(function) and (
        is_generator(function) or is_generator(definition_of(function))
    )


def short_name(function: object) -> str:
    """A callable's name for error messages, without enclosing functions."""
    named = function if hasattr(function, "__qualname__") else definition_of(function)
    name: str = getattr(named, "__qualname__", type(named).__name__)
    return name.rpartition("<locals>.")[2]
