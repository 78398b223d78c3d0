"""What an annotation demands, in the one form that the solver reads."""

from __future__ import annotations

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
    dtypes: tuple[Any, ...] = ()  # markers, of which one must match; none means any dtype
    dtype_variable: str | None = None  # arrays that share it have one dtype
    classes: tuple[type, ...] = ()  # none means any array
    class_variable: str | None = None  # arrays that share it have one backend


class OneOf(NamedTuple):
    """A union."""

    options: tuple[Spec, ...]


class Each(NamedTuple):
    """A collection whose items, or a mapping whose values, all fit one spec."""

    container: type
    item: Spec


class Fields(NamedTuple):
    """A tuple with a spec for each position. `rest` is the one that may repeat, if any."""

    items: tuple[Spec, ...]
    rest: int | None = None


class Other(NamedTuple):
    """An annotation with no array in it. Only as a member of a union does it test anything."""

    annotation: Any


class Unresolved(NamedTuple):
    """An annotation that uses a name which does not exist at run time."""

    name: str


Spec: TypeAlias = ArraySpec | OneOf | Each | Fields | Other | Unresolved
