"""Names, literals, attributes and operators."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from anyarray._static.flow.walking.conditions import Conditions
from anyarray._static.libraries import table
from anyarray._static.libraries.call import Arguments
from anyarray._static.libraries.python import operators
from anyarray._static.program.annotations import UNION
from anyarray._static.program.project import Project
from anyarray._static.rules import dtypes
from anyarray._static.sizes import algebra
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Value, either, present
from anyarray._static.values.data import (
    ArrayValue,
    Integer,
    Library,
    Number,
)
from anyarray._static.values.objects import (
    Alias,
    Applied,
    Class,
    Instance,
    Reference,
    TypeVariable,
)
from anyarray._static.values.trees import has_shape

OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.MatMult: "@",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.BitAnd: "&",
}
TYPES = (Alias, Applied, Class, Reference, TypeVariable)


class Expressions(Conditions):
    """An expression of the class `ast.Name` is evaluated by the method `_Name`, and so on."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._evaluators: dict[type, Callable[[Any], Value]] = {
            kind: getattr(self, f"_{kind.__name__}", self._parts)
            for kind in ast.expr.__subclasses__()
        }
        self._evaluators[ast.Compare] = self.compare

    def evaluate(self, node: ast.expr) -> Value:
        self.walk.effort.steps += 1
        value = self._evaluators[type(node)](node)
        if type(value) is ArrayValue:
            self.observe(node, value)
        return value

    def observe(self, node: ast.expr | ast.arg, value: Value) -> None:
        """Note the array that stands at some place of the module that is being checked."""
        walk = self.walk
        if walk.frames[-1].scope.module is not walk.module:
            return
        seen = walk.outcome.values
        if len(walk.frames) > 1:
            if has_shape(seen.get(node)):
                return
            seen = walk.outcome.passed_values
        seen[node] = either(seen[node], value) if node in seen else value

    def _parts(self, node: ast.expr) -> Value:
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self.evaluate(part)
        return None

    def _Name(self, node: ast.Name) -> Value:
        return self.lookup(node.id, self.walk.frames[-1].scope)

    def _Constant(self, node: ast.Constant) -> Value:
        literal = node.value
        if literal is None or literal is ... or isinstance(literal, str | bool):
            return Constant(literal)
        if type(literal) is not int:
            return operators.from_number(literal)
        module, size = self.frame.scope.module, algebra.add(0, literal)
        return Integer(
            size
            if module.is_rules
            else algebra.traced(size, algebra.Place(module.path, node.lineno))
        )

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = [
            data.as_key(self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part))
            for part in node.values
        ]
        is_plain = not any(
            getattr(x, "format_spec", None) or getattr(x, "conversion", -1) != -1
            for x in node.values
        )
        text = "".join(map(str, parts))
        return Constant(text) if is_plain and None not in parts and len(text) < 1000 else None

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner = self.evaluate(node.value)
        self.frame.node = node
        return self.attribute(owner, node.attr)

    def _Await(self, node: ast.Await) -> Value:
        return self.evaluate(node.value)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.evaluate(node.value) if node.value else NONE
        self.frame.node = node
        self.frame.yields_are_counted &= isinstance(node, ast.Yield)
        self.produce(
            value if isinstance(node, ast.Yield) else data.as_many(self.iterate(value)).item
        )
        return None

    _YieldFrom = _Yield

    # Operators

    def _BinOp(self, node: ast.BinOp) -> Value:
        a, b = self.evaluate(node.left), self.evaluate(node.right)
        self.frame.node = node
        return self.operate(OPERATORS[type(node.op)], a, b)

    def operate(self, symbol: str, a: Value, b: Value, *, in_place: bool = False) -> Value:
        a, b = present(a), present(b)
        if symbol == "@" and isinstance(a, Instance):
            return self.invoke(self.attribute(a, "__matmul__"), b)
        if symbol == "@" and isinstance(b, Instance) and b.cls.is_from_rules("__rmatmul__"):
            return self.invoke(self.attribute(b, "__rmatmul__"), a)
        if arrays := [x for x in (a, b) if type(x) is ArrayValue]:
            library = data.shared_library(*arrays)
            # To a sparse matrix, `*` is a product.
            if data.is_unknown(a) and symbol == "*" and library is Library.NUMPY:
                return self.call_unknown(Arguments((b,)))
            if library is Library.PORTABLE:
                library = next(
                    (x.library for x in arrays if x.library is not Library.NUMPY), library
                )
            rule = table.operator(
                library,
                symbol,
                in_place=in_place and a is arrays[0] and arrays[0].library is library,
            )
            return rule and self.invoke(rule, a, b)
        if symbol == "|" and any(isinstance(x, TYPES) for x in (a, b)):
            return Applied(UNION, (a, b), self.frame.scope)
        result = operators.binary(symbol, a, b)
        if type(result) is Integer and (place := self.place()):
            return Integer(algebra.traced(result.size, place))
        return result

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return (
                Number(dtypes.BOOL) if (outcome := self.decide(node)) is None else Constant(outcome)
            )
        value = present(self.evaluate(node.operand))
        self.frame.node = node
        if isinstance(value, ArrayValue):
            return self.invoke(table.method(value.library, "negative"), value)
        return operators.binary("-", Integer(0), value) if isinstance(node.op, ast.USub) else None

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._first_of(node.values, goes_on=isinstance(node.op, ast.And))

    def _first_of(self, nodes: list[ast.expr], *, goes_on: bool) -> Value:
        value = self.evaluate(nodes[0])
        outcome = operators.truth(value)
        if len(nodes) == 1 or outcome is (not goes_on):
            return value
        rest = partial(self._first_of, nodes[1:], goes_on=goes_on)
        if outcome is not None:
            return rest()
        other = self.given(nodes[0], goes_on, rest)
        return either(value if goes_on else present(value), other)

    def _IfExp(self, node: ast.IfExp) -> Value:
        values: list[Value] = []

        def path(part: ast.expr) -> bool:
            values.append(self.evaluate(part))
            return True

        self.choose(node.test, partial(path, node.body), partial(path, node.orelse))
        return data.any_of(values)
