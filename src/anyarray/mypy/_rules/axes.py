"""The size of one axis: a number, a product of symbols such as `Batch*Width/8`, or unknown."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias


@dataclass(frozen=True)
class Symbol:
    """A named axis, or an integer variable of the program, told apart by its `origin`."""

    label: str
    origin: Hashable = None


@dataclass(frozen=True)
class Term:
    """`scale` times each symbol to its power."""

    powers: frozenset[tuple[Symbol, int]]
    scale: Fraction = Fraction(1)
    apart_from: frozenset[str] = frozenset()
    """The named axes that this is known not to be."""

    def __str__(self) -> str:
        labels = sorted((symbol.label, power) for symbol, power in self.powers)
        above = [str(self.scale.numerator)] * (self.scale.numerator != 1)
        above += [label for label, power in labels for _ in range(power)]
        below = [str(self.scale.denominator)] * (self.scale.denominator != 1)
        below += [label for label, power in labels for _ in range(-power)]
        return "/".join(["*".join(above) or "1", *below])


Axis: TypeAlias = int | Term | None


def named(label: str) -> Term:
    """The axis of a TypeVar or NewType. As at run time, the name is its identity."""
    return Term(frozenset({(Symbol(label), 1)}))


def variable(label: str, origin: Hashable) -> Term:
    """An integer that is the same wherever it is used, and that may equal any other."""
    return Term(frozenset({(Symbol(label, origin), 1)}))


def name_of(axis: object) -> str | None:
    """The name of an axis that is just a name."""
    if isinstance(axis, Term) and axis.scale == 1 and len(axis.powers) == 1:
        ((symbol, power),) = axis.powers
        if power == 1 and symbol.origin is None:
            return symbol.label
    return None


def names_in(axis: object) -> set[str]:
    """Every named axis that a size is made of."""
    powers = axis.powers if isinstance(axis, Term) else ()
    return {symbol.label for symbol, _ in powers if symbol.origin is None}


def same(a: Axis, b: Axis) -> bool:
    """Are they certainly equal?"""
    if isinstance(a, Term) and isinstance(b, Term):
        return (a.scale, a.powers) == (b.scale, b.powers)
    return a is not None and a == b


def differ(a: Axis, b: Axis) -> bool:
    """Are they certainly unequal, given that two names stand for two sizes?

    A name against a number is undecided: `Channel` may well always be 3.
    """
    if isinstance(a, int) and isinstance(b, int):
        return a != b
    if not (isinstance(a, Term) and isinstance(b, Term)):
        return False
    if a.powers == b.powers:
        # A variable may have changed between the two uses: in a loop, or in another function.
        return a.scale != b.scale and all(symbol.origin is None for symbol, _ in a.powers)
    if name_of(a) in b.apart_from or name_of(b) in a.apart_from:
        return True
    only_a, only_b = Term(a.powers - b.powers), Term(b.powers - a.powers)
    return a.scale == b.scale and None not in (name_of(only_a), name_of(only_b))


def best_known(a: Axis, b: Axis) -> Axis:
    """The more telling of two sizes that have to be equal."""
    return max(
        a, b, key=lambda axis: (bool(name_of(axis)), isinstance(axis, int), axis is not None)
    )


def product(axes: Iterable[Axis], *, over: Iterable[Axis] = ()) -> Axis:
    """The product of `axes`, divided by that of `over`."""
    scale, powers = Fraction(1), Counter[Symbol]()
    for sign, group in ((1, axes), (-1, over)):
        for axis in group:
            if axis is None or (axis == 0 and sign < 0):
                return None
            scale *= Fraction(axis if isinstance(axis, int) else axis.scale) ** sign
            if isinstance(axis, Term):
                powers.update({symbol: sign * power for symbol, power in axis.powers})
    if scale and (left := frozenset(item for item in powers.items() if item[1])):
        return Term(left, scale)
    return int(scale) if scale.denominator == 1 else None


def total(axes: Iterable[Axis]) -> Axis:
    """The sum, where it is a number or a multiple of one term."""
    parts = [axis for axis in axes if axis != 0]
    if len(numbers := [axis for axis in parts if isinstance(axis, int)]) == len(parts):
        return sum(numbers)
    terms = [axis for axis in parts if isinstance(axis, Term)]
    if len(terms) == len(parts) and len({term.powers for term in terms}) == 1:
        scale = sum((term.scale for term in terms), Fraction(0))
        return replace(terms[0], scale=scale, apart_from=frozenset()) if scale else 0
    return None
