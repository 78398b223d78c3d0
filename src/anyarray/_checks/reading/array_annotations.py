"""Reading `Array[...]`, `Typed[...]` and `Annotated[...]` into an `ArraySpec`."""

import itertools
import typing
from collections.abc import Iterator
from typing import Annotated, Any, ForwardRef, Literal, NewType, TypeVar, get_args, get_origin

import numpy as np

from anyarray._checks.reading.deferred import evaluated
from anyarray._checks.reading.generics import is_standard, limits, members, unalias, unpacked
from anyarray._checks.reading.jaxtyping_annotations import jaxtyping_base, read_jaxtyping
from anyarray._checks.reading.numpy_annotations import read_ndarray
from anyarray._checks.reading.scope import Resolver, module_resolver
from anyarray._contract import plugins
from anyarray._contract.array.annotations import Array, Typed
from anyarray._contract.dtypes import DType
from anyarray._contract.markers import Marker
from anyarray._contract.wording import show
from anyarray._spec.dims import Dims, parse_dims
from anyarray._spec.errors import AnnotationError
from anyarray._spec.specs import AllOf, ArraySpec, Axis, OneOf, Other, Run, Spec

_ARRAY_EXAMPLE = "Array[Float32, B, N]"
_TYPED_EXAMPLE = "Typed[np.ndarray, Float32, B, N]"
_ANNOTATED_EXAMPLE = "Annotated[np.ndarray, Float32, Dims('b n')]"


def read_array(annotation: Any, resolve: Resolver) -> ArraySpec | None:
    """The spec of `Array`, `Typed`, or one of jaxtyping's or NumPy's; `None` for any other."""
    origin, args = get_origin(annotation), get_args(annotation)
    if annotation is Array:
        return ArraySpec()
    if jaxtyping_base(annotation):
        return read_jaxtyping(annotation)
    if isinstance(annotation, Dims):
        raise AnnotationError(f"{annotation} belongs in Annotated, as in {_ANNOTATED_EXAMPLE}")
    if origin is Array:
        return _with_dtype_and_axes(ArraySpec(), args, _ARRAY_EXAMPLE, resolve)
    if annotation is Typed or origin is Typed:
        spec = _read_class(args[0] if args else None, _TYPED_EXAMPLE, resolve)
        if len(args) == 1:
            return spec
        return _with_dtype_and_axes(spec, args[1:], _TYPED_EXAMPLE, resolve)
    return read_ndarray(annotation)


def read_annotated(annotation: Any, resolve: Resolver) -> Spec | None:
    """The spec of `Annotated[cls, dtype, Dims(...)]`; `None` if it has neither."""
    cls, *metadata = map(evaluated, get_args(annotation))
    shapes = [parse_dims(item.text) for item in metadata if isinstance(item, Dims)]
    dtypes = [found for item in metadata if (found := _read_dtype(item, bool(shapes), resolve))]
    if not (shapes or dtypes):
        return None
    classes = [member for member in members(cls) if member is not type(None)]
    base = _read_class(typing.Union[*classes or [cls]], _ANNOTATED_EXAMPLE, resolve)
    specs = tuple(
        base._replace(axes=base.axes if axes is None else axes, **dtype or {})
        for axes, dtype in itertools.zip_longest(shapes, dtypes)
    )
    spec = specs[0] if len(specs) == 1 else AllOf(specs)
    return spec if len(classes) == len(members(cls)) else OneOf((spec, Other(type(None))))


def _read_dtype(item: Any, beside_dims: bool, resolve: Resolver) -> dict[str, Any] | None:
    """The fields of an `ArraySpec` that an item of metadata sets, if it is a dtype."""
    dtypes = _candidates(item, resolve)
    variable = item.__name__ if isinstance(item, TypeVar) else None
    if all(is_marker(dtype) or isinstance(dtype, DType) for dtype in dtypes):
        return {"dtypes": tuple(dtypes), "dtype_variable": variable}
    if beside_dims and variable and dtypes == [Any]:
        return {"dtype_variable": variable}
    if beside_dims and any(map(_is_library_dtype, dtypes)):
        raise AnnotationError(
            f"beside Dims, write a marker such as Float32, or anyarray.dtype(...); got {show(item)}"
        )
    return None


