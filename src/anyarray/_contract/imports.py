"""Acting on another library's module once it has been imported, without importing it."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` with a module: now if it is loaded, or else as soon as it has run."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
    else:
        sys.meta_path.insert(0, _AfterImport(name, action))


def spec_after(finder: Any, name: str, path: Any, target: Any) -> Any:
    """The module spec that Python would find if `finder` passed."""
    later = sys.meta_path[sys.meta_path.index(finder) + 1 :]
    found = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
    return next(filter(None, found), None)


class _AfterImport:
    """An import hook that lets Python find one module as usual, and acts once that has run."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = spec_after(self, name, path, target) if name == self._name else None
        if run := getattr(spec and spec.loader, "exec_module", None):

            def exec_module(module: ModuleType) -> None:
                run(module)
                if module.__name__ == name:  # A zip file's loader serves other modules too.
                    self._action(module)

            spec.loader.exec_module = exec_module
        return spec
