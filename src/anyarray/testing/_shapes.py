"""Writing the shape of each sketched array as formulas, with the demands that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from anyarray._checks.solving.bindings import Bindings, Scope
from anyarray._checks.solving.match_shape import Equation
from anyarray._checks.solving.references import as_size
from anyarray._spec.formulas import LENGTH, Formula, Operation, Reference, follow, leaves, names_in
from anyarray._spec.specs import ArraySpec, Axis, Run, spell
from anyarray.testing._choices import Choices
from anyarray.testing._sizes import Demand, NoSizes, Problem
from anyarray.testing._sketch import Assembly, Blank, CannotDraw, Integer


@dataclass
class Shapes:
    """The shapes of one call. An `{argument}` is a name here, equated with what it refers to."""

    choices: Choices
    problem: Problem = field(default_factory=Problem)
    _ranks: dict[str, int] = field(default_factory=dict)
    _reaches: dict[str, int] = field(default_factory=dict)  # the least rank of a run
    _shapes: dict[Blank, list[Formula]] = field(default_factory=dict)

    def adopt(self, bindings: Bindings) -> None:
        """Take over what the solver found in the values that were given."""
        for (kind, name, position), binding in bindings.items():
            if kind == "size":
                self.problem.known[name if position is None else f"{name}[{position}]"] = (
                    binding.value
                )
            elif kind == "rank":
                self._ranks[name] = binding.value
            elif kind == "reach":
                self._reaches[name] = max(self._reaches.get(name, 0), position or 0)
            elif isinstance(waiting := binding.value, Equation):
                entry, axis, seen, scope = waiting
                assert entry.formula is not None
                size = seen.info.shape.concrete()[axis]
                text = f"{entry} = {size} in {seen.place.prose}"
                self.problem.equate(renamed(entry.formula, scope), size, text)

    def link(self, spec: ArraySpec, scope: Scope) -> None:
        """Tie each `{argument}` in a spec to the value, or the sketch, that it refers to."""
        for entry in spec.axes:
            for reference in (x for x in leaves(entry.formula) if isinstance(x, Reference)):
                name = scope.named(str(reference))
                if (found := self._follow(reference, scope)) is None:
                    continue
                if isinstance(entry, Run):
                    self._ranks.setdefault(name, len(found))
                    self._equate(self._run(name), found, f"*{reference}")
                else:
                    self._equate([name], found, str(reference))

    def demand_of_result(self, spec: ArraySpec, scope: Scope) -> None:
        """Keep a result's formulas from going negative, where the arguments decide them."""
        names = set(self.problem.known).union(*(names_in(x.formula) for x in self.problem.demands))
        for entry in spec.axes:
            if isinstance(entry, Axis) and entry.formula is not None:
                formula = renamed(entry.formula, scope)
                if names_in(formula) <= names:
                    self.problem.demands.append(Demand(formula, f"{entry} in the result"))

    def of(self, blank: Blank) -> list[Formula]:
        """The shape of an array."""
        if blank not in self._shapes:
            first, *others = sorted(blank.specs, key=lambda x: sum(type(y) is Run for y in x.axes))
            text = f"{spell(first.axes)} in `{blank.label}`"
            shape = self._shapes[blank] = list(self._expand(first, blank, None))
            self.problem.demands += (Demand(formula, text) for formula in shape)
            for other in others:
                formulas = list(self._expand(other, blank, len(shape)))
                self._equate(shape, formulas, f"{spell(other.axes)} in `{blank.label}`")
        return self._shapes[blank]

    def _expand(self, spec: ArraySpec, blank: Blank, rank: int | None) -> Iterator[Formula]:
        label, scope, pick = blank.label, blank.scope, self.choices.pick
        for position, entry in enumerate(spec.axes):
            own = f"{label}:{position}:{rank}"
            formulas: Sequence[Formula]
            if isinstance(entry, Axis):
                formula = entry.name if entry.formula is None else entry.formula
                formulas = [own if formula is None else renamed(formula, scope)]
            else:
                name = entry.name or str(entry.formula or "")
                is_tied = self.choices.is_cautious and rank is None
                name = scope.named(name) if name else "..." if is_tied else own
                if rank is not None:
                    self._ranks.setdefault(name, max(rank - len(spec.axes) + 1, 0))
                formulas = self._run(name)
            if entry.broadcast and rank is None:
                formulas = [pick(f"{own}#{n}", [one, 1]) for n, one in enumerate(formulas)]
                if isinstance(entry, Run):
                    formulas = formulas[pick(own, range(len(formulas) + 1)) :]
            yield from formulas

    def _run(self, name: str) -> list[str]:
        if name not in self._ranks:
            self._ranks[name] = max(self.choices.rank(), self._reaches.get(name, 0))
        return [f"{name}[{position}]" for position in range(-self._ranks[name], 0)]

    def _equate(self, left: Sequence[Formula], right: Sequence[Formula], text: str) -> None:
        if len(left) != len(right):
            raise NoSizes(f"{text} has to be both {len(left)} and {len(right)} sizes")
        for pair in zip(left, right, strict=True):
            self.problem.equate(*pair, text)

    def _follow(self, reference: Reference, scope: Scope) -> list[Formula] | None:
        """The sizes that a reference stands for; `None` if they are unknown."""
        value = scope.look_up(reference)
        try:
            for step in reference.path:
                value = self._step(value, step)
            if isinstance(value, Assembly):
                value = list(value.parts.values())
            is_shape = isinstance(value, tuple | list) and not isinstance(value, Integer)
            sizes = [_as_formula(one) for one in (value if is_shape else [value])]
        except (AttributeError, LookupError, TypeError):
            label = getattr(scope.look_up(reference), "label", reference.argument)
            raise CannotDraw(label, f"{reference} must be a size, and is not known to be") from None
        return None if None in sizes else sizes

    def _step(self, value: Any, step: str | int) -> Any:
        if isinstance(value, Assembly):
            if isinstance(step, str) and step != LENGTH:
                return {**value.defaults, **value.parts}[step]
            return follow(list(value.parts.values()), (step,))
        if isinstance(value, Blank):
            shape = [_Size(formula) for formula in self.of(value)]
            return shape[0] if step == LENGTH else {"shape": shape, "ndim": len(shape)}[str(step)]
        return follow(value, (step,))


@dataclass
class _Size:
    """An axis of a sketched array, as the end of a reference."""

    formula: Formula


def _as_formula(value: Any) -> Any:
    if isinstance(value, Integer):
        return f"{{{value.label}}}"
    return value.formula if isinstance(value, _Size) else as_size(value)


def renamed(formula: Formula, scope: Scope) -> Formula:
    """A formula in which each axis and each `{argument}` has its name in the whole call."""
    if isinstance(formula, Operation):
        return Operation(formula.symbol, *(renamed(side, scope) for side in formula[1:]))
    return formula if isinstance(formula, int) else scope.named(str(formula))


def without_references(spec: ArraySpec) -> ArraySpec:
    """A spec with a name for each `{argument}`, so that a given array can set the argument."""

    def change(entry: Axis | Run) -> Axis | Run:
        if entry.formula is None:
            return entry
        if isinstance(entry, Run):
            return entry._replace(name=str(entry.formula), formula=None)
        return entry._replace(formula=renamed(entry.formula, Scope(str)))

    return spec._replace(axes=tuple(map(change, spec.axes)))
