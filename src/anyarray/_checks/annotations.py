"""Finding the arrays in an annotation: inside unions, containers and quotes."""

from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, ForwardRef, Literal, NewType, get_args, get_origin

from anyarray._checks.array_annotations import UNIONS, read_array, unpacked
from anyarray._checks.errors import AnnotationError
from anyarray._checks.spec import Each, Fields, OneOf, Other, Spec, Unresolved

Resolver = Callable[[str], Any]
"""Turns a quoted annotation into an object, or raises `NameError`."""

_MAX_DEPTH = 32  # A recursive alias has no end.


def read_annotation(annotation: Any, resolve: Resolver, depth: int = 0) -> Spec:
    """What `annotation` demands of arrays."""

    def read(inner: Any) -> Spec:
        return read_annotation(inner, resolve, depth + 1)

    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        if depth > _MAX_DEPTH:
            return Other(annotation)
        try:
            return read(resolve(annotation))
        except NameError as error:
            return Unresolved(error.name or annotation)
    if (array := read_array(annotation)) is not None:
        return array

    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return read(args[0])
    if isinstance(annotation, NewType):
        return read(annotation.__supertype__)
    if origin in (Literal, type, Callable) or not args:
        return Other(annotation)

    if origin is tuple and args[-1] is not ...:
        return _read_tuple(annotation, read)
    parts = tuple(read(arg) for arg in args if arg is not ...)
    if all(isinstance(part, Other) for part in parts):
        return Other(annotation)
    if origin in UNIONS:
        return OneOf(parts)
    if isinstance(origin, type) and issubclass(origin, Mapping) and len(parts) == 2:
        return Each(origin, parts[1])
    if isinstance(origin, type) and issubclass(origin, Collection) and len(parts) == 1:
        return Each(origin, parts[0])
    if unresolved := [part for part in parts if isinstance(part, Unresolved)]:
        return unresolved[0]
    raise AnnotationError(
        f"the arrays in {annotation} cannot be checked; "
        "use a union, tuple, list, sequence or mapping of them"
    )


def _read_tuple(annotation: Any, read: Callable[[Any], Spec]) -> Spec:
    items, rest = [], None
    for position, arg in enumerate(get_args(annotation)):
        if (starred := unpacked(arg)) is not None:
            rest = position
            arg = get_args(starred)[0] if get_args(starred)[1:] == (...,) else Any
        items.append(read(arg))
    if all(isinstance(item, Other) for item in items):
        return Other(annotation)
    return Fields(tuple(items), rest)