def _is_library_dtype(item: object) -> bool:
    if isinstance(item, type):
        return issubclass(item, np.generic) or isinstance(getattr(item, "dtype", None), np.dtype)
    return isinstance(item, np.dtype) or bool(plugins.ask(lambda one: one.read_dtype(item)))


def is_marker(annotation: Any) -> bool:
    """Whether `annotation` is a dtype marker, such as `Float32`."""
    return isinstance(annotation, type) and issubclass(annotation, Marker)


def _candidates(annotation: Any, resolve: Resolver) -> list[Any]:
    """The members of a union, or of a TypeVar's bound or constraints."""
    if not isinstance(annotation, TypeVar):
        return members(annotation)
    resolve = module_resolver(annotation, resolve)
    return [member for limit in limits(annotation) for member in members(_unquote(limit, resolve))]


def _unquote(limit: Any, resolve: Resolver) -> Any:
    if not isinstance(limit, str | ForwardRef):
        return limit
    text = limit if isinstance(limit, str) else limit.__forward_arg__
    try:
        return resolve(text)
    except (AttributeError, SyntaxError, TypeError) as error:
        raise AnnotationError(f"{text!r} is not a valid bound: {error}") from error


def _read_class(annotation: Any, example: str, resolve: Resolver) -> ArraySpec:
    annotation = unalias(annotation)
    classes: list[Any] = []
    for member in _candidates(annotation, resolve):
        cls = get_origin(member) or member
        if cls in (Typed, Annotated) and get_args(member):
            classes += _read_class(get_args(member)[0], example, resolve).classes or [Any]
        elif cls in (Any, Array, object) or jaxtyping_base(cls):
            classes.append(Any)
        elif isinstance(cls, type) and not (is_marker(cls) or is_standard(cls)):
            classes.append(cls)
        else:
            raise AnnotationError(
                f"{example.partition('[')[0]} takes an array class or ArrayT first, "
                f"as in {example}; got {show(member)}"
            )
    return ArraySpec(
        classes=() if Any in classes else tuple(classes),
        class_variable=annotation.__name__ if isinstance(annotation, TypeVar) else None,
    )


def _with_dtype_and_axes(
    spec: ArraySpec, args: tuple[Any, ...], example: str, resolve: Resolver
) -> ArraySpec:
    dtype, *entries = args or (None,)
    axes = tuple(axis for entry in entries for axis in _read_axes(entry))
    if isinstance(dtype := unalias(dtype), TypeVar):
        spec = spec._replace(dtype_variable=dtype.__name__)
    markers = _candidates(dtype, resolve)
    for marker in markers:
        if not (marker is Any or is_marker(marker)):
            raise AnnotationError(
                "the dtype must be a marker such as Float32 or Floating, a union of markers, Any "
                f"or a TypeVar, and comes before the axes, as in {example}; got {show(marker)}"
            )
    return spec._replace(
        axes=axes, dtypes=() if Any in markers else tuple(markers), subscripted=True
    )


def _read_axes(entry: Any) -> Iterator[Axis | Run]:
    entry = unalias(entry)
    starred = unalias(unpacked(entry))
    if isinstance(starred, typing.TypeVarTuple):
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
    elif get_origin(entry) is Literal and _is_one_size(sizes := [*map(evaluated, get_args(entry))]):
        yield Axis(formula=sizes[0])
    else:
        raise AnnotationError(f"{show(entry)} is not an axis; {_axis_remedy(entry)}")


def _is_one_size(values: list[Any]) -> bool:
    return len(values) == 1 and type(values[0]) is int and values[0] >= 0


def _axis_remedy(entry: Any) -> str:
    if type(entry) is int and entry >= 0:
        return f"write Literal[{entry}]"
    if entry is ... or entry == tuple[Any, ...]:
        return "for any rank write *AnyShape, with the star"
    if isinstance(entry, typing.TypeVarTuple):
        return f"write *{entry.__name__}, with the star"
    if isinstance(entry, Dims):
        return f"Dims belongs in Annotated, as in {_ANNOTATED_EXAMPLE}"
    if isinstance(entry, str | ForwardRef):
        return "name an axis with a TypeVar or NewType, unquoted: N = TypeVar('N')"
    return (
        "write Any for any size, Literal[3] for a fixed size, a TypeVar or NewType to name it, "
        "or *AnyShape for any rank"
    )
