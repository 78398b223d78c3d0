"""Values that are stored, returned or yielded, against the annotations of where they go."""

from collections.abc import Mapping

from mypy import nodes as n
from mypy.types import AnyType, CallableType, Instance, Type, get_proper_type

from anyarray.mypy._annotations import Object, Reader
from anyarray.mypy._flow import calls, members, python_values
from anyarray.mypy._flow.expressions import Expressions, is_shape
from anyarray.mypy._flow.variables import Variables
from anyarray.mypy._libraries import arithmetic
from anyarray.mypy._libraries.call import Call
from anyarray.mypy._mentions import mentions_arrays
from anyarray.mypy._rules import shapes
from anyarray.mypy._rules.conflicts import Conflict, ShapeConflict
from anyarray.mypy._values import (
    ArrayValue,
    Holder,
    Integer,
    Items,
    Value,
    axis_names,
    either,
    item_of,
)


class Assignments(Expressions):
    def __init__(self, modules: Mapping[str, n.MypyFile], variables: Variables) -> None:
        super().__init__(modules, variables)
        self.has_branched = False
        """After a test such as `len(x) == 0`, a result may have a number for a named axis."""
        self._function: n.FuncItem | None = None
        self._signature: CallableType | None = None
        self._annotations: dict[n.Var, Type] = {}

    def enter(self, function: n.FuncItem) -> None:
        """Give the parameters their values."""
        self._function = function
        if isinstance(function.type, CallableType):
            self._signature = function.type
            for argument, declared in zip(
                function.arguments, function.type.arg_types, strict=False
            ):
                value = Reader().value(declared)
                if argument.kind.is_star():
                    value = Holder(value) if argument.kind == n.ARG_STAR else None
                self.variables.bind(argument.variable, value, argument)

    def declare(self, target: n.Expression, declared: Type) -> None:
        if isinstance(target, n.NameExpr) and isinstance(target.node, n.Var):
            self._annotations[target.node] = declared
            self.variables.state.pop(target.node, None)

    def assign(self, target: n.Expression, value: Value, source: n.Expression) -> None:
        match target:
            case n.NameExpr(node=n.Var() as var):
                if var in self._annotations and var not in self.variables.state:
                    value = self._as_declared(self._annotations[var], value, source, var.name)
                self.variables.bind(var, value, target)
                if var in self.variables.outdated and isinstance(value, ArrayValue):
                    self.findings.overrule(source, "assignment")
            case n.TupleExpr(items=targets) | n.ListExpr(items=targets):
                for inner, item in zip(targets, self._unpack(targets, value, source), strict=True):
                    self.assign(inner, item, source)
            case n.StarExpr():
                self.assign(target.expr, value, source)
            case n.MemberExpr():
                self._set_attribute(target, value, source)
            case n.IndexExpr():
                container = self.evaluate(target.base)
                part = self.subscript(target, container, self.evaluate(target.index))
                if isinstance(container, ArrayValue):
                    self.apply(arithmetic.write, Call(container.library, (part, value)), target)

    def update(self, statement: n.OperatorAssignmentStmt) -> None:
        """`x += y`."""
        target, source = statement.lvalue, statement.rvalue
        old, other = self.evaluate(target), self.evaluate(source)
        new = self.operator(statement, statement.op, old, other)
        if isinstance(old, ArrayValue) and statement.op != "@":
            if old.library.updates_in_place:
                if old.shape:
                    self.apply(arithmetic.update, Call(old.library, (old, new)), statement)
                new = old if old.shape else None  # NumPy's scalars are rebound, not changed.
            else:
                new = either(old, new) or ArrayValue(old.library)
        if isinstance(target, n.NameExpr):
            self.assign(target, new, source)

    def returned(self, value: Value, statement: n.ReturnStmt) -> None:
        function = self._function
        if function is None or function.is_generator or statement.expr is None:
            return
        declared = self._result_annotation(held=-1 if function.is_coroutine else None)
        if declared is not None:
            self._check_result(declared, value, statement.expr, "the result")
            if isinstance(value, ArrayValue):  # To mypy, `a @ b` is Any.
                self.findings.overrule(statement, "no-any-return")

    def yielded(self, value: Value, source: n.Expression) -> None:
        if declared := self._result_annotation(held=0):
            self._check_result(declared, value, source, "a yielded value")

    def _result_annotation(self, held: int | None) -> Type | None:
        """The return annotation, or the argument of it that a coroutine or generator gives."""
        signature = self._signature
        if signature is None or not mentions_arrays(signature.ret_type):
            return None
        if held is None:
            return signature.ret_type
        holder = get_proper_type(signature.ret_type)
        return holder.args[held] if isinstance(holder, Instance) and holder.args else None

    def _check_result(self, declared: Type, value: Value, source: n.Expression, place: str) -> None:
        signature = self._signature
        assert signature is not None
        reader = Reader([variable.id for variable in signature.variables])
        for name, annotation in zip(signature.arg_names, signature.arg_types, strict=True):
            reader.match(
                annotation, Reader().value(annotation), f"`{name}`" if name else "an argument"
            )
        reader.bindings.for_every_size = not self.has_branched
        reader.bindings.numbered = frozenset(self.numbered)
        try:
            reader.match(declared, value, place)
        except Conflict as conflict:
            self.findings.report(source, conflict, f"{calls.title(signature)}: ")
            self.findings.overrule(source, "return-value", "misc", "no-any-return")

    def _as_declared(self, declared: Type, value: Value, source: n.Expression, name: str) -> Value:
        self.require(declared, value, source, f"`{name}`", "assignment")
        promised = Reader().value(declared)
        if isinstance(get_proper_type(declared), AnyType):
            return None
        says_little = promised == Integer() or (
            isinstance(promised, ArrayValue) and promised == ArrayValue(promised.library)
        )
        return value if says_little and type(value) is type(promised) else promised

    def _set_attribute(self, target: n.MemberExpr, value: Value, source: n.Expression) -> None:
        owner = self.evaluate(target.expr)
        if target.name in ("shape", "dtype", "data"):
            self.variables.reshaped_in_place(owner, target)
        if isinstance(owner, Object) and (
            declared := members.declared_attribute(owner.type, target.name)
        ):
            self.require(declared, value, source, f"`{target.name}`", "assignment")

    def _unpack(
        self, targets: list[n.Expression], value: Value, source: n.Expression
    ) -> list[Value]:
        stars = [place for place, target in enumerate(targets) if isinstance(target, n.StarExpr)]
        if not isinstance(value, Items):
            item = None if stars else item_of(value)
            self.numbered |= axis_names(value) - axis_names(item)
            return [item] * len(targets)
        before, after = (stars[0], len(targets) - stars[0] - 1) if stars else (len(targets), None)
        values = python_values.unpack(value, before, after)
        if not is_shape(source):
            return values or [None] * len(targets)
        if values is None:
            shape = shapes.spell(value.as_shape())
            conflict = ShapeConflict(f"cannot unpack {shape} into {len(targets)} names")
            self.findings.report(source, conflict)
            return [None] * len(targets)
        return [
            item or (None if place in stars else Integer()) for place, item in enumerate(values)
        ]
