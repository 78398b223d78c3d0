"""What the code on the current path has required of its sizes.

`nn.Linear(width, 8)` applied to `[B, W]` is no error, but from there on `width` is `W`.
"""

import itertools
from collections.abc import Iterable
from contextvars import ContextVar

from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Kind, Place, Size, Symbol, Term
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.journal import Journal, Table
from anyarray._static.sizes.verdicts import Verdict, judge


class Facts:
    """Equalities between sizes, kept in a journal, and the exceptions to "two names differ"."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._values = Table()  # of symbols
        self._apart = Table()  # pairs of sizes that are not meant to be equal
        self._owners = itertools.count(1)
        self.loose: frozenset[Symbol] = frozenset()
        """Names that the code has compared with other sizes, in any way."""
        self.numbered: frozenset[Symbol] = frozenset()
        """Names that the code treats as a number, as `x[:, 2]` does."""
        self.open_loops = 0
        """How many of the enclosing loops are followed for all their rounds at once."""

    def start_function(self) -> None:
        """Forget what was noted of another function's names."""
        self.loose = frozenset(name for name in self.loose if name.owner)
        self.numbered = frozenset()

    def new_owner(self) -> int:
        """A number that sets some symbols apart from all others."""
        return next(self._owners)

    def variable(self, label: str, origin: Place | None = None) -> Term:
        """A new unknown integer."""
        kind = Kind.CHANGING if self.open_loops else Kind.VARIABLE
        return algebra.of(Symbol(label, kind, self.new_owner()), origin)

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
        loose = self.loose & symbols
        if not loose and any(frozenset(pair) in self._apart for pair in stages):
            return Verdict.BY_CHANCE
        outcome = judge(*full, loose)
        if isinstance(outcome, Verdict):
            if outcome is not Verdict.POSSIBLE:
                return outcome
        elif (
            partial != full and None not in partial and judge(*partial, loose) is Verdict.BY_CHANCE
        ):
            return Verdict.BY_CHANCE
        elif learn:
            self._journal.set(self._values, *outcome)
        return None

    def compared(self, *sizes: Size) -> None:
        """Note that the code looks at how these sizes relate."""
        names = {s for size in sizes for s in algebra.symbols_in(self.resolve(size, names=False))}
        names = {symbol for symbol in names if symbol.kind is Kind.NAME}
        if sum(not isinstance(size, int) for size in sizes) > 1:
            self.loose |= names
        self.numbered |= names

    def set_apart(self, pieces: Iterable[Size], others: Iterable[Size]) -> None:
        """Note that the pieces of a split axis are not meant to equal the axes beside them."""
        for piece, other in itertools.product(pieces, others):
            if isinstance(piece, Term) and piece != other:
                self._journal.set(self._apart, frozenset({piece, other}), True)

    def explain(self, size: Size) -> str:
        """A size for a message, with its value if the code has given it one."""
        value = self.resolve(size)
        return f"{size}" if value == size or value is None else f"{size} (= {value})"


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
