"""What each variable holds at the current point of a body."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

from mypy.nodes import Context, Var

from anyarray.mypy._rules.axes import names_in, variable
from anyarray.mypy._values import ArrayValue, Integer, Items, Library, Value, either

State: TypeAlias = dict[Var, Value]


def merge(*states: State | None) -> State | None:
    """The state where paths meet. None is a path that never gets there."""
    reached = [state for state in states if state is not None]
    if not reached:
        return None
    merged = dict(reached[0])
    for state in reached[1:]:
        for var, value in state.items():
            earlier = merged.get(var, value)
            merged[var] = value if earlier is value else either(earlier, value)
    return merged


class Variables:
    def __init__(self, outer: "Variables | None" = None) -> None:
        """A nested function may run at any time, so it sees only what `outer` never changes."""
        self.state: State = dict(outer._constants) if outer else {}
        self.outdated: set[Var] = set(outer.outdated) if outer else set()
        """`Array` variables that were given an array of another shape or dtype."""
        self.shared: set[str] = set()
        """Names that another function assigns to, with `nonlocal` or `global`."""
        self.trails: list[State] = []
        """For each enclosing `try`: every value held so far, since any line may raise."""
        self._doubted: set[str] = set(outer._doubted) if outer else set()
        self._first: dict[Var, tuple[Context, Value]] = {}
        self._constants: State = dict(self.state)

    def bind(self, var: Var, value: Value, place: Context) -> None:
        if value == Integer():
            value = Integer(variable(var.name, place))
        elif _holds_list(value):
            value = None  # Any call may change it.
        first_place, first = self._first.setdefault(var, (place, value))
        if first_place is place and var.name not in self.shared:
            self._constants[var] = either(first, value)
        else:
            self._constants.pop(var, None)
        if isinstance(first, ArrayValue) and first.library is Library.PORTABLE and value != first:
            self.outdated.add(var)
        self.state[var] = value
        for trail in self.trails:
            trail[var] = either(trail.get(var, value), value)

    def read(self, var: Var) -> Value:
        return None if var.name in self.shared else self.state.get(var)

    def share(self, names: Iterable[str]) -> None:
        self.shared.update(names)
        self._constants = {v: x for v, x in self._constants.items() if v.name not in self.shared}

    def reshaped_in_place(self, array: Value, place: Context) -> None:
        """Forget every variable that may be that array."""
        if isinstance(array, ArrayValue):
            for var in [var for var, value in self.state.items() if value == array]:
                self.bind(var, ArrayValue(array.library), place)

    def doubt(self, *sizes: object) -> None:
        """The program compares these with other sizes, so it knows more of them than we do."""
        self._doubted.update(*map(names_in, sizes))

    def without_doubts(self, value: Value) -> Value:
        if self._doubted and isinstance(value, ArrayValue):
            shape = (None if names_in(size) & self._doubted else size for size in value.shape)
            return replace(value, shape=tuple(shape))
        if self._doubted and isinstance(value, Integer) and names_in(value.size) & self._doubted:
            return Integer()
        if self._doubted and isinstance(value, Items):
            items = (
                item
                if item is None or not isinstance(item, Integer | ArrayValue | Items)
                else self.without_doubts(item)
                for item in value.values
            )
            return replace(value, values=tuple(items))
        return value


def _holds_list(value: object) -> bool:
    return isinstance(value, Items) and (value.is_list or any(map(_holds_list, value.values)))
