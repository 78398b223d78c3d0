"""What an annotation demands, in the one form that the solver reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias


class Axis(NamedTuple):
    """One axis: named, of a fixed size, or, with neither, free."""

    name: str | None = None
    size: int | None = None

    def __str__(self) -> str:
        return self.name or ("Any" if self.size is None else str(self.size))


class Run(NamedTuple):
    """Any number of axes. Runs of one name have the same sizes."""

    name: str | None = None

    def __str__(self) -> str:
        return f"*{self.name or 'AnyShape'}"


class ArraySpec(NamedTuple):
    """One array."""

    axes: tuple[Axis | Run, ...] = (Run(),)
    dtypes: tuple[Any, ...] = ()  # markers or DTypes, of which one must match; none means any
    dtype_variable: str | None = None  # arrays that share it have one dtype
    classes: tuple[type, ...] = ()  # none means any array
    class_variable: str | None = None  # arrays that share it have one backend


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
    container: type = tuple


class Record(NamedTuple):
    """A TypedDict."""

    fields: dict[str, Spec]
    required: frozenset[str]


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


Spec: TypeAlias = (
    ArraySpec | OneOf | AllOf | Constraint | Each | Fields | Record | Link | Other | Unresolved
)


def axes_in(spec: Spec) -> Iterator[Axis | Run]:
    """Every axis and run that `spec` mentions."""
    match spec:
        case ArraySpec():
            yield from spec.axes
        case Each(item=inner) | Constraint(spec=inner):
            yield from axes_in(inner)
        case OneOf(parts) | AllOf(parts) | Fields(parts):
            for part in parts:
                yield from axes_in(part)
        case Record():
            yield from axes_in(AllOf(tuple(spec.fields.values())))
