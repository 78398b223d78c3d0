"""Changing a function of another library that has no hook, without importing that library."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from anyarray._contract.imports import when_imported


def intercept(module_name: str, /, **wrappers: Callable[..., Any]) -> None:
    """Send each call of a module's named functions to `wrapper(original, *args, **options)`."""

    def wrap_all(module: ModuleType) -> None:
        for name in wrappers.keys() & vars(module).keys():  # A later version may drop one.
            _redirect(inspect.unwrap(getattr(module, name)), wrappers[name])

    when_imported(module_name, wrap_all)


def _redirect(function: Any, wrapper: Callable[..., Any]) -> None:
    """Change the function in place: `from module import name` may already have run elsewhere."""
    original = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    original.__kwdefaults__, function.__wrapped__ = function.__kwdefaults__, original
    function.__kwdefaults__ = {"_wrapper": functools.partial(wrapper, original)}
    function.__code__ = _forward.__code__


def _forward(*args: Any, _wrapper: Callable[..., Any], **options: Any) -> Any:
    return _wrapper(*args, **options)
