"""Assignments."""

import ast
from dataclasses import replace
from types import NoneType

from anyarray._spec.specs import Other
from anyarray._static.flow.calling.declarations import has_arrays
from anyarray._static.flow.walking.arguments import CallSyntax
from anyarray._static.flow.walking.expressions import OPERATORS
from anyarray._static.libraries import table
from anyarray._static.program import syntax
from anyarray._static.program.annotations import ANY
from anyarray._static.rules import shapes
from anyarray._static.rules.shapes import Action, Run
from anyarray._static.sizes.algebra import Place
from anyarray._static.sizes.conflicts import Conflict, ShapeConflict
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values import data
from anyarray._static.values.base import Value, present
from anyarray._static.values.data import ArrayValue, Integer, Items, Many, Mutable, Opaque
from anyarray._static.values.objects import Alias, Instance


class Assignments(CallSyntax):
    """An unknown that is given a name becomes a symbol, so that its uses can be compared."""

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, self._named(value, name, target))
            case ast.Attribute(owner, name):
                holder, self.frame.node = self.evaluate(owner), target
                self.set_attribute(holder, name, self._named(value, name, target))
                if name == "data" and isinstance(
                    holder, ArrayValue
                ):  # It replaces the tensor's values.
                    self.assign(owner, value)
            case ast.Subscript(container, key):
                holder, index = self.evaluate(container), self.evaluate(key)
                self.frame.node = target
                self.invoke(self.attribute(holder, "__setitem__"), index, value)
            case ast.Tuple(parts) | ast.List(parts):
                self.frame.node = target
                for part, item in zip(parts, self._unpacked(value, parts), strict=True):
                    self.assign(part.value if isinstance(part, ast.Starred) else part, item)
        if type(value) is ArrayValue:
            self.observe(target, value)

    def _named(self, value: Value, name: str, node: ast.expr) -> Value:
        if self.facts.open_loops or type(value) not in (NoneType, Integer, ArrayValue):
            return value
        place = Place(self.frame.scope.module.path, node.lineno)
        if isinstance(value, ArrayValue):
            return self.with_named_sizes(value, name, place)
        if isinstance(value, Integer):
            return value if value.size is not None else Integer(self.facts.variable(name, place))
        return Opaque(name, place)

    def _unpacked(self, value: Value, targets: list[ast.expr]) -> list[Value]:
        sequence = self.iterate(value)
        star = next((i for i, x in enumerate(targets) if isinstance(x, ast.Starred)), None)
        try:
            _require_count(value, sequence, len(targets) - (star is not None), exact=star is None)
        except Conflict as conflict:
            self.report(conflict)
            return [None] * len(targets)
        if not isinstance(sequence, Items):
            item = data.as_many(sequence).item
            return [Mutable(Many(item)) if i == star else item for i in range(len(targets))]
        values, shape = sequence.values, sequence.as_shape()
        ahead, behind = len(shapes.leading(shape)), len(shapes.trailing(shape))
        fits = len(values) == len(targets) if star is None else len(values) >= len(targets) - 1
        if ahead == len(values) and not fits:
            return [None] * len(targets)
        results: list[Value] = []
        for position in range(len(targets)):
            back = len(targets) - position
            found: Value | Run = Integer() if sequence.is_shape else None
            if position == star:
                is_placed = position <= ahead and back - 1 <= behind
                found = Mutable(
                    Items(values[position : len(values) - back + 1] if is_placed else (Run(),))
                )
            elif position < ahead and (star is None or position < star):
                found = values[position]
            elif back <= behind and (star is None or position > star):
                found = values[-back]
            results.append(None if isinstance(found, Run) else found)
        return results

    def _Assign(self, node: ast.Assign) -> bool:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)
        if isinstance(node.targets[0], ast.Tuple):
            self._learn_rank(node.value, node.targets[0].elts)
        return True

    def _learn_rank(self, source: ast.expr, targets: list[ast.expr]) -> None:
        """After `b, t, w = x.shape`, those are the axes of `x`."""
        match source:
            case ast.Attribute(ast.Name(name), "shape") | ast.Call(
                ast.Attribute(ast.Name(name), "size"), []
            ):
                array, scope = self.frame.scope.variables.get(name), self.frame.scope
                if isinstance(array, Opaque) and isinstance(source, ast.Call):
                    array = ArrayValue(data.Library.TORCH)
                names = [x.id for x in targets if isinstance(x, ast.Name)]
                is_plain = len(names) == len(targets) and name not in names
                if is_plain and isinstance(array, ArrayValue) and Run() in array.shape:
                    sizes = (
                        data.as_size(self.lookup(x, scope)) if names.count(x) == 1 else None
                        for x in names
                    )
                    self.bind(name, replace(array, shape=tuple(sizes)))

    def _AugAssign(self, node: ast.AugAssign) -> bool:
        old, change, symbol = (
            present(self.evaluate(node.target)),
            self.evaluate(node.value),
            OPERATORS[type(node.op)],
        )
        self.frame.node = node
        if isinstance(old, Mutable):
            self.invoke(self.attribute(old, "extend" if symbol == "+" else "changed"), change)
        elif isinstance(old, Instance):
            self.assign(
                node.target,
                self.invoke(self.attribute(old, "__iadd__") if symbol == "+" else None, change),
            )
        else:
            # What has no axes may be a scalar of NumPy's, which never changes.
            stays = (
                isinstance(old, ArrayValue)
                and bool(old.shape)
                and table.updates_in_place(old.library, symbol)
            )
            new = self.operate(symbol, old, change, in_place=stays)
            self.assign(node.target, old if stays else new)
        return True

    def _AnnAssign(self, node: ast.AnnAssign) -> bool:
        frame = self.frame
        if syntax.last_name(node.annotation) == "TypeAlias" and node.value:
            self.assign(node.target, Alias(node.value, frame.scope))
            return True
        if frame.scope.owner or node.value is None:
            if node.value:
                self.assign(node.target, self.evaluate(node.value))
            return True
        value, spec = self.evaluate(node.value), self.spec_of(node.annotation, frame.scope)
        frame.node, label = node, syntax.dotted(node.target)
        bindings = frame.bindings.copy()
        bindings.origin = self.place()
        if has_arrays(spec) and not self.holds(value, spec, bindings, f"`{label}`"):
            value, bindings = None, frame.bindings.copy()
        if data.is_unknown(value):
            # The names that nothing has set are new sizes, which differ from each other.
            bindings = frame.bindings.copy()
            frame.owner = frame.owner or self.facts.new_owner()
            bindings.origin = self.place()
            bindings.owner = None if self.facts.open_loops else frame.owner
        is_waived = spec == Other(ANY) and isinstance(value, ArrayValue)
        self.assign(node.target, None if is_waived else self.refined(value, spec, bindings, label))
        return True

    def _Delete(self, node: ast.Delete) -> bool:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                container, key = self.evaluate(target.value), self.evaluate(target.slice)
                self.invoke(self.attribute(container, "__delitem__"), key)
            else:
                self.assign(target, None)
        return True


def _require_count(value: Value, sequence: Items | Many | None, count: int, *, exact: bool) -> None:
    """Check the number of sizes in a shape, or of arrays along an axis, against the targets."""
    if isinstance(sequence, Items) and sequence.is_shape:
        shape = sequence.as_shape()
        is_short = shapes.fixed(shape) is not None and len(shape) < count
        if is_short or (exact and shapes.least_rank(shape) > count):
            raise ShapeConflict(f"cannot unpack {shapes.spell(shape)} into {count} names")
    elif (
        isinstance(array := present(value), ArrayValue)
        and array.library is not data.Library.FOREIGN
    ):
        action = Action(f"unpack {{}} into {count} names", array.shape)
        shapes.split_last(array.shape, 1, action)
        require_equal(shapes.size_at(array.shape, 0), count if exact else None, action)
    elif exact and isinstance(value, Items | Many) and value.are_pieces:
        require_equal(
            data.as_many(value).length, count, f"unpack the pieces of an array into {count} names"
        )
