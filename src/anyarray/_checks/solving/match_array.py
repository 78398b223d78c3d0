"""Holding one array against its spec."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyarray._checks.solving.bindings import Binding, Bindings, Key, Scope
from anyarray._checks.solving.match_shape import ShapeMatcher
from anyarray._checks.solving.message import Mismatch, Place, Seen, class_name, dtype_names
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.registry import backend_of, library_name
from anyarray._contract.dtypes import opaque, with_endian
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.protocols import DuckTypedArray
from anyarray._contract.wording import show
from anyarray._spec.dtype_families import admits_dtype
from anyarray._spec.errors import CheckError, DTypeError
from anyarray._spec.specs import ArraySpec

DEVICE = Key("device", "device")


class Call(NamedTuple):
    """The callbacks and options that the solver needs from the call being checked."""

    scope: Scope
    on_unresolved: Callable[[str, Place], None]
    on_array: Callable[[Any, ArrayInfo], None] | None = None
    same_device: bool = False


def match_array(spec: ArraySpec, value: Any, place: Place, known: Bindings, call: Call) -> Bindings:
    """The bindings `known`, plus those of this array. Raises `Mismatch` if it does not fit."""
    if not (isinstance(value, Array) or (spec.classes and isinstance(value, DuckTypedArray))):
        raise Mismatch(CheckError, f"{place.prose} must be an array; got {show(value)}")
    seen = Seen(place, _describe(value))
    if call.on_array is not None:
        call.on_array(value, seen.info)
    bindings = dict(known)
    _match_class(spec, value, seen, bindings, call.scope)
    _match_dtype(spec, seen, bindings, call.scope)
    if call.same_device and (device := seen.info.device) is not None:
        _agree(bindings, DEVICE, device, seen, CheckError, f"is on {device}")
    ShapeMatcher(bindings, call.scope).match(spec, seen)
    return bindings


def _describe(value: Any) -> ArrayInfo:
    """Describe an array. One with no backend may have a dtype of which we know only the name."""
    try:
        return describe(value)
    except TypeError:
        if backend_of(value) is not None:
            raise
    name = value.dtype if isinstance(value.dtype, str) else repr(value.dtype).rpartition(".")[2]
    return ArrayInfo(value.shape, opaque(name, 0, value.dtype))


def _match_class(spec: ArraySpec, value: Any, seen: Seen, bindings: Bindings, scope: Scope) -> None:
    if spec.classes and not isinstance(value, spec.classes):
        expected = " or ".join(class_name(cls) for cls in spec.classes if cls is not np.generic)
        sentence = (
            f"{seen.place.prose} is a {class_name(value.__class__)}, but must be a {expected}"
        )
        raise Mismatch(CheckError, sentence, seen)
    if name := spec.class_variable:
        library = library_name(value)
        _agree(
            bindings,
            Key("library", scope.named(name)),
            library,
            seen,
            CheckError,
            f"is a {library} array",
        )


def _match_dtype(spec: ArraySpec, seen: Seen, bindings: Bindings, scope: Scope) -> None:
    dtype = seen.info.dtype
    if not admits_dtype(spec, dtype):
        expected = " or ".join(dtype_names(spec.dtypes))
        sentence = f"{seen.place.prose} has dtype {dtype}, but must be {expected}"
        raise Mismatch(DTypeError, sentence, seen)
    if name := spec.dtype_variable:
        values = with_endian(dtype, big=False)  # Like markers, a variable ignores endianness.
        _agree(
            bindings,
            Key("dtype", scope.named(name)),
            values,
            seen,
            DTypeError,
            f"has dtype {dtype}",
        )


def _agree(
    bindings: Bindings, key: Key, value: object, seen: Seen, kind: type[CheckError], claim: str
) -> None:
    first = bindings.setdefault(key, Binding(value, seen.place.prose, seen))
    if first.value != value:
        sentence = f"{seen.place.prose} {claim}, but {first.origin} set {key.name} = {first.value}"
        raise Mismatch(kind, sentence, seen, first.seen)
