"""A size is a number, a polynomial such as `3*width` or `(h+1)//2`, or `None` for unknown."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import reduce
from typing import NamedTuple, TypeAlias

_LARGEST = 1 << 64
_MOST_WEIGHT = 48  # factors in a polynomial; past that, a size is unknown


class Place(NamedTuple):
    """A line of source."""

    path: str
    line: int


class Kind(Enum):
    """How far a symbol may be taken to equal another."""

    NAME = "an axis in an annotation, which may have any size"
    VARIABLE = "an integer of the program, which equals whatever the code needs it to"
    CHANGING = "an integer that differs between the rounds of a loop"

    __hash__ = object.__hash__  # Symbols are hashed all the time, and an Enum does so in Python.


class Symbol(NamedTuple):
    """An unknown integer. Names with one `owner` were annotated together."""

    label: str
    kind: Kind = Kind.NAME
    owner: int = 0

    def __str__(self) -> str:
        return self.label


class Quotient(NamedTuple):
    """A floor division that does not come out even."""

    above: int | Term
    below: int | Term

    def __str__(self) -> str:
        return f"{_grouped(self.above, '+-')}//{_grouped(self.below, '+-*/')}"


Atom: TypeAlias = Symbol | Quotient
Monomial: TypeAlias = frozenset[tuple[Atom, int]]
"""Each factor, with its power."""
Parts: TypeAlias = Mapping[Monomial, int]
ONE: Monomial = frozenset()


class Traced(int):
    """A number that knows the line that it comes from."""

    origin: Place


class Term:
    """A sum of monomials with integer coefficients, of which one at least is not constant."""

    __slots__ = ("_hash", "origin", "parts", "symbols", "weight")

    def __init__(self, parts: Parts, origin: Place | None = None) -> None:
        self.parts, self.origin = parts, origin
        self._hash = hash(frozenset(parts.items()))
        symbols: set[Symbol] = set()
        self.weight = 0
        for monomial in parts:
            for atom, power in monomial:
                self.weight += power
                if isinstance(atom, Symbol):
                    symbols.add(atom)
                    continue
                for side in atom:
                    if isinstance(side, Term):
                        symbols |= side.symbols
                        self.weight += side.weight
        self.symbols: frozenset[Symbol] = frozenset(symbols)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.parts == other.parts

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        spelled = [(not m, c < 0, _spell(m, abs(c))) for m, c in self.parts.items()]
        ordered = sorted(spelled, key=lambda part: (part[1], part[0], part[2]))
        (_, minus, first), *rest = ordered
        # Python reads `-a//b` as `(-a)//b`.
        start = f"-{_grouped(first, '/')}" if minus else first
        return start + "".join("+-"[minus] + text for _, minus, text in rest)


Size: TypeAlias = int | Term | None


def of(atom: Atom, origin: Place | None = None) -> Term:
    """The size that is one symbol or one quotient."""
    return Term({frozenset({(atom, 1)}): 1}, origin)


def traced(size: Size, origin: Place) -> Size:
    """`size`, marked as coming from `origin` unless it has a mark."""
    if type(size) is int:
        size = Traced(size)
        size.origin = origin
    elif isinstance(size, Term) and size.origin is None:
        return Term(size.parts, origin)
    return size


def origin_of(size: object) -> Place | None:
    """The line that a size comes from, if that is known."""
    return size.origin if isinstance(size, Term | Traced) else None


def parts_of(size: int | Term) -> Parts:
    """The coefficient of each monomial."""
    return size.parts if isinstance(size, Term) else {ONE: int(size)}


def symbols_in(size: object) -> frozenset[Symbol]:
    """Every symbol that a size is made of."""
    return size.symbols if isinstance(size, Term) else frozenset()


def as_symbol(size: object) -> Symbol | None:
    """The symbol, of a size that is nothing else."""
    if isinstance(size, Term) and size.weight == 1 and [*size.parts.values()] == [1]:
        return next(iter(size.symbols))
    return None


def as_name(size: object) -> Symbol | None:
    """The named axis, of a size that is nothing else."""
    symbol = as_symbol(size)
    return symbol if symbol and symbol.kind is Kind.NAME else None


def from_parts(parts: Parts) -> Size:
    """A polynomial in its simplest form, or `None` if it has grown too large."""
    parts = {monomial: scale for monomial, scale in parts.items() if scale}
    if any(abs(scale) > _LARGEST for scale in parts.values()):
        return None
    if parts.keys() <= {ONE}:
        return parts.get(ONE, 0)
    term = Term(parts)
    return term if term.weight <= _MOST_WEIGHT else None


def add(a: Size, b: Size, sign: int = 1) -> Size:
    """`a + sign * b`."""
    if a is None or b is None:
        return None
    if b == 0:
        return a
    if isinstance(a, int) and isinstance(b, int):
        return _bounded(a + sign * b)
    if a == 0 and sign == 1:
        return b
    parts = dict(parts_of(a))
    for monomial, scale in parts_of(b).items():
        parts[monomial] = parts.get(monomial, 0) + sign * scale
    return from_parts(parts)


def subtract(a: Size, b: Size) -> Size:
    """`a - b`."""
    return add(a, b, -1)


def multiply(a: Size, b: Size) -> Size:
    """`a * b`."""
    if a is None or b is None:
        return None
    if a == 1 or b == 1:
        return a if b == 1 else b
    if isinstance(a, int) and isinstance(b, int):
        return _bounded(a * b)
    parts: dict[Monomial, int] = {}
    for left, x in parts_of(a).items():
        for right, y in parts_of(b).items():
            monomial = _times(left, right)
            parts[monomial] = parts.get(monomial, 0) + x * y
    return from_parts(parts)


def total(sizes: Iterable[Size]) -> Size:
    """The sum."""
    return _fold(add, sizes, 0)


def product(sizes: Iterable[Size]) -> Size:
    """The product."""
    return _fold(multiply, sizes, 1)


def floor_divide(a: Size, b: Size) -> Size:
    """`a // b`."""
    if a is None or b is None or b == 0:
        return None
    if b == 1:
        return a
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    a, b = cancel(a, b)
    if isinstance(b, Term):
        return 1 if a == b else from_parts(of(Quotient(a, b)).parts)
    if b < 0:
        return floor_divide(subtract(0, a), -b)
    whole = {m: c // b for m, c in parts_of(a).items() if not m or c % b == 0}
    rest = from_parts({m: c - b * whole.get(m, 0) for m, c in parts_of(a).items()})
    if not isinstance(rest, Term):
        return from_parts(whole)
    # `(n//d + c) // b` is `(n + c*d) // (d*b)`, so that two halvings equal one quartering.
    offset = rest.parts.get(ONE, 0)
    if (inner := _as_quotient(subtract(rest, offset))) and isinstance(inner.below, int):
        merged = floor_divide(add(inner.above, offset * inner.below), inner.below * b)
        return add(from_parts(whole), merged)
    return add(from_parts(whole), of(Quotient(rest, b)))


def ceil_divide(a: Size, b: Size) -> Size:
    """`a / b`, rounded up."""
    return add(floor_divide(subtract(a, 1), b), 1)


def remainder(a: Size, b: Size) -> Size:
    """`a % b`, where that is a number."""
    rest = subtract(a, multiply(b, floor_divide(a, b)))
    return rest if isinstance(rest, int) else None


def power(a: Size, b: Size) -> Size:
    """`a ** b`, for a small exponent."""
    return product([a] * b) if isinstance(b, int) and 0 <= b <= 64 else None


def excess(a: Size, b: Size) -> int | None:
    """The sign of `a - b`, if that is the same for all large sizes of the symbols."""
    gap = subtract(a, b)
    if not isinstance(gap, Term):
        return None if gap is None else (gap > 0) - (gap < 0)
    quotients = [atom for m in gap.parts for atom, _ in m if isinstance(atom, Quotient)]
    if any(excess(side, 0) != 1 for quotient in quotients for side in quotient):
        return None
    signs = {scale > 0 for monomial, scale in gap.parts.items() if monomial}
    return None if len(signs) > 1 else 1 if signs.pop() else -1


def smaller(a: Size, b: Size) -> Size:
    """`min(a, b)`, where the two differ by a number."""
    return (a if gap < 0 else b) if isinstance(gap := subtract(a, b), int) else None


def larger(a: Size, b: Size) -> Size:
    """`max(a, b)`, where the two differ by a number."""
    return (a if gap > 0 else b) if isinstance(gap := subtract(a, b), int) else None


OPERATIONS: dict[str, Callable[[Size, Size], Size]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "//": floor_divide,
    "%": remainder,
    "**": power,
    "min": smaller,
    "max": larger,
}


def cancel(a: int | Term, b: int | Term) -> tuple[int | Term, int | Term]:
    """Both sizes, divided by the greatest monomial that divides them."""
    if a == 0 or b == 0:
        return a, b
    everything = [*parts_of(a).items(), *parts_of(b).items()]
    scale = math.gcd(*(scale for _, scale in everything))
    powers = [dict(monomial) for monomial, _ in everything]
    common = frozenset((atom, min(p.get(atom, 0) for p in powers)) for atom in powers[0])
    left, right = (
        from_parts({_times(m, common, -1): c // scale for m, c in parts_of(side).items()})
        for side in (a, b)
    )
    return (a, b) if left is None or right is None else (left, right)


def rejoined(size: Size) -> Size:
    """`size` with each `d*(n//d)` as `n`: the length of an axis that was split, then merged."""
    if not isinstance(size, Term) or len(size.parts) > 1:
        return size
    ((monomial, scale),) = size.parts.items()
    for atom, _ in monomial:
        if isinstance(atom, Quotient) and len(parts_of(atom.above)) == 1:
            others = from_parts({_times(monomial, frozenset({(atom, 1)}), -1): scale})
            left, right = cancel(others or 1, atom.below)
            if right == 1:
                return rejoined(multiply(left, atom.above))
    return size


def substitute(size: Size, values: Mapping[Symbol, Size]) -> Size:
    """`size`, with values in place of some symbols."""
    if not isinstance(size, Term) or size.symbols.isdisjoint(values):
        return size
    if symbol := as_symbol(size):
        return values[symbol]

    def replaced(atom: Atom) -> Size:
        if isinstance(atom, Symbol):
            return values[atom] if atom in values else of(atom)
        return floor_divide(substitute(atom.above, values), substitute(atom.below, values))

    return total(
        product([scale, *(power(replaced(atom), times) for atom, times in monomial)])
        for monomial, scale in size.parts.items()
    )


def _bounded(number: int) -> Size:
    return number if abs(number) <= _LARGEST else None


def _fold(operation: Callable[[Size, Size], Size], sizes: Iterable[Size], start: Size) -> Size:
    return reduce(operation, sizes, start)


def _as_quotient(size: Size) -> Quotient | None:
    match [*parts_of(size or 0).items()]:
        case [(monomial, 1)] if len(monomial) == 1:
            ((atom, times),) = monomial
            return atom if isinstance(atom, Quotient) and times == 1 else None
    return None


def _times(a: Monomial, b: Monomial, sign: int = 1) -> Monomial:
    if not b:
        return a
    powers = dict(a)
    for atom, times in b:
        powers[atom] = powers.get(atom, 0) + sign * times
    return frozenset(factor for factor in powers.items() if factor[1])


def _spell(monomial: Monomial, scale: int) -> str:
    factors = sorted(str(atom) for atom, times in monomial for _ in range(times))
    factors = [str(scale)] * (scale != 1 or not factors) + factors
    return "*".join(_grouped(factor, "/" * (len(factors) > 1)) for factor in factors)


def _grouped(size: object, signs: str) -> str:
    return f"({size})" if any(sign in str(size) for sign in signs) else str(size)
