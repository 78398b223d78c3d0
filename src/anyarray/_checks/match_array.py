"""Holding one array against its spec."""

from typing import Any

from anyarray._checks.bindings import Binding, Bindings, Key, differ
from anyarray._checks.errors import CheckError, DTypeError, ShapeError
from anyarray._checks.message import Mismatch, Place, Seen
from anyarray._checks.spec import ArraySpec, Axis, Run
from anyarray._contract.array import Array
from anyarray._contract.describe import describe
from anyarray._contract.dtypes import DType, with_endian
from anyarray._contract.protocols import DuckTypedArray
from anyarray._contract.recognition import library_name
from anyarray._contract.wording import show


def match_array(spec: ArraySpec, value: Any, place: Place, known: Bindings) -> Bindings:
    """`known`, with whatever this array adds to it. Raises `Mismatch` if it does not fit."""
    if not (isinstance(value, Array) or (spec.classes and isinstance(value, DuckTypedArray))):
        raise Mismatch(CheckError, f"{place.prose} must be an array; got {show(value)}")
    seen = Seen(place, describe(value))
    bindings = dict(known)
    _match_class(spec, value, seen, bindings)
    _match_dtype(spec, seen, bindings)
    _match_shape(spec, seen, bindings)
    return bindings


def _match_class(spec: ArraySpec, value: Any, seen: Seen, bindings: Bindings) -> None:
    where = seen.place.prose
    if spec.classes and not isinstance(value, spec.classes):
        expected = " or ".join(map(_class_name, spec.classes))
        sentence = f"{where} is a {_class_name(type(value))}, but must be a {expected}"
        raise Mismatch(CheckError, sentence, seen)
    if name := spec.class_variable:
        library = library_name(value)
        first = bindings.setdefault(Key("library", name), Binding(library, where, seen))
        if first.value != library:
            sentence = (
                f"{where} is a {library} array, but {first.origin} set {name} = {first.value}"
            )
            raise Mismatch(CheckError, sentence, seen, first.seen)


def _class_name(cls: type) -> str:
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def _match_dtype(spec: ArraySpec, seen: Seen, bindings: Bindings) -> None:
    where, dtype = seen.place.prose, seen.info.dtype
    if spec.dtypes and not any(
        dtype == wanted if isinstance(wanted, DType) else dtype.matches(wanted)
        for wanted in spec.dtypes
    ):
        expected = " or ".join(getattr(wanted, "__name__", str(wanted)) for wanted in spec.dtypes)
        raise Mismatch(DTypeError, f"{where} has dtype {dtype}, but must be {expected}", seen)
    if name := spec.dtype_variable:
        values = with_endian(dtype, big=False)  # Like markers, a variable ignores endianness.
        first = bindings.setdefault(Key("dtype", name), Binding(values, where, seen))
        if first.value != values:
            sentence = f"{where} has dtype {dtype}, but {first.origin} set {name} = {first.value}"
            raise Mismatch(DTypeError, sentence, seen, first.seen)


def _match_shape(spec: ArraySpec, seen: Seen, bindings: Bindings) -> None:
    single = sum(isinstance(entry, Axis) for entry in spec.axes)
    spare = seen.info.ndim - single
    if spare < 0 or (spare > 0 and single == len(spec.axes)):
        raise _wrong_rank(spec, single, seen)

    axis = 0
    for entry in spec.axes:
        if isinstance(entry, Run):
            if entry.name is not None:
                _match_run(entry.name, range(axis, axis + spare), seen, bindings)
            axis += spare
            continue
        size = seen.info.shape[axis]
        if entry.name is not None:
            _bind_size(Key("size", entry.name), entry.name, axis, seen, bindings)
        elif entry.size is not None and size is not None and differ(size, entry.size, seen):
            sentence = f"{seen.place.prose} axis {axis} is {size}, but must be {entry.size}"
            raise Mismatch(ShapeError, sentence, seen)
        axis += 1


def _match_run(name: str, axes: range, seen: Seen, bindings: Bindings) -> None:
    where = seen.place.prose
    first = bindings.setdefault(Key("rank", name), Binding(len(axes), where, seen))
    if first.value != len(axes):
        sentence = (
            f"{where} has {_count(len(axes))} for *{name}, "
            f"but {first.origin} set it to {_count(first.value)}"
        )
        raise Mismatch(ShapeError, sentence, seen, first.seen)
    for position, axis in enumerate(axes):
        _bind_size(Key("size", name, position), f"{name}[{position}]", axis, seen, bindings)


def _bind_size(key: Key, label: str, axis: int, seen: Seen, bindings: Bindings) -> None:
    size = seen.info.shape[axis]
    if size is None:
        return
    where = f"{seen.place.prose} axis {axis}"
    first = bindings.setdefault(key, Binding(size, where, seen))
    if first.value is not size and differ(size, first.value, seen, first.seen):
        sentence = f"{where} ({label}) is {size}, but {first.origin} set {label} = {first.value}"
        raise Mismatch(ShapeError, sentence, seen, first.seen)


def _wrong_rank(spec: ArraySpec, single: int, seen: Seen) -> Mismatch:
    at_least = "at least " if single < len(spec.axes) else ""
    sentence = f"{seen.place.prose} has {_count(seen.info.ndim)}, but must have {at_least}{single}"
    if spec.axes:
        sentence += f": [{', '.join(map(str, spec.axes))}]"
    else:
        dtype = spec.dtype_variable or " | ".join(m.__name__ for m in spec.dtypes) or "Any"
        cls = spec.class_variable or " | ".join(map(_class_name, spec.classes))
        form = f"Typed[{cls}, {dtype}, *AnyShape]" if cls else f"Array[{dtype}, *AnyShape]"
        sentence += f". A dtype alone means rank 0; for any rank write {form}"
    return Mismatch(ShapeError, sentence, seen)


def _count(axes: int) -> str:
    return "1 axis" if axes == 1 else f"{axes} axes"
