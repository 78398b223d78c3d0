"""What the names in a call's annotations have been found to stand for."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from anyarray._checks.message import Seen
from anyarray._checks.spec import Axis, Run, Spec, axes_in
from anyarray._contract.protocols import DimSize
from anyarray._contract.registry import backend_named
from anyarray._contract.size import Size


class Binding(NamedTuple):
    """A name's value, and what set it."""

    value: Any
    origin: str
    seen: Seen | None = None


class Key(NamedTuple):
    """A name, in one of the namespaces: size, rank, dtype, library or constraint."""

    kind: str
    name: str
    position: int | None = None  # A run binds its rank, and then each of its sizes apart.


Bindings: TypeAlias = dict[Key, Binding]


def given_sizes(sizes: dict[str, Any], spec: Spec) -> Bindings:
    """Bindings for sizes that the caller states: a size for an axis, a shape for a run."""
    bindings: Bindings = {}
    for name, given in sizes.items():
        origin = f"the keyword {name}="
        is_run = isinstance(given, tuple | list)
        _require_name(name, given, spec)
        try:
            shape = Size(given if is_run else [given])
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"check(): {origin} must be a size or a shape; got {given!r}"
            ) from None
        if is_run:
            bindings[Key("rank", name)] = Binding(len(shape), origin)
        for position, size in enumerate(shape):
            if size is not None:
                bindings[Key("size", name, position if is_run else None)] = Binding(size, origin)
    return bindings


def _require_name(name: str, given: object, spec: Spec) -> None:
    """Refuse a keyword that nothing would be compared with."""
    named = {entry.name: entry for entry in axes_in(spec) if entry.name is not None}
    if name not in named:
        names = ", ".join(map(str, named.values())) or "none"
        raise TypeError(f"check(): the keyword {name}= names no axis; the named axes are: {names}")
    if given is not None and isinstance(named[name], Run) != isinstance(given, tuple | list):
        wanted = (
            "one axis, so give a size"
            if isinstance(named[name], Axis)
            else "a run of axes, so give a shape"
        )
        raise TypeError(f"check(): {named[name]} is {wanted}; got {name}={given!r}")


def found_sizes(bindings: Bindings) -> dict[str, Any]:
    """The size of each named axis, and the `Size` of each named run."""
    sizes: dict[str, Any] = {}
    for (kind, name, position), binding in bindings.items():
        if kind == "size" and position is None:
            sizes[name] = binding.value
        elif kind == "rank":
            parts = (bindings.get(Key("size", name, axis)) for axis in range(binding.value))
            sizes[name] = Size(None if part is None else part.value for part in parts)
    return sizes


def differ(a: DimSize, b: DimSize, *arrays: Seen | None) -> bool:
    """Whether two sizes are known to differ. A symbolic one is judged by its array's backend."""
    if type(a) is int and type(b) is int:
        return a != b
    for seen in arrays:
        if seen and seen.info.backend and any(size is a or size is b for size in _symbols(seen)):
            return backend_named(seen.info.backend).same_size(a, b) is False
    return bool(a != b)


def _symbols(seen: Seen) -> list[DimSize]:
    return [size for size in seen.info.shape if type(size) is not int]
