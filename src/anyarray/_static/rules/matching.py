"""Holding shapes and dtypes against annotations, binding names as `@checked` does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from anyarray._contract.wording import count_axes
from anyarray._spec import specs
from anyarray._spec.formulas import Formula, Operation, Reference, is_linear, names_in
from anyarray._static.rules import combining, dtypes, shapes
from anyarray._static.rules.dtypes import DTypes
from anyarray._static.rules.shapes import ANY_SHAPE, Entry, Run, Shape, spell
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Place, Size, Symbol
from anyarray._static.sizes.conflicts import DTypeConflict, ShapeConflict
from anyarray._static.sizes.facts import CURRENT, resolved
from anyarray._static.sizes.verdicts import Verdict

Pattern: TypeAlias = Sequence[specs.Axis | specs.Run]

TRUSTED = "its annotation"


class Nominal(str):
    """The name of a NewType axis. It admits no other name, but any amount of its own."""

    __slots__ = ()


def _unknown_argument(reference: Reference) -> Shape:
    return ANY_SHAPE


@dataclass
class Bindings:
    """What each name has been set to in one call, and by which argument."""

    argument: Callable[[Reference], Shape] = _unknown_argument
    """The sizes that `{argument}` stands for."""
    origin: Place | None = None
    """Where the annotation stands, if it is the user's."""
    owner: int | None = None
    """Set while an annotation is taken on trust: a new name is then a symbol of this owner."""
    family: int = 0
    """The owner of the integers that are assumed beside those names, if they are parameters."""
    shares_names: bool = True
    """Whether a NewType stands for the same size here as in the function that is being checked."""
    for_every_size: bool = False
    """Whether a result must fit whatever the caller passed, so that no number fits a name."""
    sizes: dict[str, tuple[Size, str]] = field(default_factory=dict)
    runs: dict[str, tuple[Shape, str]] = field(default_factory=dict)
    dtypes: dict[str, tuple[DTypes, str]] = field(default_factory=dict)
    waiting: list[tuple[specs.Axis, Size, str]] = field(default_factory=list)

    def copy(self) -> Bindings:
        """Bindings that can change without changing these."""
        tables = {**self.sizes}, {**self.runs}, {**self.dtypes}, [*self.waiting]
        return replace(self, sizes=tables[0], runs=tables[1], dtypes=tables[2], waiting=tables[3])

    # From annotations to shapes

    def shape(self, pattern: Pattern) -> Shape:
        """The shape of an array that fits `pattern`."""
        entries: list[Entry] = []
        for entry in pattern:
            if isinstance(entry, specs.Axis):
                formula = entry.name if entry.formula is None else entry.formula
                entries.append(None if formula is None else self._evaluate(formula))
            elif entry.formula is not None:
                entries += self.argument(entry.formula)
            elif entry.name is None or (entry.broadcast and self.origin):
                entries.append(Run())
            elif entry.broadcast:  # A library's rule means the broadcast of its arguments.
                entries += self.runs.get(f"#{entry.name}", (ANY_SHAPE, ""))[0]
            else:
                new = Run() if self.owner is None else Run(entry.name, self.owner)
                entries += self.runs.setdefault(entry.name, ((new,), TRUSTED))[0]
        return tuple(entries)

    def dtype(self, allowed: DTypes, name: str | None) -> DTypes:
        """The dtype of an array that fits an annotation, whose TypeVar has `name`."""
        return self.dtypes[name][0] if name in self.dtypes else allowed

    def _evaluate(self, formula: Formula) -> Size:
        size: Size
        if isinstance(formula, Operation):
            sides = self._evaluate(formula.left), self._evaluate(formula.right)
            size = algebra.OPERATIONS[formula.symbol](*sides)
        elif isinstance(formula, Reference):
            size = shapes.elements(sizes) if len(sizes := self.argument(formula)) == 1 else None
        elif isinstance(formula, int):
            size = formula
        elif formula in self.sizes:
            return self.sizes[formula][0]
        else:
            if isinstance(formula, Nominal) or self.owner is not None:
                owner = 0 if isinstance(formula, Nominal) and self.shares_names else self.owner or 0
                size = algebra.of(Symbol(str(formula), owner=owner), self.origin)
            else:
                size = CURRENT.get().variable(formula, self.origin)
            self.sizes[formula] = size, TRUSTED
        return algebra.traced(size, self.origin) if self.origin else size

    # From shapes to bindings

    def match_dtype(self, allowed: DTypes, name: str | None, actual: DTypes, place: str) -> None:
        """Hold the dtype of the array at `place` against an annotation."""
        claim = f"{place} has dtype {dtypes.spell(actual)}"
        if not (possible := dtypes.common(allowed, actual)):
            raise DTypeConflict(f"{claim}, but must be {dtypes.spell(allowed)}")
        if name is not None:
            earlier, origin = self.dtypes.get(name, (possible, place))
            if not (possible := dtypes.common(earlier, possible)):
                raise DTypeConflict(f"{claim}, but {origin} set {name} = {dtypes.spell(earlier)}")
            self.dtypes[name] = possible, origin if possible == earlier else place

    def match_shape(self, pattern: Pattern, actual: Shape, place: str) -> None:
        """Hold the shape of the array at `place` against an annotation. Formulas wait."""
        _require_rank(pattern, actual, place)
        wanted, rest = list(pattern), list(actual)
        for end, step in ((0, 1), (-1, -1)):
            axis = end
            while wanted and rest:
                entry, size = wanted[end], rest[end]
                if isinstance(entry, specs.Run) or isinstance(size, Run):
                    break
                number = axis if shapes.fixed(actual) is None else axis % len(actual)
                self._match_axis(entry, size, f"{place} axis {number}")
                del wanted[end], rest[end]
                axis += step
        if len(wanted) == 1 and isinstance(wanted[0], specs.Run):
            self._match_run(wanted[0], tuple(rest), place)
            return
        for entry in wanted:  # These met a run, so they are set, but to nothing that is known.
            if isinstance(entry, specs.Run):
                self._match_run(entry, ANY_SHAPE, place)
            elif entry.name:
                self.sizes.setdefault(entry.name, (None, place))

    def finish(self) -> None:
        """Check the formulas, now that every argument has set its names."""
        waiting, self.waiting = self.waiting, []
        while any(self._solve(entry, resolved(size), where) for entry, size, where in waiting):
            pass
        for entry, size, where in waiting:
            (wanted,) = shapes.leading(self.shape([entry]))
            is_literal = isinstance(entry.formula, int) and self.origin is not None
            verdict = (
                Verdict.BY_CHANCE if is_literal and _varies(size) else _clash(size, wanted, entry)
            )
            if verdict:
                value = "" if str(wanted) == str(entry) else f" = {wanted}"
                claim = f"{where} is {size}, but must be {entry}{value}"
                raise _conflict(claim, verdict, size, wanted)

    def _solve(self, entry: specs.Axis, size: Size, where: str) -> bool:
        """Set the one unknown name of a linear formula from a number. Gives whether it has."""
        formula, unknown = entry.formula or 0, names_in(entry.formula) - self.sizes.keys()
        if not (isinstance(size, int) and len(unknown) == 1 and is_linear(formula, *unknown)):
            return False
        (name,), results = unknown, []
        for trial in 0, 1:
            self.sizes[name] = trial, where
            results.append(self._evaluate(formula))
        slope = algebra.subtract(results[1], results[0])
        value = algebra.floor_divide(algebra.subtract(size, results[0]), slope)
        self.sizes[name] = max(value, 0) if isinstance(value, int) else None, where
        if slope == 0:
            del self.sizes[name]
        return slope != 0

    def _match_axis(self, entry: specs.Axis, size: Size, where: str) -> None:
        known = resolved(size)
        if entry.broadcast and (known == 1 or not (isinstance(known, int) or _varies(size))):
            return
        if entry.name is None:
            self.waiting += [(entry, size, where)] * (entry.formula is not None)
            return
        own = Symbol(str(entry.name))
        is_foreign = isinstance(entry.name, Nominal) and own not in algebra.symbols_in(size)
        if is_foreign and (verdict := CURRENT.get().objection(size, algebra.of(own), learn=False)):
            raise _conflict(
                f"{where} is {size}, but must be {entry}", verdict, size, algebra.of(own)
            )
        earlier, origin = self.sizes.get(entry.name, (None, where))
        is_fixed = self._is_fixed(size, earlier)
        if verdict := Verdict.BY_CHANCE if is_fixed else _clash(size, earlier, entry):
            shown, value = map(CURRENT.get().explain, (size, earlier))
            claim = f"{where} ({entry}) is {shown}, but {origin} set {entry} = {value}"
            if origin == TRUSTED:
                claim = f"{where} is {shown}, but must be {earlier}"
            raise _conflict(claim, verdict, size, earlier)
        if earlier is None:
            self.sizes[entry.name] = size, where

    def _is_fixed(self, size: Size, wanted: Size) -> bool:
        return self.for_every_size and isinstance(size, int) and _varies(wanted)

    def _match_run(self, entry: specs.Run, actual: Shape, place: str) -> None:
        if entry.formula is not None:
            earlier, origin = self.argument(entry.formula), str(entry.formula)
        elif entry.name is None:
            return
        elif entry.broadcast:
            # Such runs need only broadcast with each other, and to the run of that name.
            earlier, origin = self.runs.get(f"#{entry.name}", ((), place))
            action = f"broadcast {place} along {entry}"
            self.runs[f"#{entry.name}"] = combining.broadcast(earlier, actual, action), origin
            if entry.name in self.runs:
                combining.stretch(actual, self.runs[entry.name][0], action)
            return
        else:
            earlier, origin = self.runs.get(entry.name, (ANY_SHAPE, place))
        if self._runs_clash(actual, earlier, entry):
            claim = f"{place} has {spell(actual)} for {entry}"
            raise ShapeConflict(f"{claim}, but {origin} set it to {spell(earlier)}")
        if entry.name and Run() in earlier:
            self.runs[entry.name] = actual, place
            if others := self.runs.get(f"#{entry.name}"):
                combining.stretch(others[0], actual, f"broadcast {others[1]} to {entry}")

    def _runs_clash(self, a: Shape, b: Shape, entry: specs.Run) -> bool:
        if any(self._is_fixed(x, y) or _clash(x, y, entry) for x, y in shapes.aligned(a, b)):
            return True
        # With the same runs in both, or none, the other entries tell the ranks.
        runs_a, runs_b = ([entry for entry in shape if isinstance(entry, Run)] for shape in (a, b))
        if Run() in runs_a + runs_b:
            return False
        if runs_a == runs_b:
            return len(a) != len(b)
        # Only the runs that this function's caller sets are known to be free of each other.
        are_free = all(run.name and not run.owner for run in runs_a + runs_b)
        return bool(runs_b) and are_free and self.for_every_size


def _clash(size: Size, wanted: Size, entry: specs.Axis | specs.Run) -> Verdict | None:
    return CURRENT.get().objection(size, wanted, learn=not entry.broadcast)


def _conflict(claim: str, verdict: Verdict, size: Size, wanted: Size) -> ShapeConflict:
    return ShapeConflict(
        claim + ", which it need not be" * (verdict is Verdict.BY_CHANCE), size, wanted
    )


def _varies(size: Size) -> bool:
    """Whether it is a name that the function's caller sets, and that is not used as a number."""
    name = algebra.as_name(resolved(size))
    return name is not None and name.owner == 0 and not CURRENT.get().is_numbered(name)


def _require_rank(pattern: Pattern, actual: Shape, place: str) -> None:
    needed = sum(isinstance(entry, specs.Axis) for entry in pattern)
    present = shapes.least_rank(actual)
    needs_more, has_more = needed < len(pattern), present < len(actual)
    if (present > needed and not needs_more) or (present < needed and not has_more):
        has, must = "at least " * has_more, "at least " * needs_more
        claim = f"{place} has {has}{count_axes(present)}"
        raise ShapeConflict(f"{claim}, but must have {must}{needed}: {specs.spell(pattern)}")
