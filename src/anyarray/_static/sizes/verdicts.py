"""Whether two sizes can be equal.

Symbols are tried at large values with many divisors, so `heads*(w//heads)` may be `w`, while
`n//2+1` is not `n`, though it is for `n = 2`.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import TypeAlias

from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import ONE, Kind, Quotient, Size, Symbol, Term

_DIVISIBLE = math.lcm(*range(1, 64)) ** 2 << 16
_PRIMES = (3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61)
_REMAINDERS = (0, 1, -1, *range(2, 32))


class Verdict(Enum):
    """The value is the verb of a message."""

    POSSIBLE = "may be"
    NEVER = "is not"
    BY_CHANCE = "need not be"


Solution: TypeAlias = tuple[Symbol, Size]
"""The value of one symbol that makes two sizes equal."""


@functools.lru_cache(maxsize=4096)
def judge(a: int | Term, b: int | Term, loose: frozenset[Symbol]) -> Verdict | Solution:
    """Compare two sizes. The `loose` names are ones that the code has related to others."""
    if any(s.kind is Kind.CHANGING for s in algebra.symbols_in(a) | algebra.symbols_in(b)):
        return Verdict.POSSIBLE
    a, b = algebra.cancel(a, b)
    gap = algebra.subtract(a, b)
    if not isinstance(gap, Term):
        return Verdict.NEVER if gap else Verdict.POSSIBLE
    sample = _sample(gap)
    if _vanishes(gap, sample):
        return Verdict.POSSIBLE

    names = [s for s in sample if s.kind is Kind.NAME and s not in loose]
    for x, y in itertools.combinations(names, 2):
        if x.owner == y.owner and _vanishes(gap, {**sample, y: sample[x]}):
            return Verdict.BY_CHANCE
    on_both_sides = gap.symbols <= algebra.symbols_in(a) & algebra.symbols_in(b)
    if len({scale > 0 for scale in gap.parts.values()}) == 1 and not _quotients(gap):
        if ONE in gap.parts or on_both_sides:
            return Verdict.NEVER if on_both_sides or len(names) == len(sample) else Verdict.POSSIBLE
        # Only a size of 0 would do, as for `past+new` against `new`.
        return Verdict.BY_CHANCE if len(names) == len(sample) and a and b else Verdict.POSSIBLE
    if solution := next(_solutions(gap), None):
        _, value = solution
        return Verdict.NEVER if on_both_sides and value in (1, 2) else solution
    if len(sample) == 1:
        is_linear = gap.weight == 1
        return Verdict.NEVER if on_both_sides or is_linear else Verdict.POSSIBLE
    ones = ({**sample, s: 1} for s in sample if s.kind is Kind.VARIABLE)
    equals = dict.fromkeys(sample, _DIVISIBLE)
    if on_both_sides and not any(_vanishes(gap, values) for values in (equals, *ones)):
        return Verdict.NEVER
    return Verdict.POSSIBLE


def _solutions(gap: Term) -> Iterator[Solution]:
    """The symbols that `gap == 0` can be solved for in integers, variables first."""
    for symbol in sorted(gap.symbols, key=lambda s: (s.kind is Kind.NAME, -s.owner, s.label)):
        monomial = frozenset({(symbol, 1)})
        if scale := gap.parts.get(monomial):
            rest = {m: -c for m, c in gap.parts.items() if m != monomial}
            value = algebra.from_parts({m: c // scale for m, c in rest.items()})
            is_whole = all(c % scale == 0 for c in rest.values())
            if is_whole and value is not None and symbol not in algebra.symbols_in(value):
                yield symbol, value


def _quotients(size: int | Term) -> list[Quotient]:
    found = [atom for m in algebra.parts_of(size) for atom, _ in m if isinstance(atom, Quotient)]
    return found + [inner for atom in found for side in atom for inner in _quotients(side)]


def _sample(gap: Term) -> dict[Symbol, int]:
    """A different value for each symbol, such that every division comes out even."""
    quotients = _quotients(gap)
    divisors = {s for q in quotients for s in algebra.symbols_in(q.below)}
    divisors -= {s for q in quotients for s in algebra.symbols_in(q.above)}
    scale = _DIVISIBLE * math.prod(q.below for q in quotients if isinstance(q.below, int))
    ordered = sorted(gap.symbols, key=lambda symbol: (symbol.label, symbol.owner))
    return {
        symbol: prime if symbol in divisors else prime**3 * scale
        for symbol, prime in zip(ordered, itertools.cycle(_PRIMES))
    }


def _vanishes(gap: Term, values: Mapping[Symbol, int]) -> bool:
    """Whether `gap` is 0 at these values, or with some remainder added to the large ones."""
    for extra in _REMAINDERS if _quotients(gap) else (0,):
        shifted = {s: value + extra * (value >= _DIVISIBLE) for s, value in values.items()}
        if _evaluate(gap, shifted) == 0:
            return True
    return False


def _evaluate(size: int | Term, values: Mapping[Symbol, int]) -> int:
    def value_of(atom: algebra.Atom) -> int:
        if isinstance(atom, Symbol):
            return values[atom]
        return _evaluate(atom.above, values) // (_evaluate(atom.below, values) or 1)

    return sum(
        scale * math.prod(value_of(atom) ** power for atom, power in monomial)
        for monomial, scale in algebra.parts_of(size).items()
    )
