"""Unpacking the operands of a call, to the dtypes in which it is to compute."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from anyarray._contract.dtypes import DType, promotion
from anyarray.native._compute.core import NativeCore
from anyarray.native._copy.convert import unpack, unpacked_in_place
from anyarray.native._layout.view import View

Function = Callable[..., Any]

# These only compare, count or copy out values, so they are given the smallest dtype.
_READERS = promotion.in_numpy(
    "argpartition argsort argwhere array2string array_equal array_equiv array_repr array_str "
    "bincount copyto fill_diagonal flatnonzero isin lexsort nonzero packbits place put "
    "put_along_axis putmask save savetxt savez savez_compressed searchsorted unpackbits"
)
# These compute in float64 whatever the width of an integer.
_AVERAGERS = promotion.in_numpy("digitize histogram histogram_bin_edges median nanmedian")


class Call(NamedTuple):
    """The arguments of `apply`, with a `View` for each array that NumPy cannot take as it is."""

    like: NativeCore
    function: Function
    method: str
    args: list[Any]
    options: dict[str, Any]
    out: Any = None
    engine: Function | None = None
    moves: bool = False
    stays_narrow: bool = False  # The operands are not widened.
    asked: DType | None = None  # a packed `dtype=`

    @property
    def outs(self) -> tuple[Any, ...]:
        """The items of `out=`, each an array or `None`."""
        return self.out if isinstance(self.out, tuple) else () if self.out is None else (self.out,)


def for_ufunc(ufunc: np.ufunc, operands: list[Any], target: DType | None) -> list[Any]:
    """Unpack and cast a ufunc's operands. `target` is the dtype of `out=`, if that is packed."""
    dtypes = promotion.ufunc_dtypes(ufunc, [*map(promotion.term_of, operands)], target)
    return [*map(cast, operands, dtypes)]


def for_function(function: Function, operands: Any, *, has_dtype: bool) -> Any:
    """Widen the nested arguments of a function that is no ufunc. `has_dtype` means `dtype=`."""
    if function in _READERS:
        return operands
    if has_dtype or function in _AVERAGERS:
        return each(lambda x: widened(x) if _kind(x) in "fc" else x, operands)
    if function in promotion.PROMOTERS:
        counted = float | complex | View | np.ndarray | np.generic
        terms = [promotion.term_of(x) for x in leaves(operands) if isinstance(x, counted)]
        are_numbers = not any(isinstance(x, DType) and x.kind == "V" for x in terms)
        if are_numbers and (common := promotion.common_dtype(terms)).kind in "fc":
            promoted = functools.partial(unpacked, dtype=common)
            return each(lambda x: x if _kind(x) == "b" else promoted(x), operands)
    return each(widened, operands)


def widened(operand: Any) -> Any:
    """A view as an array in the dtype that it computes in. The rest passes through."""
    return unpacked(operand, operand.dtype._computed) if isinstance(operand, View) else operand


def unpacked(operand: Any, dtype: np.dtype[Any] | None = None) -> Any:
    """A view as an array of NumPy or CuPy, in `dtype` if it is packed. The rest passes through."""
    if not isinstance(operand, View):
        return operand
    if not is_packed(operand) and (shared := unpacked_in_place(operand)) is not None:
        return shared
    values = unpack(operand, dtype if is_packed(operand) else None)
    if operand.space.on_host:
        values.flags.writeable = False  # A write would be lost or unchecked, so it had better fail.
    return values


def is_packed(operand: object) -> bool:
    """Whether an operand is a view with a packed dtype."""
    return isinstance(operand, View) and operand.dtype._is_packed


def each(change: Function, nest: Any) -> Any:
    """A copy of nested lists, tuples and dicts, with `change` applied to each leaf."""
    if type(nest) is dict:
        return {name: each(change, item) for name, item in nest.items()}
    if type(nest) in (list, tuple):
        return type(nest)(each(change, item) for item in nest)
    return change(nest)


def leaves(nest: Any) -> Iterator[Any]:
    """Every item of nested lists, tuples and dicts."""
    if type(nest) in (dict, list, tuple):
        for item in nest.values() if type(nest) is dict else nest:
            yield from leaves(item)
    else:
        yield nest


def _kind(operand: object) -> str:
    return operand.dtype.kind if isinstance(operand, View) else "V"


def cast(operand: Any, dtype: np.dtype[Any] | None) -> Any:
    """An operand of a ufunc, unpacked and in the dtype that `ufunc_dtypes` names for it."""
    if dtype is None or is_packed(operand):
        return unpacked(operand, dtype)
    values = unpacked(operand)
    return values.astype(dtype) if hasattr(values, "astype") else dtype.type(values)
