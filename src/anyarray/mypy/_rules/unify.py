"""Match arrays against annotations, binding names as `@checked` does."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

from anyarray._contract.wording import count_axes
from anyarray.mypy._rules import dtypes
from anyarray.mypy._rules.axes import Axis, best_known, differ, name_of, named, names_in
from anyarray.mypy._rules.conflicts import DTypeConflict, ShapeConflict
from anyarray.mypy._rules.dtypes import DTypes
from anyarray.mypy._rules.shapes import (
    ANY_SHAPE,
    Entry,
    Run,
    Shape,
    aligned,
    fixed,
    least_rank,
    spell,
)


@dataclass(frozen=True)
class Slot:
    """An axis that takes its size from the arguments. A NewType's is `nominal`: it admits no other
    name, but any amount of its own, such as `2*Batch`."""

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
    numbered: frozenset[str] = frozenset()
    """The exceptions to that: names that the function treats as a number."""

    def copy(self) -> "Bindings":
        return replace(self, sizes=dict(self.sizes), runs=dict(self.runs), dtypes=dict(self.dtypes))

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
        if entry.nominal and entry.name not in names_in(size) and differ(named(entry.name), size):
            raise ShapeConflict(f"{where} is {size}, but must be {entry}")
        earlier, origin = self.sizes.get(entry.name, (None, where))
        if self._clash(earlier, size):
            if self.for_every_size and name_of(earlier) == entry.name:
                raise ShapeConflict(f"{where} is {size}, but must be {earlier}")
            raise ShapeConflict(
                f"{where} ({entry}) is {size}, but {origin} set {entry} = {earlier}"
            )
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
        if any(self._clash(x, y) for x, y in aligned(a, b)):
            return True
        # With the same runs in both, or none, the other entries tell the ranks.
        runs_a, runs_b = ([entry for entry in shape if isinstance(entry, Run)] for shape in (a, b))
        if Run() in runs_a + runs_b:
            return False
        return len(a) != len(b) if runs_a == runs_b else bool(runs_a) and self.for_every_size

    def _clash(self, earlier: Axis, size: Axis) -> bool:
        if self.for_every_size and isinstance(size, int) and (name := name_of(earlier)):
            return size == 1 or name not in self.numbered
        return differ(earlier, size)

    def size(self, entry: Axis | Slot) -> Axis:
        if not isinstance(entry, Slot):
            return entry
        if entry.name in self.sizes:
            return self.sizes[entry.name][0]
        return named(entry.name) if entry.nominal else None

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
    present = least_rank(actual)
    needs_more, has_more = needed < len(pattern), present < len(actual)
    if (present > needed and not needs_more) or (present < needed and not has_more):
        has, must = "at least " * has_more, "at least " * needs_more
        claim = f"{place} has {has}{count_axes(present)}"
        raise ShapeConflict(f"{claim}, but must have {must}{needed}: {spell(pattern)}")
