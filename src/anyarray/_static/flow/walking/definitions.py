"""Definitions of functions, classes and type aliases."""

import ast
from dataclasses import replace
from typing import Any

from anyarray._static.flow.walking.loops import Loops
from anyarray._static.program import syntax
from anyarray._static.values.base import Value
from anyarray._static.values.objects import (
    Alias,
    Class,
    Function,
    FunctionNode,
    Reference,
    Scope,
    TypeVariable,
    Wrapped,
    origin_and_arguments,
)

_ROLES = {
    "staticmethod": "staticmethod",
    "classmethod": "classmethod",
    "property": "property",
    "cached_property": "property",
}
_RECORD_MAKERS = ("dataclass", "define", "frozen", "mutable")
_PLAIN_BASES = (
    "builtins.object",
    "abc.ABC",
    "typing.Generic",
    "typing.NamedTuple",
    "typing.TypedDict",
)


class Definitions(Loops):
    """A decorator is called like any function, so an unknown one makes its function unknown."""

    def _Lambda(self, node: ast.Lambda) -> Value:
        return self._function(node)

    def _function(self, node: FunctionNode) -> Function:
        given, scope = node.args, self.frame.scope
        positional = [*given.posonlyargs, *given.args]
        defaults = [
            *zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True),
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ]
        values = {name.arg: self.evaluate(default) for name, default in defaults if default}
        outer = scope.parent if scope.owner and scope.parent else scope
        return Function(node, self._with_parameters(node, outer), values, scope.owner)

    def _with_parameters(self, node: ast.AST, scope: Scope) -> Scope:
        """A scope that has the type parameters in the brackets after a name, if there are any."""
        if parameters := getattr(node, "type_params", ()):
            scope = Scope(scope.module, scope)
            for one in parameters:
                bound = (Alias(one.bound, scope),) if getattr(one, "bound", None) else ()
                scope.variables[one.name] = TypeVariable(one.name, type(one).__name__, bound, scope)
        return scope

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        function, scope, walk = self._function(node), self.frame.scope, self.walk
        if len(walk.frames) == 1 and walk.module:
            walk.definitions.append((function, {**scope.variables} if self.frame.function else {}))
        earlier = scope.variables.get(node.name)
        if isinstance(earlier, Function) and earlier.is_overload:
            function.overloads = earlier.overloads
        value: Value = function
        for decorator in reversed(node.decorator_list):
            name = syntax.last_name(decorator)
            if name in _ROLES:
                function.role = _ROLES[name]
            elif name == "overload":
                function.overloads = (*function.overloads, replace(function, overloads=()))
                function.is_overload = True
            elif name in ("setter", "deleter"):
                value = earlier
            else:
                applied, self.frame.node = self.evaluate(decorator), decorator
                value = self.invoke(applied, value)
        if scope.owner and value is not function and value is not earlier:
            is_method = function.role == "function" and value is not None
            value = (
                Wrapped(value) if is_method else value if function.role == "staticmethod" else None
            )
        self.bind(node.name, value)
        return True

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> bool:
        frame, outer = self.frame, self.frame.scope
        frame.scope = self._with_parameters(node, outer)
        cls = Class(node, Scope(outer.module, frame.scope), [])
        cls.scope.owner = cls
        names = [one.name for one in getattr(node, "type_params", ())]
        is_enum = False
        for base in map(self.evaluate, node.bases):
            origin, arguments = origin_and_arguments(base)
            names += [
                x.name for x in arguments if isinstance(x, TypeVariable) and x.form == "TypeVar"
            ]
            name = origin.name if isinstance(origin, Reference) else ""
            is_enum |= name.startswith("enum.")
            if name in ("typing.NamedTuple", "typing.TypedDict"):
                cls.record = name.removeprefix("typing.")
            elif name.endswith(".BaseModel") or (
                isinstance(origin, Class) and origin.hands_down_record
            ):
                cls.record = origin.record if isinstance(origin, Class) else "dataclass"
                cls.hands_down_record = True
            if name not in _PLAIN_BASES:
                cls.bases.append(origin)
            for ancestor in origin.ancestors if isinstance(origin, Class) else ():
                if ancestor.scope.parent is outer:
                    ancestor.descendants.append(cls)
        if any(syntax.last_name(decorator) in _RECORD_MAKERS for decorator in node.decorator_list):
            cls.record, cls.hands_down_record = "dataclass", outer.module.is_rules
        cls.hands_down_record |= cls.record == "TypedDict"
        cls.parameters, frame.scope = tuple(dict.fromkeys(names)), cls.scope
        try:
            self.execute(node.body)
        finally:
            frame.scope = outer
        self.bind(node.name, None if is_enum else cls)
        return True

    def _TypeAlias(self, node: Any) -> bool:
        stars = (
            "*" * (type(one).__name__ == "TypeVarTuple") + one.name for one in node.type_params
        )
        self.bind(
            node.name.id,
            Alias(node.value, self._with_parameters(node, self.frame.scope), tuple(stars)),
        )
        return True

    def _Global(self, node: ast.Global | ast.Nonlocal) -> bool:
        scope = self.frame.scope
        for name in node.names:
            home = scope
            while home.parent and (
                home is scope or isinstance(node, ast.Global) or name not in home.variables
            ):
                home = home.parent
            scope.outer_names[name] = home
        return True

    _Nonlocal = _Global
