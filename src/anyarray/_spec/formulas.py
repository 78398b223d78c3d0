"""Integer arithmetic over axes and arguments: `2*n+1`, `{self.width}`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

LENGTH = "__len__"  # the step of a path that stands for `len(...)`
LARGEST_EXPONENT = 64
_LARGEST_POWER = 128  # bits


class Reference(NamedTuple):
    """An argument, or what its attributes and items lead to."""

    argument: str
    path: tuple[str | int, ...] = ()

    def __str__(self) -> str:
        text = self.argument
        for step in self.path:
            if step == LENGTH:
                text = f"len({text})"
            else:
                text += f".{step}" if isinstance(step, str) else f"[{step}]"
        return f"{{{text}}}"


def follow(value: Any, path: tuple[str | int, ...]) -> Any:
    """Apply the attributes, indices and `len` of a `Reference`'s path to an argument."""
    for step in path:
        if step == LENGTH:
            value = len(value)
        else:
            value = getattr(value, step) if isinstance(step, str) else value[step]
    return value


class Operation(NamedTuple):
    """A binary operator, `min` or `max`, applied to two formulas."""

    symbol: str
    left: Formula
    right: Formula


Formula: TypeAlias = int | str | Reference | Operation
"""A `str` is the name of an axis."""


def _power(base: Any, exponent: Any) -> Any:
    if type(exponent) is not int:
        return None
    if exponent < 0:
        raise ArithmeticError(f"the exponent {exponent} is negative")
    bits = abs(base).bit_length() - 1 if type(base) is int else 1
    if bits * exponent > _LARGEST_POWER:
        raise OverflowError(f"a power exceeds 2**{_LARGEST_POWER}")
    return base**exponent


def _on_integers(choose: Callable[[int, int], int]) -> Callable[[Any, Any], int | None]:
    # Ordering symbolic sizes would raise, or tie a compiled graph to one outcome.
    return lambda a, b: choose(a, b) if type(a) is int and type(b) is int else None


OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
    "min": _on_integers(min),
    "max": _on_integers(max),
}


def evaluate(formula: Formula, values: dict[Any, Any]) -> Any:
    """The result, given a value for each leaf; `None` if unknown. May raise `ArithmeticError`."""
    if not isinstance(formula, Operation):
        return formula if isinstance(formula, int) else values[formula]
    left, right = evaluate(formula.left, values), evaluate(formula.right, values)
    return None if left is None or right is None else OPERATIONS[formula.symbol](left, right)


def leaves(formula: Formula | None) -> Iterator[str | Reference]:
    """The axes and the arguments that a formula uses."""
    if isinstance(formula, Operation):
        yield from leaves(formula.left)
        yield from leaves(formula.right)
    elif isinstance(formula, str | Reference):
        yield formula


def names_in(formula: Formula | None) -> set[str]:
    """The axes that a formula uses."""
    return {leaf for leaf in leaves(formula) if isinstance(leaf, str)}


def is_linear(formula: Formula, name: str) -> bool:
    """Whether it is `a*name + b`, so that its result tells the size of `name`."""
    if not isinstance(formula, Operation):
        return True
    users = [side for side in formula[1:] if name in names_in(side)]
    most = {"+": 2, "-": 2, "*": 1}.get(formula.symbol, 0)
    return len(users) <= most and all(is_linear(side, name) for side in users)
