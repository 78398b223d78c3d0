"""What the code on the current path has required of its sizes.

`nn.Linear(width, 8)` applied to `[B, W]` is no error, but from there on `width` is `W`.
"""

import itertools
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Kind, Place, Size, Symbol, Term
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.journal import ABSENT, Journal, Table
from anyarray._static.sizes.verdicts import Verdict, judge

_UNKNOWN = Symbol("?", Kind.VARIABLE, -1)  # what a size is compared with, if that is not known


class _Neighbours(Table):
    """For each symbol, a set. What the code has looked at on any path counts after it too."""

    __slots__ = ()

    def merge(self, a: Any, b: Any) -> Any:
        return b if a is ABSENT else a if b is ABSENT else a | b


class Facts:
    """Equalities between sizes, and the exceptions to "two names differ", kept in a journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._values = Table()  # of symbols
        self._apart = Table()  # pairs of sizes that are not meant to be equal
        self._compared = _Neighbours()
        self._owners = itertools.count(1)
        self.open_loops = 0
        """How many of the enclosing loops are followed for all their rounds at once."""
        self.conditions = 0
        """How many undecided tests enclose the operation under way."""

    def new_owner(self) -> int:
        """A number that sets some symbols apart from all others."""
        return next(self._owners)

    def variable(self, label: str, origin: Place | None = None, owner: int = 0) -> Term:
        """A new unknown integer. Those of one `owner` are chosen freely, as parameters are."""
        kind = Kind.CHANGING if self.open_loops else Kind.VARIABLE
        return algebra.of(Symbol(label, kind, owner or self.new_owner()), origin)

    def resolve(self, size: Size, *, names: bool = True) -> Size:
        """`size`, in terms of the symbols that have no known value. `names` are replaced too."""
        while isinstance(size, Term) and (
            known := {
                symbol: self._values[symbol]
                for symbol in size.symbols
                if symbol in self._values and (names or symbol.kind is not Kind.NAME)
            }
        ):
            size = algebra.substitute(size, known)
        return size

    def objection(self, a: Size, b: Size, *, learn: bool = True) -> Verdict | None:
        """Why two sizes cannot be required to be equal. If they can, they are from now on."""
        if a is None or b is None or a == b:
            return None
        if isinstance(a, int) and isinstance(b, int):
            return Verdict.NEVER
        full = self.resolve(a), self.resolve(b)
        if full[0] is None or full[1] is None or full[0] == full[1]:
            return None
        # A name stays apart from other names even once the code has given it a value.
        partial = self.resolve(a, names=False), self.resolve(b, names=False)
        stages = {(a, b), partial, full}
        symbols = {s for pair in stages for side in pair for s in algebra.symbols_in(side)}
        loose = frozenset(
            x for x, y in itertools.permutations(symbols, 2) if self._are_related(x, y)
        )
        if not loose and any(frozenset(pair) in self._apart for pair in stages):
            return Verdict.BY_CHANCE
        outcome = judge(*full, loose)
        if isinstance(outcome, Verdict):
            return None if outcome is Verdict.POSSIBLE else outcome
        has_values = partial != full and None not in partial
        if has_values and judge(*partial, loose) is Verdict.BY_CHANCE:
            return Verdict.BY_CHANCE
        if learn and self._ties_two_parameters(*outcome):
            return Verdict.BY_CHANCE
        if learn:
            self._journal.set(self._values, *outcome)
        return None

    def _ties_two_parameters(self, symbol: Symbol, value: Size) -> bool:
        """Whether a value for one parameter would make it equal to another, whatever the flags."""
        if self.conditions or symbol.kind is not Kind.VARIABLE or not isinstance(value, Term):
            return False
        return any(
            (other.kind, other.owner) == (symbol.kind, symbol.owner)
            and self.resolve(algebra.of(other)) == value
            and not self._are_related(symbol, other)
            for other in (*value.symbols, *self._values)
        )

    def compared(self, *sizes: Size) -> None:
        """Note that the code looks at how these sizes relate, to each other or to numbers."""
        stages = (stage for size in sizes for stage in (size, self.resolve(size, names=False)))
        symbols = {symbol for stage in stages for symbol in algebra.symbols_in(stage)}
        neighbours = frozenset(symbols | ({_UNKNOWN} if None in sizes else set()))
        for symbol in symbols:
            if not neighbours <= (known := self._compared.get(symbol, frozenset())):
                self._journal.set(self._compared, symbol, known | neighbours)

    def is_numbered(self, symbol: Symbol) -> bool:
        """Whether the code treats a name as a number, as `x[:, 2]` or `n == 3` does."""
        return symbol in self._compared

    def _are_related(self, a: Symbol, b: Symbol) -> bool:
        """Whether the code has compared two symbols with each other, or with a third."""
        return a in self._compared and not self._compared[a].isdisjoint(self._compared.get(b, ()))

    def set_apart(self, pieces: Iterable[Size], others: Iterable[Size]) -> None:
        """Note that the pieces of a split axis are not meant to equal the axes beside them."""
        for piece, other in itertools.product(pieces, others):
            if isinstance(piece, Term) and piece != other:
                self._journal.set(self._apart, frozenset({piece, other}), True)

    def explain(self, size: Size) -> str:
        """A size for a message, with its value if the code has given it one."""
        value = self.resolve(size)
        return f"{size}" if value is None or str(value) == str(size) else f"{size} (= {value})"


CURRENT: ContextVar[Facts] = ContextVar("facts")
"""The facts that the rules consult. The engine sets them before it applies any."""


def require_equal(a: Size, b: Size, action: object, *, learn: bool = True) -> Size:
    """The more telling of two sizes that must be equal for the code to do `action`."""
    if a == b:
        return a
    facts = CURRENT.get()
    if verdict := facts.objection(a, b, learn=learn):
        reason = f"{facts.explain(a)} {verdict.value} {facts.explain(b)}"
        raise ShapeConflict(f"cannot {action}: {reason}", a, b)
    return max(a, b, key=_rank)


def resolved(size: Size) -> Size:
    """A size with the values that the code has given its symbols."""
    return CURRENT.get().resolve(size) if isinstance(size, Term) else size


def _rank(size: Size) -> tuple[bool, ...]:
    return algebra.as_name(size) is not None, isinstance(size, int), size is not None
