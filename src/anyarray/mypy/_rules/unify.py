"""Match arrays against annotations, binding names as `@checked` does."""

from dataclasses import dataclass, field
from typing import TypeAlias

from anyarray.mypy._rules import dtypes
from anyarray.mypy._rules.axes import Axis, best_known, differ, name_of, named
from anyarray.mypy._rules.conflicts import DTypeConflict, ShapeConflict
from anyarray.mypy._rules.dtypes import DTypes
from anyarray.mypy._rules.shapes import (
    ANY_SHAPE,
    Entry,
    Run,
    Shape,
    count,
    fixed,
    leading,
    spell,
    trailing,
)


@dataclass(frozen=True)
class Slot:
    """An axis that takes its size from the arguments. A NewType's is `nominal`: it admits no other
    name."""

    name: str
    nominal: bool = False

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class RunSlot:
    """A run of axes that is taken from the arguments."""

    name: str

    def __str__(self) -> str:
        return f"*{self.name}"


Pattern: TypeAlias = tuple[Entry | Slot | RunSlot, ...]


@dataclass
class Bindings:
    """What each name has been set to in one call, and by which argument."""

    sizes: dict[str, tuple[Axis, str]] = field(default_factory=dict)
    runs: dict[str, tuple[Shape, str]] = field(default_factory=dict)
    dtypes: dict[str, tuple[DTypes, str]] = field(default_factory=dict)
    for_every_size: bool = False
    """A result must fit whatever the caller passed, so there a number is not a bound name."""

    def copy(self) -> "Bindings":
        return Bindings(dict(self.sizes), dict(self.runs), dict(self.dtypes), self.for_every_size)

    def match_dtype(self, allowed: DTypes, name: str | None, actual: DTypes, place: str) -> None:
        claim = f"{place} has dtype {dtypes.spell(actual)}"
        if not (possible := dtypes.common(allowed, actual)):
            raise DTypeConflict(f"{claim}, but must be {dtypes.spell(allowed)}")
        if name is not None:
            earlier, origin = self.dtypes.get(name, (possible, place))
            if not (possible := dtypes.common(earlier, possible)):
                raise DTypeConflict(f"{claim}, but {origin} set {name} = {dtypes.spell(earlier)}")
            self.dtypes[name] = possible, origin if possible == earlier else place

    def match_shape(self, pattern: Pattern, actual: Shape, place: str) -> None:
        _require_rank(pattern, actual, place)
        wanted, rest = list(pattern), list(actual)
        for end, step in ((0, 1), (-1, -1)):
            axis = end
            while wanted and rest:
                entry, size = wanted[end], rest[end]
                if isinstance(entry, Run | RunSlot) or isinstance(size, Run):
                    break
                number = axis if fixed(actual) is None else axis % len(actual)
                self.match_size(entry, size, f"{place} axis {number}")
                del wanted[end], rest[end]
                axis += step
        if len(wanted) == 1 and isinstance(run := wanted[0], RunSlot):
            self._match_run(run, tuple(rest), place)

    def match_size(self, entry: Axis | Slot, size: Axis, where: str) -> None:
        if not isinstance(entry, Slot):
            if differ(entry, size) or (isinstance(entry, int) and name_of(size)):
                raise ShapeConflict(f"{where} is {size}, but must be {entry}")
            return
        if entry.nominal and differ(named(entry.name), size):
            raise ShapeConflict(f"{where} is {size}, but must be {entry}")
        earlier, origin = self.sizes.get(entry.name, (None, where))
        if self._clash(earlier, size):
            setter = "must be" if name_of(earlier) == entry.name and self.for_every_size else None
            reason = f"must be {earlier}" if setter else f"{origin} set {entry} = {earlier}"
            label = "" if setter else f" ({entry})"
            raise ShapeConflict(f"{where}{label} is {size}, but {reason}")
        best = best_known(earlier, size)
        self.sizes[entry.name] = best, origin if best == earlier else where

    def _match_run(self, slot: RunSlot, actual: Shape, place: str) -> None:
        earlier, origin = self.runs.get(slot.name, (ANY_SHAPE, place))
        if self._runs_clash(earlier, actual):
            claim = f"{place} has {spell(actual)} for {slot}"
            raise ShapeConflict(f"{claim}, but {origin} set it to {spell(earlier)}")
        if Run() in earlier:
            self.runs[slot.name] = actual, place

    def _runs_clash(self, a: Shape, b: Shape) -> bool:
        pairs = [
            *zip(leading(a), leading(b), strict=False),
            *zip(trailing(a)[::-1], trailing(b)[::-1], strict=False),
        ]
        if any(self._clash(x, y) for x, y in pairs):
            return True
        # With the same runs in both, or none, the other entries tell the ranks.
        runs_a, runs_b = ([entry for entry in shape if isinstance(entry, Run)] for shape in (a, b))
        if Run() in runs_a + runs_b:
            return False
        return len(a) != len(b) if runs_a == runs_b else bool(runs_a) and self.for_every_size

    def _clash(self, earlier: Axis, size: Axis) -> bool:
        fixed_for_free = self.for_every_size and name_of(earlier) and isinstance(size, int)
        return differ(earlier, size) or bool(fixed_for_free)

    def size(self, entry: Axis | Slot) -> Axis:
        if not isinstance(entry, Slot):
            return entry
        found, _ = self.sizes.get(entry.name, (None, ""))
        return named(entry.name) if entry.nominal and not isinstance(found, int) else found

    def shape(self, pattern: Pattern) -> Shape:
        result: list[Entry] = []
        for entry in pattern:
            if isinstance(entry, RunSlot):
                result += self.runs.get(entry.name, (ANY_SHAPE, ""))[0]
            else:
                result.append(entry if isinstance(entry, Run) else self.size(entry))
        return tuple(result)

    def dtype(self, allowed: DTypes, name: str | None) -> DTypes:
        return self.dtypes[name][0] if name in self.dtypes else allowed


def _require_rank(pattern: Pattern, actual: Shape, place: str) -> None:
    needed = sum(not isinstance(entry, Run | RunSlot) for entry in pattern)
    present = sum(not isinstance(entry, Run) for entry in actual)
    needs_more, has_more = needed < len(pattern), present < len(actual)
    if (present > needed and not needs_more) or (present < needed and not has_more):
        has, must = "at least " * has_more, "at least " * needs_more
        raise ShapeConflict(
            f"{place} has {has}{count(present)}, but must have {must}{needed}: {spell(pattern)}"
        )
