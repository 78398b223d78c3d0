"""Resolving quoted annotations, and those under `from __future__ import annotations`."""

import inspect
import re
import sys
from collections.abc import Callable
from typing import Any

from anyarray._checks.annotations import Resolver
from anyarray._checks.errors import AnnotationError


def resolver_for(function: Callable[..., Any], annotations: list[Any]) -> Resolver:
    """Look names up as the definition of `function` would. Call this while it is being defined."""
    function = inspect.unwrap(function)
    module = getattr(function, "__globals__", {})
    wanted = set(re.findall(r"\w+", " ".join(map(str, annotations))))
    names = {param.__name__: param for param in getattr(function, "__type_params__", ())}

    # The locals of enclosing functions and classes are gone by the first call, so take them now.
    qualname = getattr(function, "__qualname__", "")
    frame: Any = sys._getframe()
    while frame is not None:
        if frame.f_globals is module and qualname.startswith(f"{frame.f_code.co_qualname}."):
            names = {name: frame.f_locals[name] for name in wanted & set(frame.f_locals)} | names
        frame = frame.f_back

    def resolve(text: str) -> Any:
        # An annotation is code of the function's own module: `typing.get_type_hints` runs it too.
        # That one would go on to run the strings inside Array[...], and gives up on a whole
        # function for one missing name.
        try:
            return eval(text, module, names)
        except NameError:
            raise
        except Exception as error:
            raise AnnotationError(f"{text!r} is not a valid annotation: {error}") from error

    return resolve
