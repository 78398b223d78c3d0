"""Reading `Array[...]` and `Typed[...]` into an `ArraySpec`."""

import types
import typing
from collections.abc import Iterator
from typing import Any, ForwardRef, Literal, NewType, TypeVar, TypeVarTuple, get_args, get_origin

from anyarray._checks.errors import AnnotationError
from anyarray._checks.spec import ArraySpec, Axis, Run
from anyarray._contract.array import Array, Typed
from anyarray._contract.markers import Marker
from anyarray._contract.wording import show

UNIONS = (typing.Union, types.UnionType)


def read_array(annotation: Any) -> ArraySpec | None:
    """The spec of an annotation that stands for one array; `None` for any other."""
    origin, args = get_origin(annotation), get_args(annotation)
    if annotation is Array:
        return ArraySpec()
    if origin is Array:
        return _with_dtype_and_axes(ArraySpec(), args, "Array[Float32, B, N]")
    if annotation is Typed or origin is Typed:
        spec = _read_class(args[0] if args else None)
        if len(args) == 1:
            return spec
        return _with_dtype_and_axes(spec, args[1:], "Typed[np.ndarray, Float32, B, N]")
    if isinstance(annotation, TypeVar) and (bound := read_array(annotation.__bound__)):
        return bound._replace(class_variable=annotation.__name__)
    return None


def unpacked(annotation: Any) -> Any:
    """What `*annotation` unpacks, or `None` if it is not starred."""
    # By name, as typing_extensions has an Unpack of its own and is slow to import.
    if getattr(get_origin(annotation), "_name", None) == "Unpack":
        return get_args(annotation)[0]
    if get_origin(annotation) is tuple and getattr(annotation, "__unpacked__", False):
        return types.GenericAlias(tuple, get_args(annotation))
    return None


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in UNIONS else (annotation,)


def _read_class(annotation: Any) -> ArraySpec:
    if isinstance(annotation, TypeVar):
        limits = annotation.__constraints__ or (annotation.__bound__ or Any,)
        classes = [cls for limit in limits for cls in _read_class(limit).classes]
        return ArraySpec(classes=tuple(classes), class_variable=annotation.__name__)
    classes = [get_origin(member) or member for member in _members(annotation)]
    if not all(isinstance(cls, type) and not issubclass(cls, Marker) for cls in classes):
        raise AnnotationError(
            "Typed takes an array class or ArrayT first, as in Typed[np.ndarray, Float32, B, N]; "
            f"got {show(annotation)}"
        )
    return ArraySpec(classes=() if Any in classes or Array in classes else tuple(classes))


def _with_dtype_and_axes(spec: ArraySpec, args: tuple[Any, ...], example: str) -> ArraySpec:
    dtype, *entries = args or (None,)
    axes = tuple(axis for entry in entries for axis in _read_axes(entry))
    if sum(isinstance(axis, Run) for axis in axes) > 1:
        raise AnnotationError(
            f"[{', '.join(map(str, axes))}] has two runs of axes, so it can be split in many "
            "ways; keep one"
        )
    if isinstance(dtype, TypeVar):
        spec = spec._replace(dtype_variable=dtype.__name__)
        limits = dtype.__constraints__ or (dtype.__bound__ or Any,)
    else:
        limits = (dtype,)
    markers = [member for limit in limits for member in _members(limit)]
    for marker in markers:
        if not (marker is Any or (isinstance(marker, type) and issubclass(marker, Marker))):
            raise AnnotationError(
                "the dtype must be a marker such as Float32 or Floating, a union of markers, Any "
                f"or a TypeVar, and comes before the axes, as in {example}; got {show(marker)}"
            )
    return spec._replace(axes=axes, dtypes=() if Any in markers else tuple(markers))


def _read_axes(entry: Any) -> Iterator[Axis | Run]:
    starred = unpacked(entry)
    if isinstance(starred, TypeVarTuple):
        yield Run(starred.__name__)
    elif get_origin(starred) is tuple and get_args(starred) == (Any, ...):
        yield Run()
    elif get_origin(starred) is tuple and ... not in get_args(starred):
        for inner in get_args(starred):
            yield from _read_axes(inner)
    elif entry is Any:
        yield Axis()
    elif isinstance(entry, TypeVar | NewType):
        yield Axis(name=entry.__name__)
    elif get_origin(entry) is Literal and _is_one_size(get_args(entry)):
        yield Axis(size=get_args(entry)[0])
    else:
        raise AnnotationError(f"{show(entry)} is not an axis; {_axis_remedy(entry)}")


def _is_one_size(values: tuple[Any, ...]) -> bool:
    return len(values) == 1 and type(values[0]) is int and values[0] >= 0


def _axis_remedy(entry: Any) -> str:
    if type(entry) is int and entry >= 0:
        return f"write Literal[{entry}]"
    if entry is ... or entry == tuple[Any, ...]:
        return "for any rank write *AnyShape, with the star"
    if isinstance(entry, TypeVarTuple):
        return f"write *{entry.__name__}, with the star"
    if isinstance(entry, str | ForwardRef):
        return "name an axis with a TypeVar or NewType, unquoted: N = TypeVar('N')"
    return (
        "write Any for any size, Literal[3] for a fixed size, a TypeVar or NewType to name it, "
        "or *AnyShape for any rank"
    )
