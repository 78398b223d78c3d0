"""Which backend and which dtypes a spec admits, and making an array with them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import anyarray
from anyarray._contract import markers, plugins
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import backend_for_class, backend_named, has_dtype
from anyarray._contract.dtypes import DType
from anyarray._spec.dtype_families import admits_dtype
from anyarray._spec.specs import ArraySpec

# Those of the Array API. Every library computes in float32, and some index only with int64.
_STANDARD = [
    *map(DType, ["float32", "float64", "int64", "int32", "int16", "int8"]),
    *map(DType, ["uint8", "uint16", "uint32", "uint64", "complex64", "complex128", "bool"]),
]
_ALL = [*map(DType, [*markers.MEMBERS, "float8_e4m3fn", "float8_e5m2"])]


def find_backend(name: str) -> Backend:
    """The backend of that name, in any letter case."""
    if isinstance(name, str):
        name = {one.lower(): one for one in plugins.backends()}.get(name.strip().lower(), name)
    if name == plugins.GENERIC:
        raise ValueError(f"the {name!r} backend stands for many libraries, so it makes no arrays")
    return backend_named(name)


def find_dtypes(dtypes: Any) -> list[DType]:
    """The dtypes in a collection, or the one that stands alone."""
    return [*map(DType, dtypes if isinstance(dtypes, list | tuple) else [dtypes])]


def admits_backend(spec: ArraySpec, backend: Backend) -> bool:
    """Whether the arrays that a backend makes are of a class that the spec takes."""
    return not spec.classes or any(issubclass(cls, spec.classes) for cls in backend.array_types[:1])


def own_backend(spec: ArraySpec) -> Backend | None:
    """The backend that makes arrays of the spec's class, if it names one."""
    found = (backend_for_class(cls) for cls in spec.classes)
    return next((one for one in found if one and admits_backend(spec, one)), None)


def dtypes_for(
    specs: Sequence[ArraySpec], backend: Backend, wanted: Sequence[DType]
) -> list[DType]:
    """The dtypes that fit all the specs: the `wanted` ones, or else the standard, or else any."""
    standard = [one for one in _STANDARD if one.name not in backend.only_stores]
    named = [x for spec in specs for x in spec.dtypes if isinstance(x, DType) and x.kind != "V"]
    for tier in (wanted, standard, [*named, *_ALL]):
        fitting = (x for x in dict.fromkeys(tier) if all(admits_dtype(spec, x) for spec in specs))
        if found := [one for one in fitting if has_dtype(backend, one)]:
            return found
    return []


def make(values: NDArray[Any], dtype: DType, backend: Backend) -> Any:
    """An array of the backend, which shares no memory with `values`."""
    return anyarray.asarray(np.array(values, dtype.unpacked), backend=backend.name, dtype=dtype)
