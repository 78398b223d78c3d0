"""Operators on Python's numbers, strings and sequences. Those on arrays go to the libraries."""

import contextlib
import itertools
import operator
from collections.abc import Callable
from typing import Any

from anyarray._contract import markers
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.facts import CURRENT, resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Maybe, Value
from anyarray._static.values.data import (
    ArrayValue,
    Entries,
    Integer,
    Items,
    Many,
    Mutable,
    Number,
    Opaque,
)
from anyarray._static.values.objects import Bound, Class, Function, Reference

_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": lambda a, b: float(a) ** b,
    "<<": lambda a, b: a << b if b < 64 else None,
    ">>": operator.rshift,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NEGATIONS = {"!=": "==", "is not": "is", "not in": "in"}
_LONGEST_TEXT = 1000


def number_in(value: Value) -> float | None:
    """The value of a number that is known."""
    match value:
        case Integer(size):
            return known if isinstance(known := resolved(size), int) else None
        case Number(value=known):
            return known
        case Constant(bool(flag)):
            return flag
    return None


def from_number(number: object) -> Value:
    """A Python number as a value."""
    if isinstance(number, complex):
        return Number(dtypes.COMPLEX)
    if isinstance(number, int):
        return Integer(algebra.add(0, number))
    return Number(dtypes.FLOATING, number) if isinstance(number, float) else None


def binary(symbol: str, a: Value, b: Value) -> Value:
    """`a + b` and the like, where neither is an array."""
    if isinstance(a, Integer | Opaque) and isinstance(b, Integer | Opaque):
        is_whole = symbol != "**" or algebra.excess(b.size, -1) == 1
        if symbol in algebra.OPERATIONS and is_whole:
            size = algebra.OPERATIONS[symbol](
                a.size, b.size if symbol != "**" else resolved(b.size)
            )
            if Opaque in (type(a), type(b)):
                return Opaque(str(size), size=size) if size is not None else None
            return Integer(size)
    kinds = data.as_dtype(a), data.as_dtype(b)
    if kinds[0] and kinds[1]:
        if symbol in _ON_NUMBERS and None not in (pair := (number_in(a), number_in(b))):
            with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                return from_number(_ON_NUMBERS[symbol](*pair))
        if symbol in ("<<", ">>") and isinstance(a, Integer):
            return Integer()
        widest = dtypes.with_number(kinds[0], kinds[1])
        if symbol == "**" or dtypes.BOOL in kinds:
            return Number(dtypes.of(markers.Number, markers.Bool))
        return Number(dtypes.inexact(widest) if symbol == "/" else widest)
    match symbol, a, b:
        case "+", Constant(str(left)), Constant(str(right)) if len(left + right) < _LONGEST_TEXT:
            return Constant(left + right)
        case "*", Integer(), Items() | Many() | Mutable():
            return binary(symbol, b, a)
        case "+" | "*", Mutable(is_list=True), _:
            return Mutable(binary(symbol, data.content_of(a), data.content_of(b)))
        case "+", Items() | Many(), Items() | Many() | Opaque() | None:
            return data.chained(data.as_sequence(a), data.as_sequence(b))
        case "+", Opaque() | None, Items():
            return data.chained(None, data.as_sequence(b))
        case "*", (Items() | Many()) as sequence, Integer(count) | Opaque(size=count):
            if isinstance(count, int) and count <= data.LONGEST:
                return data.chained(*[sequence] * count)
            many = data.as_many(sequence)
            return Many(many.item, algebra.multiply(many.length, count))
    return None


def truth(value: Value) -> bool | None:
    """What `bool(value)` is, if that is certain."""
    if isinstance(value, Maybe):
        return False if truth(value.value) is False else None
    match data.content_of(value):
        case Constant(constant):
            return bool(constant)
        case Integer() | Number():
            if (number := number_in(value)) is None:
                note_comparison(value)
            return None if number is None else bool(number)
        case Items(values):
            return None if values and all(isinstance(x, Run) for x in values) else bool(values)
        case Many(length=int(length)):
            return bool(length)
        case Entries(entries):
            return bool(entries)
        case Function() | Class() | Bound():
            return True
    return None


def compare(symbol: str, a: Value, b: Value) -> bool | None:
    """The outcome of a comparison of values that are no arrays, if it is certain."""
    if symbol in _NEGATIONS:
        return None if (outcome := compare(_NEGATIONS[symbol], a, b)) is None else not outcome
    if symbol == "in":
        options = data.listed(data.as_sequence(b)) if not isinstance(b, ArrayValue) else None
        outcomes = [compare("==", a, option) for option in options or ()]
        return True if True in outcomes else None if options is None or None in outcomes else False
    if symbol in ("is", "==") and NONE in (a, b):
        other = b if a == NONE else a
        return None if data.is_unknown(other) or isinstance(other, Maybe | Reference) else a == b
    if isinstance(a, Maybe) or isinstance(b, Maybe):
        note_comparison(a, b)
        return None
    if isinstance(a, Constant) and isinstance(b, Constant):
        return a == b if symbol in ("is", "==") else None
    if symbol == "is":
        note_comparison(a, b)
        return a is b if isinstance(a, Class) and isinstance(b, Class) else None
    if None not in (pair := (number_in(a), number_in(b))):
        return _COMPARISONS[symbol](*pair)
    sizes = (resolved(x.size) if isinstance(x, Integer) else None for x in (a, b))
    if isinstance(gap := algebra.subtract(*sizes), int):
        return _COMPARISONS[symbol](gap, 0)
    if symbol == "==":
        if Integer in (type(a), type(b)) and str in (type(data.as_key(a)), type(data.as_key(b))):
            return False
        if isinstance(a, Items) and isinstance(b, Items):
            left, right = a.each(), b.each()
            if left is not None and right is not None:
                outcomes = [*map(compare, ["=="] * len(left), left, right)]
                is_unequal = len(left) != len(right) or False in outcomes
                return False if is_unequal else None if None in outcomes else True
    note_comparison(a, b)
    return None


def note_comparison(*values: Value) -> None:
    """Note that the code relates the sizes in some values to each other."""
    sizes = [
        _sizes_in(value) or [None] * (not isinstance(value, Number | Constant)) for value in values
    ]
    if all(isinstance(value, Integer | Opaque) for value in values):
        sizes = [part[:1] for part in sizes]
    # Shapes of one rank are compared axis by axis.
    is_aligned = len({len(part) for part in sizes}) == 1 < len(sizes)
    for group in zip(*sizes, strict=True) if is_aligned else [itertools.chain(*sizes)]:
        CURRENT.get().compared(*group)


def assume_equal(a: Value, b: Value) -> None:
    """Note that a test in the code has found two sizes, or two shapes, equal."""
    pairs: list[tuple[Size, Size]] = []
    if isinstance(a, Items) and isinstance(b, Items):
        pairs = shapes.aligned(a.as_shape(), b.as_shape())
    elif isinstance(a, Integer | Opaque) and isinstance(b, Integer | Opaque):
        pairs = [(a.size, b.size)]
    for pair in pairs:
        CURRENT.get().objection(*pair)


def _sizes_in(value: Value | Run) -> list[Size]:
    match None if isinstance(value, Run) else data.content_of(value):
        case Integer(size):
            return [size]
        case Opaque(size=size):
            return [size, None]  # It may be a whole shape.
        case ArrayValue(shape=shape):
            return _sizes_in(Items.of_shape(shape))
        case Items(values):
            return [size for item in values for size in _sizes_in(item)]
    return []
