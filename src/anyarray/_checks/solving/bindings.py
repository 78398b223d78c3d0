"""What the names in a call's annotations have been found to stand for."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

from anyarray._checks.solving.message import Seen
from anyarray._contract.backend.registry import backend_named
from anyarray._contract.metadata.size import Size
from anyarray._contract.protocols import DimSize, is_symbolic
from anyarray._spec.formulas import Reference, names_in
from anyarray._spec.specs import Axis, Run, Spec, axes_in


class Binding(NamedTuple):
    """A name's value, and the argument or keyword that set it."""

    value: Any
    origin: str
    seen: Seen | None = None


class Key(NamedTuple):
    """A name, in a namespace such as size, rank, dtype or library."""

    kind: str
    name: str
    position: int | None = None  # the axis within a run, counted from -1 at its end


Bindings: TypeAlias = dict[Key, Binding]


class Scope(NamedTuple):
    """What the names in a spec mean where it stands: in a call, an instance or a pytree's leaf."""

    look_up: Callable[[Reference], Any]
    named: Callable[[str], str] = str  # gives a name as the bindings have it


def at_leaf(name: str, position: int) -> str:
    """The name under which `?n` is bound for one leaf."""
    return f"{name} at leaf {position}"


def given_sizes(sizes: Mapping[str, Any], spec: Spec, arguments: Collection[str]) -> Bindings:
    """Bindings for sizes that the caller states: a size for an axis, a shape for a run."""
    named: dict[str, Axis | Run] = {}
    for entry in axes_in(spec):
        named |= {name: Axis(name) for name in sorted(names_in(entry.formula))}
        if entry.name is not None:
            named[entry.name] = type(entry)(entry.name)
    bindings: Bindings = {}
    for name, given in sizes.items():
        if name in arguments and name not in named:
            continue
        _require_name(name, given, named)
        origin, is_run = f"the keyword {name}=", isinstance(given, tuple | list)
        try:
            shape = Size(given if is_run else [given])
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"check(): {origin} must be a size or a shape; got {given!r}"
            ) from None
        bindings |= sizes_bound(name, shape if is_run else shape[0], origin)
    return bindings


def sizes_bound(name: str, sizes: DimSize | Size, origin: str) -> Bindings:
    """The bindings of an axis to a size, or of a run to a `Size`."""
    if not isinstance(sizes, Size):
        return {} if sizes is None else {Key("size", name): Binding(sizes, origin)}
    return {Key("rank", name): Binding(len(sizes), origin)} | {
        Key("size", name, position): Binding(size, origin)
        for position, size in enumerate(sizes, -len(sizes))
        if size is not None
    }


def restored(found: dict[Key, Any]) -> Bindings:
    """Convert the fast path's variables, in which a run of axes is one list, to bindings."""
    origin = "an argument"
    bindings: Bindings = {}
    for key, value in found.items():
        if value is None:
            continue
        if key.kind == "leaves":
            for position, size in value.items():
                size = Size(map(_known, size)) if isinstance(size, list) else _known(size)
                bindings |= sizes_bound(at_leaf(key.name, position), size, origin)
        elif key.kind == "structure":
            bindings[key] = Binding(value[0], origin)
        elif key.kind == "size":
            bindings |= sizes_bound(key.name, _known(value), origin)
        elif key.kind == "run":
            bindings |= sizes_bound(key.name, Size(map(_known, value)), origin)
        elif key.kind == "broadcast":
            for reach, size in enumerate(map(_known, reversed(value)), 1):
                bindings[Key("reach", key.name, reach)] = Binding(len(value), origin)
                if differ(size, 1):
                    bindings[Key("size", key.name, -reach)] = Binding(size, origin)
        else:
            bindings[key] = Binding(value, origin)
    return bindings


def _known(size: Any) -> Any:
    return None if isinstance(size, float) else size  # Dask's unknown size is NaN.


def _require_name(name: str, given: object, named: dict[str, Axis | Run]) -> None:
    """Refuse a keyword of `check` that names no axis, or confuses a size with a shape."""
    if name not in named:
        names = ", ".join(map(str, named.values())) or "none"
        raise TypeError(f"check(): the keyword {name}= names no axis; the named axes are: {names}")
    is_run = isinstance(named[name], Run)
    if given is not None and is_run != isinstance(given, tuple | list):
        wanted = "a run of axes, so give a shape" if is_run else "one axis, so give a size"
        raise TypeError(f"check(): {named[name]} is {wanted}; got {name}={given!r}")


def found_sizes(bindings: Bindings, names: Collection[str]) -> dict[str, Any]:
    """The size of each axis, and the `Size` of each run, that has one of these names."""
    sizes: dict[str, Any] = {}
    for (kind, name, position), binding in bindings.items():
        if name not in names:
            continue
        if kind == "size" and position is None:
            sizes[name] = binding.value
        elif kind == "rank":
            parts = (bindings.get(Key("size", name, axis)) for axis in range(-binding.value, 0))
            sizes[name] = Size(None if part is None else part.value for part in parts)
    return sizes


def differ(a: DimSize, b: DimSize, *arrays: Seen | None) -> bool:
    """Whether two sizes are known to differ. A symbolic one is judged by its array's backend."""
    if type(a) is int and type(b) is int:
        return a != b
    if a is None or b is None:
        return False
    infos = [seen.info for seen in arrays if seen and seen.info.backend]
    owner = max(infos, key=lambda info: any(map(is_symbolic, info.shape)), default=None)
    if owner is None or owner.backend is None:
        return bool(a != b)
    return backend_named(owner.backend).same_size(a, b) is False
