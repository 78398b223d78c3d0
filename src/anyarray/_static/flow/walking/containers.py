"""Tuples, lists and dicts as they are written, comprehensions and subscripts."""

import ast
from collections.abc import Callable
from functools import partial

from anyarray._static.flow.walking.expressions import TYPES, Expressions
from anyarray._static.libraries.python import containers, operators
from anyarray._static.libraries.python.functions import ARRAY_CLASSES
from anyarray._static.libraries.registry import Rule
from anyarray._static.program.annotations import UNPACK
from anyarray._static.sizes import algebra
from anyarray._static.sizes.conflicts import Conflict
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value, present
from anyarray._static.values.data import (
    ArrayValue,
    Entries,
    Items,
    Many,
    Mutable,
    Slice,
)
from anyarray._static.values.objects import (
    Applied,
    Bound,
    Instance,
    Reference,
    Scope,
)

_HEAVIEST = 2000  # values; without a limit, `t = (t, t)` in a loop would take forever to compare
_TYPING_MODULES = (
    "typing.",
    "builtins.",
    "collections.",
    "dataclasses.",
    "anyarray.",
    "jaxtyping.",
)


class Containers(Expressions):
    """A container is followed item by item while it is short."""

    def _Tuple(self, node: ast.Tuple | ast.List) -> Value:
        if not any(isinstance(part, ast.Starred) for part in node.elts):
            values = tuple(map(self.evaluate, node.elts))
            weight = sum(getattr(data.content_of(value), "weight", 1) for value in values)
            if weight > _HEAVIEST or len(values) > 4 * data.LONGEST:
                return Many(data.any_of(values) if weight <= len(values) else None, len(values))
            return Items(values, weight=weight)
        return data.chained(*map(self._spread, node.elts))

    def _spread(self, node: ast.expr) -> Items | Many | None:
        if not isinstance(node, ast.Starred):
            return Items((self.evaluate(node),))
        value = self.evaluate(node.value)
        return Items((Applied(UNPACK, (value,)),)) if _is_type(value) else self.iterate(value)

    def _List(self, node: ast.List) -> Value:
        return Mutable(self._Tuple(node))

    def _Dict(self, node: ast.Dict) -> Value:
        entries: dict[str | int, Value] = {}
        is_known = True
        for key, item in zip(node.keys, node.values, strict=True):
            name, value = data.as_key(self.evaluate(key) if key else None), self.evaluate(item)
            if name is not None:
                entries[name] = value
            elif key is None and isinstance(more := data.content_of(value), Entries):
                entries |= more.values
            else:
                is_known = False
        return Mutable(Entries(entries) if is_known else None, is_list=False)

    def _Slice(self, node: ast.Slice) -> Value:
        start, stop, step = (
            self.evaluate(x) if x else NONE for x in (node.lower, node.upper, node.step)
        )
        return Slice((start, stop, step))

    def _Subscript(self, node: ast.Subscript) -> Value:
        container, key = self.evaluate(node.value), self.evaluate(node.slice)
        self.frame.node = node
        return self.subscript(container, key)

    def subscript(self, container: Value, key: Value) -> Value:
        """The value of `container[key]`."""
        match container := present(container):
            case ArrayValue() | Instance():
                return self.invoke(self.attribute(container, "__getitem__"), key)
            case Bound(Rule(name="at")):
                return self.invoke(container, key)
            case _ if _is_type(container):
                arguments = (
                    (key.each() or [None] * bool(key.values)) if isinstance(key, Items) else [key]
                )
                return Applied(container, tuple(arguments), self.frame.scope)
        try:
            return containers.subscript(container, key)
        except Conflict as conflict:
            self.report(conflict)
            return None

    def _GeneratorExp(self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp) -> Items | Many:
        return self._comprehension(node.generators, lambda: self.evaluate(node.elt))

    def _ListComp(self, node: ast.ListComp) -> Value:
        return Mutable(self._GeneratorExp(node))

    def _SetComp(self, node: ast.SetComp) -> Value:
        items = self._GeneratorExp(node)
        operators.note_comparison(items)  # The length of a set of sizes tells if they are equal.
        return Many(data.as_many(items).item)

    def _DictComp(self, node: ast.DictComp) -> Value:
        pairs = self._comprehension(
            node.generators, lambda: Items((self.evaluate(node.key), self.evaluate(node.value)))
        )
        return Mutable(containers.from_pairs(pairs), is_list=False)

    def _comprehension(
        self, clauses: list[ast.comprehension], element: Callable[[], Value]
    ) -> Items | Many:
        frame, outer = self.frame, self.frame.scope
        frame.scope = Scope(outer.module, outer)
        try:
            return self._clauses(clauses, element)
        finally:
            frame.scope = outer

    def _clauses(
        self, clauses: list[ast.comprehension], element: Callable[[], Value]
    ) -> Items | Many:
        if not clauses:
            return Items((element(),))
        clause, *inner = clauses
        test = ast.BoolOp(ast.And(), clause.ifs)

        def one(item: Value) -> Items | Many:
            self.assign(clause.target, item)
            rest = partial(self._clauses, inner, element)
            if (outcome := self.decide(test) if clause.ifs else True) is None:
                return Many(data.as_many(self.given(test, True, rest)).item)
            return rest() if outcome else Items(())

        source = self.iterate(self.evaluate(clause.iter))
        if (items := data.listed(source)) is not None and not self.walk.effort.is_spent:
            return data.chained(*map(one, items))
        many = data.as_many(source)
        typical = data.as_many(data.as_sequence(self.for_any_round(lambda: one(many.item))))
        if isinstance(typical.item, Mutable) and data.is_empty(typical.item):
            typical.item.store["content"] = (
                None  # It stands for many, each to be filled on its own.
            )
        return Many(typical.item, algebra.multiply(typical.length, many.length))


def _is_type(value: Value) -> bool:
    if isinstance(value, Reference):
        return value.name.startswith(_TYPING_MODULES) or value.name in ARRAY_CLASSES
    return isinstance(value, TYPES)
