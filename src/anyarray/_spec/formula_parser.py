"""Parsing one formula of a dims string. No part of it is ever run as Python."""

import functools
import re
from collections.abc import Callable

from anyarray._spec import formulas
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import LARGEST_EXPONENT, Formula, Operation, Reference

_DEEPEST = 32
_TOO_DEEP = f"it is more than {_DEEPEST} levels deep"
_TOKEN = re.compile(r"\w+|\*\*|//|.")


def parse_formula(text: str) -> Formula:
    """The formula that `text` spells, with its constant parts worked out."""
    parser = _Parser(text)
    formula = parser.sum()
    parser.expect("")
    return formula


class _Parser:
    """Recursive descent, with Python's precedence."""

    def __init__(self, text: str) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]  # "" is the end
        self._depth = 0
        self._in_braces = False  # where a name is an argument's

    def expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise self._unexpected(repr(token) if token else "an operator: + - * // % **")
        self._tokens.pop()

    def sum(self) -> Formula:
        formula = self._product()
        while symbol := self._take("+", "-"):
            formula = _combine(symbol, formula, self._product())
        return formula

    def _product(self) -> Formula:
        formula = self._factor()
        while symbol := self._take("*", "//", "%"):
            formula = _combine(symbol, formula, self._factor())
        return formula

    def _factor(self) -> Formula:
        if sign := self._take("+", "-"):
            return _combine(sign, 0, self._nested(self._factor))
        base = self._atom()
        return _combine("**", base, self._nested(self._factor)) if self._take("**") else base

    def _atom(self) -> Formula:
        if self._take("("):
            return self._enclosed(")")
        if not self._in_braces and self._take("{"):
            self._in_braces = True
            formula, self._in_braces = self._enclosed("}"), False
            return formula
        if self._tokens[-1].isdecimal():
            return int(self._tokens.pop())
        name = self._name()
        if self._take("("):
            return self._call(name)
        return self._reference(name) if self._in_braces else name

    def _call(self, function: str) -> Formula:
        if function == "len" and self._in_braces:
            argument, path = self._reference(self._name())
            self.expect(")")
            return Reference(argument, (*path, formulas.LENGTH))
        if function not in ("min", "max"):
            raise AnnotationError(f"the only functions are min and max; got {function}()")
        operands = [self._nested(self.sum)]
        self.expect(",")
        operands.append(self._nested(self.sum))
        while self._take(","):
            operands.append(self._nested(self.sum))
        self.expect(")")
        return functools.reduce(functools.partial(_combine, function), operands)

    def _reference(self, argument: str) -> Reference:
        path: list[str | int] = []
        while opener := self._take(".", "["):
            step = self._name() if opener == "." else self._enclosed("]")
            if not isinstance(step, int | str) or str(step).startswith("__"):
                raise AnnotationError("an argument takes only .attribute and [integer] after it")
            path.append(step)
        return Reference(argument, tuple(path))

    def _name(self) -> str:
        if not self._tokens[-1].isidentifier():
            raise self._unexpected("a name or an integer")
        return self._tokens.pop()

    def _enclosed(self, closer: str) -> Formula:
        formula = self._nested(self.sum)
        self.expect(closer)
        return formula

    def _nested(self, parse: Callable[[], Formula]) -> Formula:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise AnnotationError(_TOO_DEEP)
        formula = parse()
        self._depth -= 1
        return formula

    def _take(self, *tokens: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in tokens else None

    def _unexpected(self, wanted: str) -> AnnotationError:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "a space or the end"
        return AnnotationError(f"expected {wanted}; got {found}")


def _combine(symbol: str, left: Formula, right: Formula) -> Formula:
    if symbol in ("//", "%") and right == 0:
        raise AnnotationError("it divides by zero")
    if symbol == "**" and isinstance(right, int) and not 0 <= right <= LARGEST_EXPONENT:
        raise AnnotationError(f"an exponent must be from 0 to {LARGEST_EXPONENT}; got {right}")
    if isinstance(left, int) and isinstance(right, int):
        try:
            return int(formulas.OPERATIONS[symbol](left, right))
        except ArithmeticError as error:
            raise AnnotationError(*error.args) from None
    if _depth(formula := Operation(symbol, left, right)) > _DEEPEST:
        raise AnnotationError(_TOO_DEEP)
    return formula


def _depth(formula: Formula) -> int:
    return 1 + max(map(_depth, formula[1:])) if isinstance(formula, Operation) else 0
