"""Matching a shape to a spec's axes. Undecided runs and formulas wait among the bindings."""

from collections.abc import Callable
from typing import Any, NamedTuple

from anyarray._checks.solving.bindings import Binding, Bindings, Key, Scope, differ
from anyarray._checks.solving.message import Mismatch, Seen, class_name, dtype_names
from anyarray._checks.solving.references import as_shape, as_size
from anyarray._contract.wording import count_axes
from anyarray._spec.determinacy import can_share_evenly
from anyarray._spec.errors import AnnotationError, CheckError, ShapeError
from anyarray._spec.formulas import Reference, evaluate, is_linear, leaves
from anyarray._spec.specs import ArraySpec, Axis, Run, names_of, spell


class Split(NamedTuple):
    """A shape to share out among its runs, which waits until the ranks of all but one are known."""

    spec: ArraySpec
    seen: Seen
    scope: Scope


class Equation(NamedTuple):
    """An axis with a formula, which waits until its names are known or can be solved for."""

    entry: Axis
    axis: int
    seen: Seen
    scope: Scope


class ShapeMatcher(NamedTuple):
    """Binds the sizes and ranks that shapes imply. Raises `Mismatch` on a contradiction."""

    bindings: Bindings
    scope: Scope

    def match(self, spec: ArraySpec, seen: Seen) -> None:
        count = len(self.bindings)
        self._split(spec, seen)
        progressed = len(self.bindings) > count
        while progressed and (waiting := [key for key in self.bindings if key.kind == "waiting"]):
            before = set(self.bindings)
            for key in waiting:
                goal = self.bindings.pop(key).value
                matcher = self._replace(scope=goal.scope)
                (matcher._split if isinstance(goal, Split) else matcher._equate)(*goal[:-1])
            progressed = self.bindings.keys() != before

    def _wait(self, label: str, goal: Split | Equation) -> None:
        spec = goal.spec if isinstance(goal, Split) else ArraySpec((goal.entry,))
        # Equal demands share a label, so a long list of arrays waits only once.
        label = " ".join([label, *sorted(map(self.scope.named, names_of(spec)))])
        self.bindings.setdefault(Key("waiting", label), Binding(goal, goal.seen.place.prose))

    def _key(self, kind: str, name: str, position: int | None = None) -> Key:
        return Key(kind, self.scope.named(name), position)

    def _split(self, spec: ArraySpec, seen: Seen) -> None:
        runs = [entry for entry in spec.axes if isinstance(entry, Run)]
        spare = seen.info.ndim - len(spec.axes) + len(runs)
        if spare < 0 or (spare and not runs):
            raise _wrong_rank(spec, len(spec.axes) - len(runs), seen)
        ranks = self._share_out(spare, runs, seen) if len(runs) > 1 else [spare]
        if ranks is None:
            self._wait(f"{spell(spec.axes)} {seen.info.shape}", Split(spec, seen, self.scope))
            return
        axis, formulas = 0, []
        for entry in spec.axes:
            if isinstance(entry, Run):
                self._match_run(entry, range(axis, axis := axis + ranks.pop(0)), seen)
                continue
            if self._tells_something(entry, axis, seen):
                if entry.name is not None:
                    self._bind(self._key("size", entry.name), entry.name, axis, seen)
                elif entry.formula is not None:
                    formulas.append((entry, axis))
            axis += 1
        for entry, axis in formulas:  # last, so that plain names bind their sizes first
            self._equate(entry, axis, seen)

    def _share_out(self, spare: int, runs: list[Run], seen: Seen) -> list[int] | None:
        ranks = [self._rank_of(run) for run in runs]
        unsettled = [run for run, rank in zip(runs, ranks, strict=True) if rank is None]
        left = spare - sum(rank or 0 for rank in ranks)
        if left > 0 and not can_share_evenly(unsettled):
            return None
        each, over = divmod(left, len(unsettled)) if unsettled else (0, left)
        if left < 0 or over:
            known = [f"{run} has {rank}" for run, rank in zip(runs, ranks, strict=True) if rank]
            sentence = f"{seen.place.prose} has {count_axes(spare)} for {spell(runs)}"
            sentence += f", but {' and '.join(known)}" if known else ", which does not add up"
            setters = (self.bindings.get(self._key("rank", run.name or "")) for run in runs)
            raise Mismatch(ShapeError, sentence, seen, *(one.seen for one in setters if one))
        return [each if rank is None else rank for rank in ranks]

    def _rank_of(self, run: Run) -> int | None:
        if run.formula is not None:
            return len(self._read(run.formula, as_shape))
        if run.name is None or run.broadcast:
            return None
        known = self.bindings.get(self._key("rank", run.name))
        return None if known is None else int(known.value)

    def _match_run(self, run: Run, axes: range, seen: Seen) -> None:
        if run.formula is not None:
            self._match_given_shape(run.formula, axes, seen)
        elif run.name is not None:
            self._match_rank(run.name, run.broadcast, len(axes), seen)
            for position, axis in enumerate(axes):
                if self._tells_something(run, axis, seen):
                    key = self._key("size", run.name, position - len(axes))
                    self._bind(key, f"{run.name}[{position}]", axis, seen)

    def _match_rank(self, name: str, broadcast: bool, rank: int, seen: Seen) -> None:
        here = Binding(rank, seen.place.prose, seen)
        if broadcast:  # A broadcast shape may have fewer axes than the run, but no more.
            for reach in range(1, rank + 1):
                self.bindings.setdefault(self._key("reach", name, reach), here)
            first = self.bindings.get(self._key("rank", name), here)
            fits = rank <= first.value
        else:
            first = self.bindings.setdefault(self._key("rank", name), here)
            first = self.bindings.get(self._key("reach", name, rank + 1), first)
            fits = rank == first.value
        if not fits:
            sentence = (
                f"{here.origin} has {count_axes(rank)} for *{name}, "
                f"but {first.origin} set it to {count_axes(first.value)}"
            )
            raise Mismatch(ShapeError, sentence, seen, first.seen)

    def _match_given_shape(self, reference: Reference, axes: range, seen: Seen) -> None:
        given, actual = self._read(reference, as_shape), seen.info.shape[axes.start : axes.stop]
        if len(given) != len(actual) or any(
            differ(a, b, seen) for a, b in zip(actual, given, strict=True)
        ):
            sentence = f"{seen.place.prose} has the sizes {tuple(actual)} for *{reference}"
            raise Mismatch(ShapeError, f"{sentence}, which is {tuple(given)}", seen)

    def _tells_something(self, entry: Axis | Run, axis: int, seen: Seen) -> bool:
        size = seen.info.shape[axis]
        return size is not None and (not entry.broadcast or differ(size, 1, seen))

    def _bind(self, key: Key, label: str, axis: int, seen: Seen) -> None:
        size, where = seen.info.shape[axis], f"{seen.place.prose} axis {axis}"
        first = self.bindings.setdefault(key, Binding(size, where, seen))
        if first.value is not size and differ(size, first.value, seen, first.seen):
            # A type argument may have given the axis another name outside its class.
            name = key.name if key.position is None and key.name.isidentifier() else label
            sentence = f"{where} ({label}) is {size}, but {first.origin} set {name} = {first.value}"
            raise Mismatch(ShapeError, sentence, seen, first.seen)

    def _equate(self, entry: Axis, axis: int, seen: Seen) -> None:
        assert entry.formula is not None
        size, where = seen.info.shape[axis], f"{seen.place.prose} axis {axis}"
        values: dict[Any, Any] = {}
        setters: dict[str, Binding] = {}
        unknown = set()
        for leaf in leaves(entry.formula):
            if isinstance(leaf, Reference):
                values[leaf] = self._read(leaf, as_size)
            elif (binding := self.bindings.get(self._key("size", leaf))) is not None:
                values[leaf], setters[leaf] = binding.value, binding
            else:
                unknown.add(leaf)
        arrays = [seen, *(binding.seen for binding in setters.values())]

        def mismatch(complaint: str) -> Mismatch:
            label = "" if str(entry).lstrip("#").rpartition("=")[2].isdecimal() else f" ({entry})"
            reasons = [
                f"{setters[leaf].origin} set {leaf} = {value}"
                if leaf in setters
                else f"{leaf} is {value}"
                for leaf, value in values.items()
            ]
            because = f", as {' and '.join(reasons)}" if reasons else ""
            return Mismatch(ShapeError, f"{where}{label} is {size}, {complaint}{because}", *arrays)

        if len(unknown) > 1 or not all(is_linear(entry.formula, name) for name in unknown):
            self._wait(f"{entry} {size}", Equation(entry, axis, seen, self.scope))
            return
        try:
            at_0, at_1 = (
                evaluate(entry.formula, values | dict.fromkeys(unknown, n)) for n in (0, 1)
            )
        except ArithmeticError as error:
            raise mismatch(f"but has no value ({error})") from None
        if at_0 is None or not unknown or not differ(at_0, at_1, *arrays):
            if (not unknown or type(at_1) is int) and differ(size, at_0, *arrays):
                raise mismatch(f"but must be {'1 or ' * entry.broadcast}{at_0}")
            return
        (name,), rise, slope = unknown, size - at_0, at_1 - at_0
        solution = rise // slope
        if differ(rise % slope, 0, *arrays) or (type(solution) is int and solution < 0):
            raise mismatch(f"which no size of {name} gives")
        self.bindings[self._key("size", name)] = Binding(solution, f"{where} ({entry})", seen)

    def _read(self, reference: Reference, convert: Callable[[Any], Any]) -> Any:
        try:
            value = self.scope.look_up(reference)
        except (AttributeError, LookupError, TypeError) as error:
            raise AnnotationError(f"cannot read {reference}: {error}") from error
        try:
            return convert(value)
        except TypeError as error:
            raise Mismatch(CheckError, f"for {reference}, {error}") from None


def open_split(bindings: Bindings) -> Split | None:
    """A shape whose axes are not yet divided among its runs, if there is one."""
    return next((one.value for one in bindings.values() if isinstance(one.value, Split)), None)


def _wrong_rank(spec: ArraySpec, single: int, seen: Seen) -> Mismatch:
    at_least = "at least " if single < len(spec.axes) else ""
    sentence = (
        f"{seen.place.prose} has {count_axes(seen.info.ndim)}, but must have {at_least}{single}"
    )
    if spec.axes:
        sentence += f": {spell(spec.axes)}"
    elif spec.subscripted:
        dtype = spec.dtype_variable or " | ".join(dtype_names(spec.dtypes)) or "Any"
        cls = spec.class_variable or " | ".join(map(class_name, spec.classes))
        form = f"Typed[{cls}, {dtype}, *AnyShape]" if cls else f"Array[{dtype}, *AnyShape]"
        sentence += f". A dtype alone means rank 0; for any rank write {form}"
    mismatch = Mismatch(ShapeError, sentence, seen)
    mismatch.is_of_rank = True
    return mismatch
