"""Writing the statements that accept the values of a call, through unions and containers."""

from collections import deque

from anyarray._checks.calling.signature import NOTHING, Slot
from anyarray._checks.reading.classes import stored_value
from anyarray._checks.solving.non_arrays import is_other, shows_array
from anyarray._checks.solving.pytrees import flatten
from anyarray._checks.solving.scopes import naming
from anyarray._checks.wrapping.fast.arrays import ArrayWriter
from anyarray._checks.wrapping.fast.writer import SolverOnly
from anyarray._spec import specs
from anyarray._spec.formulas import names_in
from anyarray._spec.specs import ArraySpec, Each, Fields, Other, Record, Spec

_CONTAINERS = (list, tuple, dict, deque)


class FastPath(ArrayWriter):
    """Writes the statements for a call's arguments, and then those for its results."""

    def write(self, slots: list[tuple[Slot, str]]) -> list[str]:
        """The statements for some slots, each with the source of its value."""
        self._begin()
        # Bare arrays go first, so that their names are bound before any branch or loop.
        for slot, value in sorted(slots, key=lambda pair: not _is_bare(pair[0])):
            if _has_default(slot):
                with self._block(f"if {value} is not {self.constant(slot.exempt)}"):
                    self._value(slot.spec, value)
            else:
                self._value(slot.spec, value)
        self._finish_shapes()
        return [*self._prologue, *self._lines]

    def field(self, instance: str, name: str) -> str:
        """The source of a field's stored value."""
        return f"{self.constant(stored_value)}({instance}, {self.constant(name)})"

    def _value(self, spec: Spec, value: str) -> None:
        match spec:
            case ArraySpec():
                self._array((spec,), value)
            case specs.OneOf():
                self._union(spec.options, value)
            case specs.AllOf():
                for part in spec.parts:
                    self._value(part, value)
            case Each() | Fields() | Record():
                self._doubt_if(f"not {self._is_container(spec, value)}")
                self._items(spec, value)
            case specs.Instance():
                self._instance(spec, value)
            case specs.Tree():
                self._tree(spec, value)
            case specs.Unresolved():
                is_news = f"{self.constant(spec.name)} not in checker.warned"
                self._doubt_if(f"{is_news} and {self.constant(shows_array)}({value})")
            case Other():
                pass
            case _:
                raise SolverOnly

    def _instance(self, spec: specs.Instance, value: str) -> None:
        outer, private = (self._named, self._parameters), f"{self._local()}'s "
        self._named, self._parameters = naming(self._named, spec, private), {"self": value}
        with self._block("if True"):  # so that no formula waits beyond its scope
            start = len(self._lines)
            for name, field in spec.fields.items():
                stored = self._assign(self.field(value, name))
                with self._block(f"if {stored} is not {self.constant(NOTHING)}"):
                    self._value(field, stored)
            own = [key for key in self.variables if private in key.name]
            self._join_broadcasts(own)
            # In a loop, each instance starts afresh.
            self._lines[start:start] = [
                f"{'    ' * self._depth}{self.variables.pop(key)} = None" for key in own
            ]
        self._named, self._parameters = outer

    def _tree(self, spec: specs.Tree, value: str) -> None:
        if len(spec.structure) > 1:
            raise SolverOnly
        outer, position, leaf = self._leaf, self._local(), self._local()
        with self._block(f"if {value} is not None"):
            parts = f"{self.constant(flatten)}({value}, {self.constant(spec.leaf)})"
            leaves, structure = self._unpack(parts, 2)
            for name in spec.structure:
                # In a tuple, since the structure of a lone leaf is None, which means unbound.
                self._bind(self._key("structure", name), f"({structure},)")
                self._leaf = self._named(name), position
            with self._block(f"for {position}, {leaf} in enumerate({leaves})"):
                self._value(spec.leaf, leaf)
        self._leaf = outer

    def _is_container(self, spec: Each | Fields | Record, value: str) -> str:
        if isinstance(spec, Record):
            return f"type({value}) is dict"
        classes = tuple(cls for cls in _CONTAINERS if issubclass(cls, spec.container))
        if not classes and not issubclass(spec.container, _CONTAINERS):
            raise SolverOnly
        return f"isinstance({value}, {self.constant(classes or spec.container)})"

    def _items(self, spec: Each | Fields | Record, value: str) -> None:
        if isinstance(spec, Each):
            item = self._local()
            with self._block(f"for {item} in {value}{'.values()' * spec.over_values}"):
                self._value(spec.item, item)
        elif isinstance(spec, Fields):
            items = self._unpack(value, len(spec.items), spec.rest)
            for position, (inner, item) in enumerate(zip(spec.items, items, strict=True)):
                self._value(Each(list, inner) if position == spec.rest else inner, item)
        else:
            for key, inner in spec.fields.items():
                name = self.constant(key)
                if key in spec.required:
                    self._doubt_if(f"{name} not in {value}")
                with self._block(f"if {name} in {value}"):
                    self._value(inner, self._assign(f"{value}[{name}]"))

    def _union(self, options: tuple[Spec, ...], value: str) -> None:
        """Write a union's check, if a cheap test picks the member or the choice binds nothing."""
        if (other := next((one for one in options if isinstance(one, Other)), None)) is not None:
            if other.annotation in (None, type(None)):
                test = f"{value} is not None"
            else:
                test = f"not {self.constant(is_other)}({value}, {self.constant(other)})"
            with self._block(f"if {test}"):
                self._union(tuple(one for one in options if one is not other), value)
            return
        containers = [one for one in options if isinstance(one, Each | Fields | Record)]
        if len(options) == 1:
            self._value(options[0], value)
        elif all(isinstance(one, ArraySpec) for one in options):
            self._arrays([one for one in options if isinstance(one, ArraySpec)], value)
        elif (
            len(containers) == 1
            and sum(isinstance(one, ArraySpec) for one in options) == len(options) - 1
        ):
            with self._block(f"if {self._is_container(containers[0], value)}"):
                self._items(containers[0], value)
            with self._block("else"):
                self._union(tuple(one for one in options if one is not containers[0]), value)
        else:
            raise SolverOnly

    def _arrays(self, options: list[ArraySpec], value: str) -> None:
        groups: dict[ArraySpec, tuple[ArraySpec, ...]] = {}  # specs that bind the same names
        for option in options:
            form = option._replace(classes=(), dtypes=())
            groups[form] = (*groups.get(form, ()), option)
        (form, first), *rest = groups.items()
        others = [option for _, group in rest for option in group]
        if not others:
            self._array(first, value)
        elif not self._same_device and not any(map(_binds, options)):
            with self._block("try"):
                self._array(first, value)
            with self._block("except Exception"):
                self._arrays(others, value)
        elif None not in (ranks := list(map(_rank, groups))) and len(set(ranks)) == len(ranks):
            with self._block(f"if len({value}.shape) == {len(form.axes):d}"):
                self._array(first, value)
            with self._block("else"):
                self._arrays(others, value)
        else:
            raise SolverOnly


def _has_default(slot: Slot) -> bool:
    return slot.exempt is not NOTHING and slot.exempt is not NotImplemented


def _is_bare(slot: Slot) -> bool:
    return isinstance(slot.spec, ArraySpec) and not _has_default(slot)


def _binds(spec: ArraySpec) -> bool:
    has_names = any(entry.name is not None or names_in(entry.formula) for entry in spec.axes)
    return has_names or bool(spec.dtype_variable or spec.class_variable)


def _rank(spec: ArraySpec) -> int | None:
    return None if any(isinstance(entry, specs.Run) for entry in spec.axes) else len(spec.axes)
