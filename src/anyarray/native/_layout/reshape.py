"""The same memory in another shape, or as another dtype."""

import itertools
import math

from anyarray._contract.dtypes import DType
from anyarray.native._layout.bounds import read_shape
from anyarray.native._layout.view import View, dense_strides


def resolve_shape(view: View, shape: tuple[int, ...]) -> tuple[int, ...]:
    """`shape` with its -1 worked out, and certain to hold as many elements as `view`."""
    known = math.prod(size for size in shape if size != -1)
    if shape.count(-1) == 1 and known > 0:
        sizes = tuple(view.size // known if size == -1 else size for size in shape)
    else:
        sizes = shape
    if min(sizes, default=0) < 0 or math.prod(sizes) != view.size:
        raise ValueError(f"cannot reshape {view} to {shape}")
    return read_shape(sizes, view.dtype)


def reshaped(view: View, shape: tuple[int, ...]) -> View | None:
    """The elements in C order, in a new shape, or `None` if no strides can give that."""
    if view.is_dense():
        return view._replace(shape=shape, strides=dense_strides(shape, view.dtype.bits))
    runs = even_runs(view)
    strides: list[int] = []
    left, stride = 1, view.dtype.bits
    for size in reversed(shape):
        if left == 1 and runs:
            left, stride = runs.pop()
        if left % size:
            return None
        strides.insert(0, stride)
        left, stride = left // size, stride * size
    return view._replace(shape=shape, strides=tuple(strides))


def even_runs(view: View) -> list[tuple[int, int]]:
    """The size and stride of each axis, after merging those that continue one another."""
    runs: list[tuple[int, int]] = []
    for size, stride in zip(*view.squeezed()[2:4], strict=True):
        if runs and runs[-1][1] == size * stride:
            size *= runs.pop()[0]
        runs.append((size, stride))
    return runs


def reinterpreted(view: View, dtype: DType) -> View:
    """The same bits, read as `dtype`. The last axis changes length to suit."""
    if dtype == view.dtype:
        return view
    refusal = f"cannot view {view} as {dtype}"
    if view.conjugated:
        raise ValueError(f"{refusal}: it is lazily conjugated; x.conj() views what is stored")
    if dtype.endian != view.dtype.endian and not _is_whole_bytes(view):
        raise ValueError(
            f"{refusal}: endianness can change only on whole bytes, and these elements share "
            "bytes with others; to convert the values, use astype()"
        )
    if dtype.bits == view.dtype.bits:
        return view._replace(dtype=dtype)
    if not _last_axis_is_dense(view):
        raise ValueError(f"{refusal}: to change the size of elements, the last axis must be dense")
    count, spare = divmod(view.shape[-1] * view.dtype.bits, dtype.bits)
    if spare:
        raise ValueError(f"{refusal}: the last axis would have {spare} bits left over")
    shape = read_shape((*view.shape[:-1], count), dtype)
    return view._replace(shape=shape, strides=(*view.strides[:-1], dtype.bits), dtype=dtype)


def _last_axis_is_dense(view: View) -> bool:
    return bool(view.shape) and (
        view.strides[-1] == view.dtype.bits or view.shape[-1] == 1 or 0 in view.shape
    )


def _is_whole_bytes(view: View) -> bool:
    """Whether each element, or each dense row of them, starts and ends on a byte boundary."""
    axes, run = list(zip(view.shape, view.strides, strict=True)), view.dtype.bits
    if _last_axis_is_dense(view):
        run *= axes.pop()[0]
    steps = (stride for size, stride in axes if size > 1)
    return 0 in view.shape or not any(n % 8 for n in itertools.chain((view.offset, run), steps))


def byte_reversed(view: View) -> tuple[View, View]:
    """The bytes of each component, as they are and in reverse."""
    _, width, _, big = view.dtype._encoding
    if width % 8:
        raise ValueError(
            f"cannot swap the bytes of {view.dtype}, which is not whole bytes wide; to store its "
            "values with the other endianness, use astype()"
        )
    forward = view.squeezed().components().split(DType("uint8_be" if big else "uint8"))
    return forward, forward._replace(
        offset=view.offset + width - 8, strides=(*forward.strides[:-1], -8)
    )
