"""Comparing what a function gave on two backends."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from anyarray._checks.solving import pytrees
from anyarray._checks.solving.message import Place
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.registry import backend_of
from anyarray._spec.specs import ArraySpec

_AGREEMENT = 0.4  # the share of a dtype's digits on which backends must agree


class Outcome(NamedTuple):
    """The numbers in one backend's result, by label, and their relative error."""

    backend: str
    arrays: dict[str, NDArray[Any]]
    tolerance: float

    @classmethod
    def of(cls, backend: str, result: Any, arguments: Mapping[str, Any]) -> "Outcome":
        """Bring every array of a result to the host, which computes a lazy one."""
        arrays = {}
        for label, value in leaves({"result": result}):
            if isinstance(value, int | float | complex):
                arrays[label] = np.asarray(value)
            elif (owner := backend_of(value)) and describe(value).dtype.kind != "V":
                arrays[label] = owner.to_host(value)
        # A result is no more precise than the coarsest numbers that went into it.
        inputs = [describe(x).dtype._twin for _, x in leaves(arguments) if backend_of(x)]
        dtypes = [*(x.dtype for x in arrays.values()), *(x for x in inputs if x is not None)]
        return cls(backend, arrays, max(map(_tolerance, dtypes), default=0))


def leaves(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Whatever lies in the containers, pytrees and dataclasses of some values, with its label."""
    for name, value in values.items():
        found, structure = pytrees.flatten(value, ArraySpec())
        for place, leaf in zip(pytrees.places(structure, Place.argument(name)), found, strict=True):
            if dataclasses.is_dataclass(leaf) and not isinstance(leaf, Array | type):
                names = (field.name for field in dataclasses.fields(leaf))
                yield from leaves({f"{place.code}.{x}": getattr(leaf, x, None) for x in names})
            else:
                yield place.code, leaf


def require_same(first: Outcome, second: Outcome) -> None:
    """Raise an `AssertionError` unless the shapes are equal and the values close."""

    def differ(claim: str, a: object, b: object) -> AssertionError:
        return AssertionError(f"{claim} {a} on {first.backend}, but {b} on {second.backend}")

    if odd := first.arrays.keys() ^ second.arrays.keys():
        found = ("there" if min(odd) in one.arrays else "missing" for one in (first, second))
        raise differ(f"`{min(odd)}` is", *found)
    tolerance = max(first.tolerance, second.tolerance)
    for label, a in first.arrays.items():
        if a.shape != (b := second.arrays[label]).shape:
            raise differ(f"`{label}` has the shape", a.shape, b.shape)
        if _tolerance(a.dtype) or _tolerance(b.dtype):
            x, y = a.astype(np.complex128), b.astype(np.complex128)
            scale = np.abs(x[np.isfinite(x)]).max(initial=1)
            agrees = np.isclose(x, y, rtol=0, atol=tolerance * scale, equal_nan=True)
        else:
            agrees = a == b
        if not agrees.all():
            index = tuple(np.argwhere(~agrees)[0].tolist())
            raise differ(f"`{label}{list(index) or ''}` is", a[index], b[index])


def _tolerance(dtype: np.dtype[Any]) -> float:
    try:
        info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    except ValueError:  # The dtype is exact.
        return 0
    return float(float(info.eps) ** _AGREEMENT)
