"""Changing a function of another library that has no hook, without importing that library."""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` with a module: now if it is loaded, or else as soon as it has run."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
    else:
        sys.meta_path.insert(0, _AfterImport(name, action))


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


class _AfterImport:
    """An import hook that lets Python find one module as usual, and acts once that has run."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action, self._is_finding = name, action, False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec is not None and spec.loader is not None:
            run = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                run(module)
                self._action(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
