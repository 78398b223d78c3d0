"""Tests: whether one is decided, and what each outcome tells."""

import ast
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from anyarray._static.flow.calling.calls import Calls
from anyarray._static.libraries.python import operators
from anyarray._static.program.project import Project
from anyarray._static.rules import dtypes
from anyarray._static.sizes import algebra
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Maybe, Value, present
from anyarray._static.values.data import ArrayValue, Integer, Number
from anyarray._static.values.objects import Instance

_T = TypeVar("_T")
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


class Conditions(Calls):
    """A path that a known value rules out is not followed."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._operands: dict[ast.expr, list[Value]] = {}  # of each test, when it was last made

    def compare(self, node: ast.Compare) -> Value:
        """The value of a comparison."""
        values = self._operands[node] = [self.evaluate(x) for x in (node.left, *node.comparators)]
        outcomes = []
        for operator, a, b in zip(node.ops, values, values[1:], strict=False):
            symbol, sides = _COMPARISONS[type(operator)], (present(a), present(b))
            if symbol[0] in "=!<>" and NONE not in sides and ArrayValue in map(type, sides):
                self.frame.node = node
                return self.operate(symbol, a, b)
            outcomes.append(operators.compare(symbol, a, b))
        if False in outcomes or None not in outcomes:
            return Constant(False not in outcomes)
        is_plain = symbol[0] not in "=!<>" or all(map(data.as_dtype, values))
        return Number(dtypes.BOOL) if is_plain else None

    def decide(self, node: ast.expr) -> bool | None:
        """The outcome of a test, if it is certain."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return None if (outcome := self.decide(operand)) is None else not outcome
            case ast.BoolOp(operator, tests):
                return self._decide_all(tests, goes_on=isinstance(operator, ast.And))
        value = self.evaluate(node)
        if not isinstance(node, ast.Compare):
            self._operands[node] = [value]
        return operators.truth(value)

    def _decide_all(self, tests: list[ast.expr], *, goes_on: bool) -> bool | None:
        for position, test in enumerate(tests):
            outcome = self.decide(test)
            if outcome is None and position + 1 < len(tests):
                rest = self.given(
                    test, goes_on, partial(self._decide_all, tests[position + 1 :], goes_on=goes_on)
                )
                return None if rest is goes_on else rest
            if outcome is not goes_on:
                return outcome
        return goes_on

    def given(self, test: ast.expr, outcome: bool, then: Callable[[], _T]) -> _T:
        """Evaluate something that is reached only when an undecided test has one outcome."""
        results: list[_T] = []

        def path() -> bool:
            self.narrow(test, outcome)
            results.append(then())
            return True

        self.branch([path, lambda: True], blind=self.is_blind(test))
        return results[0]

    def choose(self, test: ast.expr, yes: Callable[[], bool], no: Callable[[], bool]) -> bool:
        """Follow the two paths after a test, or the one that it takes. Gives whether any ends."""
        if (outcome := self.decide(test)) is not None:
            return yes() if outcome else no()

        def path(taken: bool) -> bool:
            self.narrow(test, taken)
            return yes() if taken else no()

        return self.branch([partial(path, True), partial(path, False)], blind=self.is_blind(test))

    def is_blind(self, test: ast.expr) -> bool:
        """Whether an undecided test rests on something other than data, or the round of a loop."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self.is_blind(operand)
            case ast.BoolOp(_, tests):
                return any(map(self.is_blind, tests))
        values = self._operands.get(test, [])
        is_decided = all(
            isinstance(x, Constant) or operators.number_in(x) is not None for x in values
        )
        return not (is_decided or any(map(_is_data, values)))

    def sizes_tested(self, test: ast.expr) -> list[algebra.Size]:
        """The sizes that a test has just compared."""
        operands = (
            x
            for node in ast.walk(test)
            if isinstance(node, ast.Compare)
            for x in self._operands.get(node, ())
        )
        return [x.size for x in operands if isinstance(x, Integer)]

    def narrow(self, test: ast.expr, outcome: bool) -> None:
        """Note what follows from the outcome of a test that was just made."""
        match test, self._operands.get(test):
            case ast.UnaryOp(ast.Not(), operand), _:
                self.narrow(operand, not outcome)
            case ast.BoolOp(operator, tests), _ if outcome is isinstance(operator, ast.And):
                for part in tests:
                    self.narrow(part, outcome)
            case ast.Compare(left, [operator]), [a, b]:
                symbol = _COMPARISONS[type(operator)]
                is_equal = outcome is (symbol in ("is", "=="))
                if symbol not in ("is", "is not", "==", "!="):
                    return
                if b == NONE and isinstance(a, Maybe):
                    self._replace(left, NONE if is_equal else a.value)
                elif is_equal:
                    operators.assume_equal(a, b)
            case ast.Name() | ast.Attribute(), [Maybe(value)] if outcome:
                self._replace(test, value)

    def _replace(self, place: ast.expr, value: Value) -> None:
        match place:
            case ast.Name(name) if name in self.frame.scope.variables:
                self.bind(name, value)
            case ast.Attribute(ast.Name(owner), name):
                holder = present(self.lookup(owner, self.frame.scope))
                if isinstance(holder, Instance) and name in holder.attributes:
                    self.journal.set(holder.attributes, name, value)


def _is_data(value: Value) -> bool:
    if isinstance(value, Integer):
        kinds = {symbol.kind for symbol in algebra.symbols_in(value.size)}
        return value.size is None or algebra.Kind.CHANGING in kinds
    if isinstance(value, Number):
        return value.dtype != dtypes.BOOL
    return isinstance(value, ArrayValue)
