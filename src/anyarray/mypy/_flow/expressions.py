"""The value of each kind of expression."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from mypy import nodes as n
from mypy.literals import literal_hash
from mypy.types import Type

from anyarray.mypy._annotations import NUMBERS, Function, Object, Reader
from anyarray.mypy._flow import calls, members, python_values
from anyarray.mypy._flow.findings import Findings, Message
from anyarray.mypy._flow.members import Class, LibraryFunction, Namespace
from anyarray.mypy._flow.variables import Variables
from anyarray.mypy._libraries import layout, table
from anyarray.mypy._libraries.call import Call, Operation, Unsure
from anyarray.mypy._names import LAYER
from anyarray.mypy._rules import axes, dtypes
from anyarray.mypy._rules.conflicts import Conflict
from anyarray.mypy._rules.shapes import Run
from anyarray.mypy._values import (
    NONE,
    ArrayValue,
    Constant,
    DTypeValue,
    Holder,
    Integer,
    Items,
    Library,
    Number,
    NumberType,
    Slice,
    Value,
    axis_names,
    either,
    item_of,
    shared_library,
)


class Expressions(ABC):
    """Evaluates expressions, and records each operation in them that cannot work."""

    def __init__(self, modules: Mapping[str, n.MypyFile], variables: Variables) -> None:
        self.findings = Findings()
        self.variables = variables
        self.autocast = False
        """Once PyTorch's autocast has been on, the dtype of a result is anyone's guess."""
        self.numbered: set[str] = set()
        """Named axes that were used up as a number would be: in `x[:, 2]` or `x @ np.eye(3)`."""
        self._modules = modules

    def evaluate(self, node: n.Expression | None) -> Value:
        return NONE if node is None else self.variables.without_doubts(self._evaluate(node))

    def _evaluate(self, node: n.Expression) -> Value:
        match node:
            case n.NameExpr():
                return self._name(node)
            case n.MemberExpr():
                return self._member(node)
            case n.CallExpr():
                return self._special_form(node.analyzed) if node.analyzed else self._call(node)
            case n.StrExpr():
                return Constant(node.value)
            case n.IntExpr():
                return Integer(node.value)
            case n.IndexExpr(analyzed=None):
                return self.subscript(node, self.evaluate(node.base), self.evaluate(node.index))
            case n.TupleExpr() | n.ListExpr():
                values = self._spliced(node.items, [self.evaluate(item) for item in node.items])
                return Items(values, is_list=isinstance(node, n.ListExpr))
            case n.OpExpr(op="and" | "or"):
                return self._short_circuit(node)
            case n.OpExpr(analyzed=None):
                return self.operator(
                    node, node.op, self.evaluate(node.left), self.evaluate(node.right)
                )
            case n.ComparisonExpr():
                return self._comparison(node)
            case n.UnaryExpr():
                return self._unary(node, self.evaluate(node.expr))
            case n.SliceExpr(begin_index=start, end_index=stop, stride=step):
                return Slice((self.evaluate(start), self.evaluate(stop), self.evaluate(step)))
            case n.FloatExpr():
                return Number(dtypes.FLOATING)
            case n.ComplexExpr():
                return Number(dtypes.COMPLEX)
            case n.EllipsisExpr():
                return Constant(...)
            case n.StarExpr():
                return self.evaluate(node.expr)
            case n.AwaitExpr():
                return (
                    awaited.item
                    if isinstance(awaited := self.evaluate(node.expr), Holder)
                    else None
                )
            case n.ConditionalExpr():
                return self._conditional(node)
            case n.AssignmentExpr():
                self.assign(node.target, value := self.evaluate(node.value), node.value)
                return value
            case n.ListComprehension(generator=loop) | n.SetComprehension(generator=loop):
                return self._evaluate(loop)
            case n.GeneratorExpr():
                return Holder(self._comprehension(node, node.left_expr))
            case n.DictionaryComprehension():
                self._comprehension(node, node.value)
            case n.DictExpr():
                for key, item in node.items:
                    self.evaluate(key)
                    self.evaluate(item)
            case n.SetExpr():
                for item in node.items:
                    self.evaluate(item)
            case n.YieldExpr(expr=n.Expression() as item):
                self.yielded(self.evaluate(item), item)
            case n.YieldFromExpr():
                self.yielded(item_of(self.evaluate(node.expr)), node.expr)
            case n.LambdaExpr():
                self.evaluate(node.expr())
        return None

    @abstractmethod
    def assign(self, target: n.Expression, value: Value, source: n.Expression) -> None:
        """Store the `value` of `source` in `target`."""

    @abstractmethod
    def yielded(self, value: Value, source: n.Expression) -> None:
        """Hold the `value` of `source` against what the generator is annotated to yield."""

    def apply(self, operation: Operation, call: Call, place: n.Context) -> Value:
        try:
            result = operation(call)
        except Unsure:
            return None
        except Conflict as conflict:
            self.findings.report(place, conflict)
            return ArrayValue(call.library)
        if operation is layout.getitem or any(map(_has_number, call.positional)):
            self.numbered |= axis_names(*call.positional) - axis_names(result)
        if self.autocast and isinstance(result, ArrayValue):
            return replace(result, dtype=dtypes.ANY_DTYPE)
        return result

    def operator(self, place: n.Context, op: str, left: Value, right: Value) -> Value:
        arrays = [operand for operand in (left, right) if isinstance(operand, ArrayValue)]
        if not arrays:
            return python_values.arithmetic(op, left, right)
        # NumPy's scalars, such as `np.sqrt(2)`, give way to any library.
        library = shared_library(*([x for x in arrays if x.shape] or arrays))
        if op == "*" and None in (left, right) and library in (Library.NUMPY, Library.PORTABLE):
            return None  # With a sparse matrix, this is a matrix product.
        return self.apply(table.BINARY_OPERATORS[op], Call(library, (left, right)), place)

    def subscript(self, node: n.IndexExpr, container: Value, key: Value) -> Value:
        if isinstance(container, ArrayValue):
            return self.apply(layout.getitem, Call(container.library, (container, key)), node)
        if is_shape(node.base) and isinstance(container, Items) and isinstance(key, Integer):
            array = ArrayValue(Library.PORTABLE, shape=container.as_shape())
            size = self.apply(layout.size, Call(array.library, (array, key)), node)
            return size if isinstance(size, Integer) else Integer()
        return python_values.subscript(container, key)

    def _name(self, node: n.NameExpr) -> Value:
        if node.fullname in table.BUILTIN_CONSTANTS:
            return table.BUILTIN_CONSTANTS[node.fullname]
        if isinstance(var := node.node, n.Var):
            if var in self.variables.outdated:
                self.findings.outdated.add(node)
            if node.kind == n.LDEF or var in self.variables.state:
                return self.variables.read(var)
        return _identified(members.definition(node.node, self._modules), node)

    def _member(self, node: n.MemberExpr) -> Value:
        owner = self.evaluate(node.expr)
        if isinstance(owner, ArrayValue):
            if node.name in table.CHANGE_IN_PLACE:
                self.variables.reshaped_in_place(owner, node)
            if node.name in table.PROPERTIES:
                return self.apply(table.PROPERTIES[node.name], Call(owner.library, (owner,)), node)
        value = members.attribute(owner, node.name)
        if value is None and node.kind is not None:  # A member of a module.
            value = members.definition(node.node, self._modules)
        return _identified(value, node)

    def _call(self, node: n.CallExpr) -> Value:
        callee = self.evaluate(node.callee)
        arguments = [self.evaluate(argument) for argument in node.args]
        name = node.callee.fullname if isinstance(node.callee, n.RefExpr) else ""
        if getattr(node.callee, "name", "").startswith("assert"):  # assertEqual and its kin
            for left, right in pairwise(arguments):
                self.variables.doubt(*python_values.equated("==", left, right))
        if name == table.NAMESPACE:
            return Namespace(name)
        if name in table.BUILTINS and node.arg_kinds == [n.ARG_POS]:
            callee = LibraryFunction(table.BUILTINS[name], Library.PORTABLE)
        if isinstance(callee, Object):
            callee = self._called_object(callee)
        match callee:
            case LibraryFunction():
                return self._library_call(callee, node, arguments)
            case Function():
                return calls.call_function(callee, node, arguments, self.findings)
            case Class():
                return calls.construct(callee, node, arguments, self.findings)
            case NumberType():
                return NUMBERS.get(name)
            case DTypeValue() if [type(argument) for argument in arguments] in (
                [Integer],
                [Number],
            ):
                return ArrayValue(Library.NUMPY, callee.dtype, ())  # np.float32(2)
        return None

    def _called_object(self, callee: Object) -> Value:
        info = callee.type.type
        if not info.has_base(LAYER):
            return members.attribute(callee, "__call__")
        if (known := table.layer(info.fullname)) is not None:
            return LibraryFunction(*known)
        self.findings.consulted.add(f"{info.fullname}.forward")
        return members.attribute(callee, "forward")

    def _library_call(
        self, callee: LibraryFunction, node: n.CallExpr, arguments: Sequence[Value]
    ) -> Value:
        positional: list[Value | Run] = [*callee.receiver]
        keywords = {}
        for kind, name, value in zip(node.arg_kinds, node.arg_names, arguments, strict=True):
            if name is not None:
                keywords[name] = value
            elif kind == n.ARG_POS:
                positional.append(value)
            elif kind == n.ARG_STAR:
                positional += _items(value)
        if "out" in keywords:
            if callee.library.resizes_out:
                self.variables.reshaped_in_place(keywords["out"], node)
            return None
        call = Call(callee.library, tuple(positional), keywords, n.ARG_STAR2 in node.arg_kinds)
        return self.apply(callee.operation, call, node)

    def _special_form(self, node: n.Expression) -> Value:
        match node:
            case n.CastExpr():
                self.evaluate(node.expr)
                return Reader().value(node.type)
            case n.RevealExpr(expr=n.Expression() as shown):
                if isinstance(value := self.evaluate(shown), ArrayValue) and (
                    value != ArrayValue(value.library)
                ):
                    self.findings.messages.append(Message(shown, f'Revealed array is "{value}"'))
                return value
            case n.AssertTypeExpr():
                value = self.evaluate(node.expr)
                if isinstance(value, ArrayValue) and value == Reader().value(node.type):
                    self.findings.overrule(node, "assert-type")
                else:
                    self.require(node.type, value, node, "the value", "assert-type")
                return value
        return None

    def require(
        self, declared: Type, value: Value, source: n.Context, place: str, repeats: str
    ) -> None:
        """Report a `value` that is not as declared. mypy's own word for that is `repeats`."""
        try:
            Reader().match(declared, value, place)
        except Conflict as conflict:
            self.findings.report(source, conflict)
            self.findings.overrule(source, repeats)

    def _unary(self, node: n.UnaryExpr, operand: Value) -> Value:
        if node.op == "not":
            known = truth(operand)
            return Number(dtypes.BOOL) if known is None else Constant(not known)
        if isinstance(operand, ArrayValue):
            return self.apply(
                table.UNARY_OPERATORS[node.op], Call(operand.library, (operand,)), node
            )
        return python_values.arithmetic("-", Integer(0), operand) if node.op == "-" else None

    def _comparison(self, node: n.ComparisonExpr) -> Value:
        operands = [self.evaluate(operand) for operand in node.operands]
        outcomes = set()
        for op, (left, right) in zip(node.operators, pairwise(operands), strict=True):
            self.variables.doubt(*python_values.equated(op, left, right))
            outcomes.add(python_values.compare(op, left, right))
        if False in outcomes or None not in outcomes:
            return Constant(False not in outcomes)
        if len(operands) > 2:
            return None
        if op not in table.BINARY_OPERATORS:
            return Number(dtypes.BOOL)
        has_array = isinstance(left, ArrayValue) or isinstance(right, ArrayValue)
        return self.operator(node, op, left, right) if has_array else None

    def _short_circuit(self, node: n.OpExpr) -> Value:
        """`and` and `or`, whose right side may be for another rank than the array's."""
        decisive = Constant(node.op == "or")
        if (left := self.evaluate(node.left)) == decisive:
            return left
        right = self.evaluate(node.right)
        return right if truth(left) is not None or right == decisive else None

    def _conditional(self, node: n.ConditionalExpr) -> Value:
        if (known := truth(self.evaluate(node.cond))) is not None:
            return self.evaluate(node.if_expr if known else node.else_expr)
        return either(self.evaluate(node.if_expr), self.evaluate(node.else_expr))

    def _comprehension(
        self, node: n.GeneratorExpr | n.DictionaryComprehension, item: n.Expression
    ) -> Value:
        for target, source, conditions in zip(
            node.indices, node.sequences, node.condlists, strict=True
        ):
            self.assign(target, item_of(self.evaluate(source)), target)
            if any(truth(self.evaluate(condition)) is False for condition in conditions):
                return None
        return self.evaluate(item)

    @staticmethod
    def _spliced(nodes: Sequence[n.Expression], values: Sequence[Value]) -> tuple[Value | Run, ...]:
        return tuple(
            item
            for node, value in zip(nodes, values, strict=True)
            for item in (_items(value) if isinstance(node, n.StarExpr) else (value,))
        )


def truth(value: Value) -> bool | None:
    return value.value if isinstance(value, Constant) and isinstance(value.value, bool) else None


def is_shape(node: n.Expression) -> bool:
    return isinstance(node, n.MemberExpr) and node.name == "shape"


def _has_number(value: Value | Run) -> bool:
    return isinstance(value, ArrayValue) and any(
        isinstance(size, int) and size > 1 for size in value.shape
    )


def _items(value: Value) -> tuple[Value | Run, ...]:
    return value.values if isinstance(value, Items) else (Run(),)


def _identified(value: Value, node: n.NameExpr | n.MemberExpr) -> Value:
    """Make an integer such as `self.heads` the same size wherever it is written."""
    if value == Integer() and (origin := literal_hash(node)):
        return Integer(axes.variable(node.name, origin))
    return value
