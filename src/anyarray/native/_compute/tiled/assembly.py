"""Joining the results of tiles into what one call on the whole arrays would have given."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from anyarray._contract.dtypes.holding import Index
from anyarray.native._compute.core import NativeCore, warn
from anyarray.native._compute.operands import Call
from anyarray.native._compute.outputs import Outputs, Part
from anyarray.native._copy.assign import duplicate
from anyarray.native._copy.convert import convert, unpacked_in_place
from anyarray.native._layout.tiles import Tile
from anyarray.native._layout.view import View, allocate, view_of

AtOnce = Callable[[Call, Part], Any]
"""Makes a call with its operands unpacked whole."""

_ARRAYS = (View, np.ndarray, NativeCore)
_FLOAT_ERRORS = {
    "divide": "divide by zero",
    "over": "overflow",
    "under": "underflow",
    "invalid": "invalid value",
}


def as_view(operand: Any) -> View | None:
    """A view of an operand that is a plain array of numbers; `None` for anything else."""
    if type(operand) is np.ndarray and operand.dtype.kind in "biufc":
        return view_of(operand)
    return operand if isinstance(operand, View) else None


def size_of(operand: Any) -> int:
    """The number of elements in an array; 1 for anything else."""
    return operand.size if isinstance(operand, _ARRAYS) else 1


def out_views(call: Call) -> list[View] | None:
    """A view of each array in `out=`; `None` unless all are plain arrays that lie apart."""
    views = [as_view(call.like._read(x)) for x in call.outs if x is not None]
    found = [view for view in views if view is not None]
    overlap = any(a.may_overlap(b) for n, a in enumerate(found) for b in found[:n])
    return None if overlap or len(found) < len(views) else found


def needs_unpacking(view: View) -> bool:
    """Whether NumPy or CuPy cannot compute on a view as it is."""
    return view.dtype._is_packed or unpacked_in_place(view) is None


def asked_order(call: Call, views: Sequence[View], ndim: int) -> Sequence[int] | None:
    """The result's axes from the outermost, if `order=` decides them."""
    order, axes = call.options.get("order"), range(ndim)
    letter = (order.decode() if isinstance(order, bytes) else str(order)).upper()
    if letter == "A":
        are_fortran = all(x.permuted(range(len(x.shape))[::-1]).is_dense() for x in views)
        letter = "F" if are_fortran else "C"
    return {"C": axes, "F": axes[::-1]}.get(letter)


def common_order(views: Sequence[View], shape: tuple[int, ...]) -> Sequence[int]:
    """The memory order of the views that have this shape, if they agree, and otherwise C's."""
    orders = [view.memory_order() for view in views if view.shape == shape]
    return orders[0] if orders and orders.count(orders[0]) == len(orders) else range(len(shape))


def window(view: View, tile: Tile) -> View:
    """The part of a view that broadcasts to a tile."""
    parts = zip(view.shape, tile[len(tile) - len(view.shape) :], strict=True)
    return view.window([slice(0, 1) if size == 1 else part for size, part in parts])


def protected(view: View, targets: Sequence[View], *, in_step: bool) -> View:
    """`view`, or a packed copy if writing a tile of a target could change a later one of its own.

    `in_step` means that each element of a target depends only on the one at the same index.
    """
    for target in targets:
        if view.may_overlap(target) and not (in_step and _coincide(view, target)):
            own = view.distinct()
            copy = duplicate(own, order=own.memory_order())
            return copy.broadcast(view.shape)
    return view


def _coincide(a: View, b: View) -> bool:
    """Whether the two have the same bits at each index, and other bits at every other index."""
    place = operator.attrgetter("address", "shape", "strides", "dtype.bits", "dtype.endian")
    if place(a) != place(b) or (a.offset - b.offset) % 8:
        return False
    a, span = a.squeezed(), a.dtype.bits
    for stride, size in sorted(zip(map(abs, a.strides), a.shape, strict=True)):
        if stride < span:
            return False
        span += (size - 1) * stride
    return True


def in_whole(tile: Tile, index: Index) -> Index:
    """An index within a tile, as one in the whole array."""
    return tuple(part.start + step for part, step in zip(tile, index, strict=True))


def assembled(
    call: Call,
    shape: tuple[int, ...],
    order: Sequence[int],
    cut: Callable[[], Iterable[Tile]],
    work: Callable[[Tile, Any, Part], Any],
) -> Any:
    """The result of `call`, from `work(tile, out, part)` for each tile that `cut()` gives.

    If a store could be refused, all tiles are computed once to check them, and again to write.
    """
    like, operands = call.like, [*call.args, *call.options.values()]
    results = list(call.outs)
    targets = [None if x is None else as_view(like._read(x)) for x in results]

    def visit(tile: Tile, *, writes: bool) -> Any:
        outs = tuple(None if x is None else x.window(tile) for x in targets)
        return work(tile, outs or None, Part(functools.partial(in_whole, tile), writes))

    checks = bool(results) and Outputs(like, call.out, operands, call.stays_narrow).may_refuse
    if checks:
        with float_errors_once():
            for tile in cut():
                visit(tile, writes=False)
    with np.errstate(all="ignore") if checks else float_errors_once():
        for tile in cut():
            pieces = visit(tile, writes=True)
            pieces = pieces if type(pieces) is tuple else (pieces,)
            results = results or [None] * len(pieces)
            for place, piece in enumerate(pieces):
                if targets and targets[place] is not None:
                    continue
                if results[place] is None:
                    whole = allocate(like._view.space, shape, piece.dtype, order=order)
                    results[place] = like._of(whole._replace(conjugated=piece.conjugated))
                convert(results[place]._view.window(tile), piece._view)
    return results[0] if len(results) == 1 else tuple(results)


@contextlib.contextmanager
def float_errors_once() -> Iterator[None]:
    """Hold back NumPy's floating-point warnings and errors, and give each once, at the end."""
    modes, logged = dict[str, Any](np.geterr()), dict[str, None]()
    if {"call", "log"} & {*modes.values()}:  # The caller's handler would be displaced.
        yield
        return
    held: dict[str, Any] = {kind: "log" for kind in modes if modes[kind] in ("warn", "raise")}
    with np.errstate(call=SimpleNamespace(write=logged.setdefault), **held):
        yield
    messages = [line.removeprefix("Warning: ").strip() for line in logged]
    for kind, mode in modes.items():
        for message in (x for x in messages if x.startswith(_FLOAT_ERRORS[kind])):
            if mode == "raise":
                raise FloatingPointError(message)
            warn(message)
