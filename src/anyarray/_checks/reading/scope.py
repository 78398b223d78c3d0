"""Resolving quoted annotations, and those under `from __future__ import annotations`."""

import ast
import re
import sys
from collections.abc import Callable
from typing import Any, ForwardRef, Protocol

from anyarray._checks.reading.callables import definition_of

Resolver = Callable[[str], Any]
"""Turns a quoted annotation into an object. Raises whatever evaluating it does."""


class Opaque(Protocol):
    """Stands for a type that only a checker can spell. `isinstance` cannot test for it."""


def resolver_for(function: Callable[..., Any], annotations: list[Any]) -> Resolver:
    """A resolver for the scope of a function or class. Call this while that scope is running."""
    function = definition_of(function)
    home = sys.modules.get(getattr(function, "__module__", ""))
    module = getattr(function, "__globals__", vars(home) if home else {})
    wanted = set(re.findall(r"\w+", " ".join(map(str, annotations))))
    names = _type_parameters(function)

    # The locals of enclosing functions and classes are gone by the first call, so take them now.
    qualname = getattr(function, "__qualname__", "")
    frame: Any = sys._getframe()
    while frame is not None:
        if frame.f_globals is module and qualname.startswith(f"{frame.f_code.co_qualname}."):
            local = dict(frame.f_locals)
            # A generic class's type parameters are not among the locals of its body.
            local = {param.__name__: param for param in local.get("__type_params__", ())} | local
            names = {name: local[name] for name in wanted & set(local)} | names
        frame = frame.f_back
    return lambda text: evaluate(text, module, names)


def module_resolver(definition: object, fallback: Resolver) -> Resolver:
    """Look names up where a class, an alias, a TypeVar or a TypedDict's key was defined."""
    attribute = "__forward_module__" if isinstance(definition, ForwardRef) else "__module__"
    module = sys.modules.get(getattr(definition, attribute, None) or "")
    if module is None:
        return fallback
    names = _type_parameters(definition)
    if isinstance(definition, type):
        names[definition.__name__] = definition

    def resolve(text: str) -> Any:
        try:
            return evaluate(text, vars(module), names)
        except NameError:  # The definition may be local to a function.
            return fallback(text)

    return resolve


def undefined(text: str) -> Any:
    """The resolver of a scope that has no names."""
    raise NameError(text, name=text)


def _type_parameters(definition: object) -> dict[str, Any]:
    return {param.__name__: param for param in getattr(definition, "__type_params__", ())}


def evaluate(text: str, module: dict[str, Any], names: dict[str, Any]) -> Any:
    """The object that an annotation's text stands for, given its globals and its locals."""
    # An annotation is code of its own module: `typing.get_type_hints` runs it too. But it would
    # go on to run the strings inside Array[...], and gives up on a whole function for one name.
    names = {**names, "__opaque__": Opaque}

    def run(node: ast.expr) -> Any:
        tree = ast.fix_missing_locations(ast.Expression(node))
        return eval(compile(tree, "<annotation>", "eval"), module, names)

    class HideStubOnlyGenerics(ast.NodeTransformer):
        """Replaces subscripts that fail at run time, such as `multiprocessing.Queue[int]`."""

        def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
            head = run(node.value)
            if hasattr(head, "__class_getitem__") or hasattr(type(head), "__getitem__"):
                return self.generic_visit(node)
            return node if head is type else ast.Name("__opaque__", ast.Load())

    # A star is legal only inside a tuple.
    tree = ast.parse(f"({text},)[0]" if text.startswith("*") else text.strip(), mode="eval").body
    try:
        return run(tree)
    except TypeError:
        return run(HideStubOnlyGenerics().visit(tree))
