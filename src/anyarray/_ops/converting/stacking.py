"""Sequences that hold arrays, stacked by the arrays' own library so that gradients survive."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import backend_of
from anyarray._contract.dtypes import DType
from anyarray._contract.dtypes.promotion import common_dtype
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.wording import show
from anyarray._ops.converting import python_data
from anyarray._ops.converting.python_data import MAX_RANK, PYTHON_NUMBERS, is_nest


class Nest:
    """Nested sequences of arrays and numbers."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = items

    def first_array_of(self, backend: Backend) -> Any:
        """The first array of that backend, at any depth; `None` if there is none."""
        return next((x for x in _arrays(self._items) if backend_of(x) is backend), None)

    @cached_property
    def _infos(self) -> list[ArrayInfo]:
        return [describe(x) for x in _arrays(self._items)]

    @cached_property
    def _dtypes(self) -> set[DType]:
        return {info.dtype for info in self._infos}

    @cached_property
    def devices(self) -> set[Any]:
        """The devices of its arrays, with `None` for a traced or lazy one."""
        return {info.device for info in self._infos}

    def arrays_fit(self, dtype: DType) -> bool:
        """Whether `dtype` holds every value that its arrays could have."""
        return all(
            one == dtype or (np.can_cast(one.unpacked, dtype.unpacked) and not dtype._is_packed)
            for one in self._dtypes
        )

    def dtype(self) -> DType:
        """The dtype to stack in: that of the arrays if it suits every item, or a wider one."""
        first, *others = self._dtypes
        if not (loose := [x for x in _leaves(self._items) if not _has_arrays(x)]):
            return DType(common_dtype([first, *others])) if others else first
        numbers = python_data.read_python(loose, None)
        is_alike = not others and first.kind in ("c" if numbers.dtype.kind == "c" else "fc")
        if is_alike and first.bits >= 32 and python_data.only_rounds(numbers, first):
            return first
        return DType(common_dtype([first, *others, DType(numbers.dtype)]))

    def stack(self, xp: Any, convert: Callable[[Any], Any]) -> Any:
        """One array of `xp`. `convert` makes one of an array, or of a sequence of numbers."""
        unchanged = set()  # the kinds of array that `convert` has given back as they were

        def joined(obj: Any) -> Any:
            if is_nest(obj):
                parts = [
                    [joined(item) for item in run] if has_arrays else convert(list(run))
                    for has_arrays, run in itertools.groupby(obj, _has_arrays)
                ]
                _require_one_shape(obj, parts)
                return xp.concat([xp.stack(x) if isinstance(x, list) else x for x in parts])
            info = describe(obj)
            if (kind := (type(obj), info.dtype, info.device)) in unchanged:
                return obj
            if (converted := convert(obj)) is obj:
                unchanged.add(kind)
            return converted

        return joined(self._items)


def _require_one_shape(obj: object, parts: list[Any]) -> None:
    first, *others = (
        tuple(shape)
        for part in parts
        for shape in ([x.shape for x in part] if isinstance(part, list) else [part.shape[1:]])
    )
    for other in others:
        if other != first:
            raise ValueError(
                f"cannot make an array of {show(obj)}: it has items of shapes {first} and {other}"
            )


def _has_arrays(obj: object) -> bool:
    return type(obj) not in PYTHON_NUMBERS and next(_arrays(obj), None) is not None


def _arrays(obj: object, rank_left: int = MAX_RANK) -> Iterator[Any]:
    if not is_nest(obj):
        if backend_of(obj) is not None:
            yield obj
    elif not rank_left:
        raise ValueError(f"cannot make an array of what is nested more than {MAX_RANK} deep")
    elif not isinstance(obj, range) and not PYTHON_NUMBERS.issuperset(map(type, obj)):
        for item in obj:
            yield from _arrays(item, rank_left - 1)


def _leaves(obj: object) -> Iterator[Any]:
    if type(obj) in PYTHON_NUMBERS or not is_nest(obj):
        yield obj
    else:
        for item in obj:
            yield from _leaves(item)
