"""Calls as they are written."""

import ast
import re

from anyarray._spec.specs import Other
from anyarray._static.flow.calling.declarations import has_arrays
from anyarray._static.flow.walking.containers import Containers
from anyarray._static.libraries.call import Arguments
from anyarray._static.libraries.python import operators
from anyarray._static.rules.shapes import Run
from anyarray._static.values import data, trees
from anyarray._static.values.base import Constant, Value
from anyarray._static.values.data import (
    ArrayValue,
    Entries,
    Items,
    Many,
)
from anyarray._static.values.objects import (
    Alias,
    Applied,
    Class,
    Function,
    Reference,
    Super,
    TypeVariable,
)

_SPECIAL = frozenset(
    ["builtins.super", "builtins.reveal_type", "anyarray.Dims", "anyarray.check"]
    + ["builtins.iter", "builtins.next"]
    + [f"typing.{name}" for name in ("reveal_type", "assert_type", "cast", "TypeAliasType")]
    + [f"typing.{name}" for name in ("TypeVar", "TypeVarTuple", "NewType")]
)
_CHECKS_SIZES = re.compile(
    "assert|check|equal|valid|verify|same|match|require|ensure", re.IGNORECASE
)
EXPECTS_ERRORS = re.compile("raises", re.IGNORECASE)
EXPECTATION = Reference("an expectation of errors")


class CallSyntax(Containers):
    """A `*args` or `**kwargs` whose content is known counts as if it were written out."""

    def _Call(self, node: ast.Call) -> Value:
        receiver = None
        if isinstance(node.func, ast.Attribute):
            receiver = self.evaluate(node.func.value)
            self.frame.node = node.func
            function = self.attribute(receiver, node.func.attr)
        else:
            function = self.evaluate(node.func)
        arguments = self._arguments(node)
        self.frame.node = node
        if isinstance(function, Reference) and function.name in _SPECIAL:
            return self._call_special(function, node, arguments)
        if function is None and isinstance(receiver, ArrayValue) and trees.has_shape(receiver):
            self.lose("is not known")
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if _CHECKS_SIZES.search(name) and not isinstance(function, Function):
            operators.note_comparison(*arguments.values())
        if EXPECTS_ERRORS.search(name):
            self.walk.meant_to_fail |= {
                x.node for x in arguments.values() if isinstance(x, Function)
            }
            return EXPECTATION
        if isinstance(function, TypeVariable) and node.args:  # A NewType gives back its argument.
            return arguments.values()[0] if arguments.values() else None
        return self.apply(function, arguments)

    def _arguments(self, node: ast.Call) -> Arguments:
        positional: list[Value | Run] = []
        keywords: dict[str, Value] = {}
        spread, more_keywords = None, False
        for argument in node.args:
            if not isinstance(argument, ast.Starred):
                positional.append(self.evaluate(argument))
            elif isinstance(part := data.chained(self._spread(argument)), Items):
                positional += part.values
            else:
                positional.append(Run())
                spread = part
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(entries := data.content_of(value), Entries):
                keywords |= {str(name): item for name, item in entries.values.items()}
            else:
                more_keywords = True
        return Arguments(tuple(positional), keywords, more_keywords, spread)

    def _call_special(self, function: Reference, node: ast.Call, arguments: Arguments) -> Value:
        """The calls that need their frame, their syntax, or the reader of annotations."""
        frame, name = self.frame, function.name.rpartition(".")[2]
        first, second, *_ = [*arguments.values(), None, None]
        match name, first:
            case "super", _:
                after = (
                    first if isinstance(first, Class) else frame.function and frame.function.owner
                )
                return Super(after, frame.receiver) if after else None
            case "reveal_type", _ if node.args:
                if frame.scope.module is self.walk.module:
                    self.walk.outcome.reveals[node] = node.args[0]
                return first
            case "cast", _ if len(node.args) == 2:
                spec = self.spec_of(node.args[0], frame.scope)
                is_replaced = has_arrays(spec) or spec == Other(Reference("typing.Any"))
                bindings = frame.bindings.copy()
                return self.refined(None if is_replaced else second, spec, bindings, "")
            case "assert_type" | "check", _ if len(node.args) == 2:
                spec = self.spec_of(node.args[1], frame.scope)
                bindings = frame.bindings.copy()
                if name == "check":  # It shares no names with the call around it.
                    bindings = self.new_bindings(frame.scope, node.lineno, {})
                self.holds(first, spec, bindings, "the value", f"{name}(): ")
                return first if name == "assert_type" else None
            case "iter" | "next", _ if node.args:
                # How much an iterator has left is not followed.
                rest = Many(data.as_many(self.iterate(first)).item)
                if name == "next" and isinstance(node.args[0], ast.Name):
                    self.bind(node.args[0].id, rest)
                is_fresh = name == "next" or (
                    frame.function and frame.function.name.endswith("__iter__")
                )
                return self.apply(function, arguments) if is_fresh else rest
            case "Dims", _:
                return Applied(function, (first,))
            case "TypeAliasType", _ if len(node.args) == 2:
                return Alias(node.args[1], frame.scope)
            case "TypeVar" | "TypeVarTuple" | "NewType", Constant(str(label)):
                bound = [arguments.keywords["bound"]] if "bound" in arguments.keywords else []
                limits = [x for x in arguments.positional[1:] if not isinstance(x, Run)] or bound
                return TypeVariable(label, name, tuple(limits), frame.scope)
        return None
