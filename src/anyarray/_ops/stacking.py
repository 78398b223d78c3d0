"""Sequences that hold arrays, stacked by the arrays' own library so that gradients survive."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from anyarray._contract.backend import Backend
from anyarray._contract.describe import describe
from anyarray._contract.dtypes import DType
from anyarray._contract.promotion import common_dtype, term_of
from anyarray._contract.recognition import backend_of
from anyarray._contract.wording import show
from anyarray._ops.python_data import MAX_RANK, PYTHON_NUMBERS, is_nest


def first_array_of(backend: Backend, obj: object) -> Any:
    """The first array of `backend` in a nest of sequences, or `None`."""
    return next((x for x in _arrays(obj, MAX_RANK) if backend_of(x) is backend), None)


def has_array_of(dtype: DType, obj: object) -> bool:
    """Whether a nest has an array that is as wide as `dtype`."""
    return any(describe(x).dtype.bits >= dtype.bits for x in _arrays(obj, MAX_RANK))


def stacked_dtype(obj: object) -> DType:
    """The dtype that the arrays in a nest share, or else one that holds them and its numbers."""
    terms = {_term(x) for x in _leaves(obj)}
    arrays = {term for term in terms if isinstance(term, DType)}
    is_inexact = any(dtype.kind in "fc" for dtype in arrays)
    if len(arrays) == 1 and (terms == arrays or (is_inexact and 1j not in terms)):
        return arrays.pop()
    # A Python integer may be beyond the range of the others.
    return DType(common_dtype([DType(int) if x == 2 and not is_inexact else x for x in terms]))


def stack(xp: Any, obj: Any, convert: Callable[[Any], Any]) -> Any:
    """A nest as one array of `xp`. `convert` makes one of whatever is not to be taken apart."""
    if not is_nest(obj) or next(_arrays(obj, MAX_RANK), None) is None:
        return convert(obj)
    items = [stack(xp, item, convert) for item in obj]
    for position, item in enumerate(items):
        if describe(item).shape != describe(items[0]).shape:
            raise ValueError(
                f"cannot make an array of {show(obj)}: item 0 is {describe(items[0])}, but item "
                f"{position} is {describe(item)}"
            )
    return xp.stack(items)


def _arrays(obj: object, rank_left: int) -> Iterator[Any]:
    if not is_nest(obj):
        if backend_of(obj) is not None:
            yield obj
    elif not rank_left:
        raise ValueError(f"cannot make an array of what is nested more than {MAX_RANK} deep")
    elif not isinstance(obj, range) and not PYTHON_NUMBERS.issuperset(map(type, obj)):
        for item in obj:
            yield from _arrays(item, rank_left - 1)


def _leaves(obj: object) -> Iterator[Any]:
    if is_nest(obj):
        for item in obj:
            yield from _leaves(item)
    else:
        yield obj


def _term(leaf: Any) -> Any:
    """One number stands for all of its type."""
    if type(leaf) in PYTHON_NUMBERS:
        return {bool: DType(np.bool), int: 2, float: 0.5, complex: 1j}[type(leaf)]
    return term_of(leaf) if backend_of(leaf) is None else describe(leaf).dtype
