"""What an annotation demands, in the one form that the solver reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from anyarray._spec.formulas import Formula, Reference, leaves, names_in

PER_LEAF = "?"  # begins the name of an axis that has a size for each leaf of a pytree


class Axis(NamedTuple):
    """One axis: named, given by a formula, or, with neither, free."""

    name: str | None = None
    formula: Formula | None = None
    broadcast: bool = False  # A size of 1 fits too, and binds nothing.
    text: str = ""

    def __str__(self) -> str:
        return self.text or self.name or ("Any" if self.formula is None else str(self.formula))


class Run(NamedTuple):
    """Any number of axes. Runs of one name have the same sizes."""

    name: str | None = None
    formula: Reference | None = None  # an argument that holds the sizes
    broadcast: bool = False  # Any shape fits that broadcasts to the run.
    text: str = ""

    def __str__(self) -> str:
        return self.text or f"*{self.name or 'AnyShape'}"


class ArraySpec(NamedTuple):
    """One array."""

    axes: tuple[Axis | Run, ...] = (Run(),)
    dtypes: tuple[Any, ...] = ()  # markers or DTypes, of which one must match; none means any
    dtype_variable: str | None = None  # arrays that share it have one dtype
    classes: tuple[Any, ...] = ()  # none means any array
    class_variable: str | None = None  # arrays that share it have one backend
    subscripted: bool = False  # written as Array[...] or Typed[...], where no axes means rank 0


class OneOf(NamedTuple):
    """A union."""

    options: tuple[Spec, ...]


class AllOf(NamedTuple):
    """Several demands on one value."""

    parts: tuple[Spec, ...]


class Constraint(NamedTuple):
    """One constraint of a TypeVar. All uses of the variable must meet the same one."""

    variable: str
    position: int
    spec: Spec


class Each(NamedTuple):
    """A collection whose items, or a mapping whose values, all fit one spec."""

    container: type
    item: Spec
    over_values: bool = False


class Fields(NamedTuple):
    """A tuple with a spec for each position. `rest` is the one that may repeat, if any."""

    items: tuple[Spec, ...]
    rest: int | None = None
    container: Any = tuple


class Record(NamedTuple):
    """A TypedDict."""

    fields: dict[str, Spec]
    required: frozenset[str]


class Instance(NamedTuple):
    """An object with annotated fields, in whose formulas `{self}` is that object.

    `shared` gives the outer name of each name that is not private to the object. `None` shares all.
    """

    cls: type
    fields: dict[str, Spec]
    shared: dict[str, str] | None


class Tree(NamedTuple):
    """A pytree. `structure` names its nesting, from the outside in, and `...` is any nesting."""

    leaf: Spec
    structure: tuple[str, ...] = ()


class Link:
    """Where a recursive annotation refers to itself."""

    target: Spec


class Other(NamedTuple):
    """An annotation with no array to check. Only as a member of a union does it test anything."""

    annotation: Any
    options: tuple[Other, ...] = ()  # its members, if it is a union


class Unresolved(NamedTuple):
    """An annotation that uses a name which does not exist at run time."""

    name: str


Container: TypeAlias = Each | Fields | Record | Instance | Tree
Spec: TypeAlias = ArraySpec | OneOf | AllOf | Constraint | Container | Link | Other | Unresolved


def parts_of(spec: Spec) -> Iterable[Spec]:
    """The specs directly within `spec`."""
    match spec:
        case Each(item=inner) | Constraint(spec=inner) | Tree(leaf=inner):
            return (inner,)
        case OneOf(parts) | AllOf(parts) | Fields(parts):
            return parts
        case Record(fields=fields) | Instance(fields=fields):
            return fields.values()
    return ()


def walk(spec: Spec, *, into_instances: bool = False) -> Iterator[Spec]:
    """`spec`, and every spec within it. An instance's fields have names of their own."""
    yield spec
    if into_instances or not isinstance(spec, Instance):
        for part in parts_of(spec):
            yield from walk(part, into_instances=into_instances)


def with_arrays(spec: Spec, change: Callable[[ArraySpec], Spec]) -> Spec:
    """`spec`, with a change to each array that `walk` finds."""
    parts = [] if isinstance(spec, Instance) else [with_arrays(x, change) for x in parts_of(spec)]
    match spec:
        case ArraySpec():
            return change(spec)
        case OneOf() | AllOf():
            return type(spec)(tuple(parts))
        case Fields():
            return spec._replace(items=tuple(parts))
        case Record():
            return spec._replace(fields=dict(zip(spec.fields, parts, strict=True)))
        case Each():
            return spec._replace(item=parts[0])
        case Constraint():
            return spec._replace(spec=parts[0])
        case Tree():
            return spec._replace(leaf=parts[0])
    return spec


def names_of(spec: Spec) -> set[str]:
    """The axes, runs, type variables and structures that `spec` shares with its neighbours."""
    names: set[str | None] = set()
    for part in walk(spec):
        match part:
            case ArraySpec():
                names |= {part.dtype_variable, part.class_variable}
                for entry in part.axes:
                    names |= {entry.name, *names_in(entry.formula)}
            case Tree():
                names.update(part.structure)
            case Instance(shared=None):
                names.update(*map(names_of, part.fields.values()))
            case Instance(shared=dict(shared)):
                names.update(shared.values())
    return {name for name in names if name and name != "..."}


def axes_in(spec: Spec) -> Iterator[Axis | Run]:
    """Every axis and run that `spec` mentions."""
    return (entry for part in walk(spec) if isinstance(part, ArraySpec) for entry in part.axes)


def references_in(specs: Iterable[Spec]) -> list[Reference]:
    """Every `{argument}` that some specs mention."""
    found = (leaf for spec in specs for entry in axes_in(spec) for leaf in leaves(entry.formula))
    return list(dict.fromkeys(leaf for leaf in found if isinstance(leaf, Reference)))


def spell(axes: Iterable[Axis | Run]) -> str:
    """Axes as messages show them: `[*batch, n]`."""
    return f"[{', '.join(map(str, axes))}]"
