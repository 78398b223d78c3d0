"""Searching, sorting and sets."""

from typing import Literal, NamedTuple, cast

import numpy as np

from anyarray.native._api.standard.calling import Operand, compute, compute_several, moved, native
from anyarray.native._api.standard.manipulation import flip
from anyarray.native._array.array import NativeArray
from anyarray.native._compute.apply import apply
from anyarray.native._compute.counting.functions import from_counts


class UniqueAll(NamedTuple):
    """The result of `unique_all`."""

    values: NativeArray
    indices: NativeArray
    inverse_indices: NativeArray
    counts: NativeArray


class UniqueCounts(NamedTuple):
    """The result of `unique_counts`."""

    values: NativeArray
    counts: NativeArray


class UniqueInverse(NamedTuple):
    """The result of `unique_inverse`."""

    values: NativeArray
    inverse_indices: NativeArray


def nonzero(x: Operand, /) -> tuple[NativeArray, ...]:
    """For each axis, the indices of the elements that are not zero."""
    return tuple(compute_several("nonzero", x))


def searchsorted(
    x1: Operand,
    x2: Operand,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
) -> NativeArray:
    """Where to insert `x2` to keep `x1` sorted."""
    return native(x1).searchsorted(x2, side, sorter)


def where(condition: Operand, x1: Operand, x2: Operand, /) -> NativeArray:
    """`x1` where `condition` holds, and `x2` elsewhere. It stays packed if they have one dtype."""
    operands = (condition, x1, x2)
    if isinstance(x1, NativeArray) and isinstance(x2, NativeArray) and x1._view.plain() is None:
        alike = x1.dtype == x2.dtype and x1.conjugated == x2.conjugated
        return cast("NativeArray", apply(x1, np.where, operands, {}, moves=alike))
    return compute("where", *operands)


def sort(
    x: Operand, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> NativeArray:
    """A sorted copy."""
    if not descending:
        return moved("sort", x, axis=axis, stable=stable)
    # Reversed twice, equal elements keep their order.
    return flip(sort(flip(x, axis=axis), axis=axis, stable=stable), axis=axis)


def argsort(
    x: Operand, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> NativeArray:
    """The indices that would sort `x`."""
    if not descending:
        return compute("argsort", x, axis=axis, stable=stable)
    from_the_end = flip(argsort(flip(x, axis=axis), axis=axis, stable=stable), axis=axis)
    return from_the_end.shape[axis] - 1 - from_the_end


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> NativeArray:
    """Whether each element of `x1` is among those of `x2`."""
    return compute("isin", x1, x2, invert=invert)


def unique_values(x: Operand, /) -> NativeArray:
    """Each value once."""
    x = native(x)
    values: NativeArray | None = from_counts(x, np.unique_values, {})
    return moved("unique_values", x) if values is None else values


def unique_all(x: Operand, /) -> UniqueAll:
    """Each value once, with where it first is, how to rebuild `x`, and how often it occurs."""
    return UniqueAll(*compute_several("unique_all", x, moves=True))


def unique_counts(x: Operand, /) -> UniqueCounts:
    """Each value once, with how often it occurs."""
    x = native(x)
    counted = from_counts(x, np.unique_counts, {})
    return UniqueCounts(*(counted or compute_several("unique_counts", x, moves=True)))


def unique_inverse(x: Operand, /) -> UniqueInverse:
    """Each value once, with the indices into them that rebuild `x`."""
    return UniqueInverse(*compute_several("unique_inverse", x, moves=True))
