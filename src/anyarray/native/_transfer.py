"""Assignment and copies: broadcasting, overlap and read-only memory."""

from collections.abc import Sequence

from anyarray._contract.dtypes import DType
from anyarray.native._convert import convert
from anyarray.native._memory import Space
from anyarray.native._view import View, allocate


def assign(dst: View, src: View) -> None:
    """`dst[...] = src`."""
    require_writable(dst)
    repeated = src.broadcast(dst.shape)
    if dst.may_overlap(src):
        if _same_elements(dst, repeated):
            return
        repeated = duplicate(src, space=src.space.workspace).broadcast(dst.shape)
    with dst.space.active():
        convert(dst, repeated)


def duplicate(
    view: View,
    *,
    dtype: DType | None = None,
    space: Space | None = None,
    order: Sequence[int] | None = None,
) -> View:
    """A dense copy. `order` lists its axes from the outermost."""
    copy = allocate(space or view.space, view.shape, dtype or view.dtype, order=order)
    if copy.dtype == view.dtype:
        copy = conjugated_like(copy, view)
    assign(copy, view)
    return copy


def conjugated_like(fresh: View, model: View) -> View:
    """Ready `fresh` for the elements of `model`. Only floats are sure to hold their conjugates."""
    return fresh._replace(conjugated=model.conjugated and model.dtype._encoding.scheme != "float")


def require_writable(view: View) -> None:
    """Refuse read-only memory."""
    if view.memory.readonly:
        raise ValueError(
            f"this {view} array is read-only; write to a copy(), or map its file with mode='r+'"
        )


def _same_elements(a: View, b: View) -> bool:
    return (a.address, a.offset % 8, *a[2:]) == (b.address, b.offset % 8, *b[2:])
