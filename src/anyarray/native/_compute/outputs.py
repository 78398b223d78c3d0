"""Handing back what NumPy or CuPy has computed: as native arrays, or through `out=`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType
from anyarray.native._compute.core import NativeCore, is_subclass
from anyarray.native._compute.operands import is_packed
from anyarray.native._copy.assign import require_writable
from anyarray.native._copy.casting_rules import require_castable
from anyarray.native._copy.checked_store import Locate, converted
from anyarray.native._copy.convert import unpacked_in_place
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.view import View, view_of
from anyarray.native._memory.file_maps import origin_of
from anyarray.native._memory.space import HOST

_NUMPYS = (np.ndarray, np.generic)


def as_native(like: NativeCore, result: Any) -> Any:
    """A result, with a native array beside `like` for each array of numbers in it."""
    if isinstance(result, _NUMPYS):
        if result.dtype.kind not in "biufc":
            return result
        is_on_host = like._view.space is HOST
        return like._of(view_of(np.asarray(result))) if is_on_host else like.wrap(result)
    if isinstance(result, list | tuple):
        items = (as_native(like, item) for item in result)
        return type(result)(*items) if hasattr(result, "_fields") else type(result)(items)
    return like.wrap(result) if isinstance(result, like._view.space.xp.ndarray) else result


class Part(NamedTuple):
    """How a call on one tile relates to the call on the whole arrays."""

    locate: Locate = tuple  # from an index in the tile to one in the whole result
    writes: bool = True  # or only checks that the result could be stored in `out=`


class Outputs:
    """The `out=` of a call: an array, or a tuple of arrays and `None`."""

    def __init__(self, like: NativeCore, out: Any, operands: list[Any], in_place: bool) -> None:
        self._like, self._given = like, out if isinstance(out, tuple) else (out,)
        # Arithmetic on packed integers is exact, so it must not wrap in a plain `out=` either.
        is_exact = not in_place and any(is_packed(x) and x.dtype.kind in "iu" for x in operands)
        self._targets = [self._read(target, operands, is_exact) for target in self._given]
        first = self._targets[0]
        self.packed_dtype = first.dtype if is_packed(first) else None
        self.may_refuse = any(is_packed(x) and x.dtype.kind != "b" for x in self._targets)

    def write(
        self,
        call: Callable[..., Any],
        options: dict[str, Any],
        part: Part,
        *,
        broadcasts: bool,
        takes_out: bool = True,
    ) -> Any:
        """`call(**options, out=out)`.

        A ufunc `broadcasts` its result to `out`, and writes only where its `where=` is true.
        Unless `call` `takes_out`, its result is stored afterwards.
        """
        given, is_single = self._given, len(self._given) == 1
        if takes_out and not any(isinstance(target, View) for target in self._targets):
            results = call(**options, out=self._targets[0] if is_single else tuple(self._targets))
        else:
            mask = options.get("where") if broadcasts else None
            unset = {} if mask is None else {"out": None if is_single else (None,) * len(given)}
            results = call(**options, **unset)
            pending = zip(self._targets, [results] if is_single else results, strict=True)
            casting = options.get("casting", "same_kind")
            # Nothing is written until every result is known to fit.
            writes = [
                self._prepare(target, result, mask, casting, broadcasts, part.locate)
                for target, result in pending
                if target is not None
            ]
            for destination, key, values in writes if part.writes else ():
                destination[key] = values
        if is_single:
            return given[0]
        pairs = zip(given, results, strict=True)
        return tuple(as_native(self._like, new) if old is None else old for old, new in pairs)

    def _read(self, target: Any, operands: list[Any], is_exact: bool) -> Any:
        """`target` as an array that NumPy or CuPy can write to, or else as a `View` to store in."""
        if target is None:
            return None
        if not isinstance(
            target, NativeCore | View | np.ndarray | self._like._view.space.xp.ndarray
        ):
            raise TypeError(f"cannot write to a {type(target).__name__}; expected an array")
        view = self._like._read(target)
        if is_exact and not is_subclass(view) and view.dtype.kind in "iu" and view.dtype != "int64":
            view = view if isinstance(view, View) else read_view(view)
            view = view._replace(dtype=checked_twin(view.dtype))
        if not isinstance(view, View):
            return view
        require_writable(view)
        # Written by NumPy, a native array would silently drop the units or the mask of the result.
        is_direct = not (view.dtype._is_packed or any(map(is_subclass, operands)))
        # NumPy sees overlap by addresses alone.
        if is_direct and origin_of(view.memory.owner, view.memory.address):
            arrays = (x for x in operands if isinstance(x, View | np.ndarray))
            views = (x if isinstance(x, View) else view_of(x) for x in arrays)
            is_direct = not any(map(view.may_overlap_in_file, views))
        shared = unpacked_in_place(view) if is_direct else None
        return view if shared is None else shared

    def _prepare(
        self, target: Any, result: Any, mask: Any, casting: Any, broadcasts: bool, locate: Locate
    ) -> tuple[Any, Any, NativeCore]:
        """Check and convert one result. Gives the destination, key and values to assign."""
        like, xp, values = self._like, self._like._view.space.xp, read_view(result)
        view = target if isinstance(target, View) else read_view(target)
        require_castable(values.dtype, view.dtype, casting)
        if len(values.shape) > len(view.shape) or not (broadcasts or values.shape == view.shape):
            raise ValueError(f"out= must have the shape of the result, {values}; got {view}")
        values = values.broadcast(view.shape)
        convert = functools.partial(converted, dtype=view.dtype, conjugated=view.conjugated)
        if mask is None:
            return like._of(view), ..., like._of(convert(values, locate=locate))
        mask = xp.broadcast_to(xp.asarray(mask, bool), view.shape)
        chosen = like._of(values)[mask]._view
        staged = convert(chosen, locate=lambda index: locate(nth_true(xp, mask, index[0])))
        return like._of(view), mask, like._of(staged)


def nth_true(xp: Any, mask: Any, n: int) -> tuple[int, ...]:
    """The index of the element that a mask selects in place `n`."""
    return tuple(map(int, xp.argwhere(mask)[n]))


def checked_twin(dtype: DType) -> DType:
    """An integer dtype with the same layout, into which a store does not wrap."""
    return dtype if dtype._is_packed else dtypes.from_encoding(dtype._encoding, packed=True)
