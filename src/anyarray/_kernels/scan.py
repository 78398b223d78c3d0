"""`Scan`, the form in which both the CPU's and the GPU's scan kernels take an array."""

import math
from typing import Any, NamedTuple

import numpy as np

_CARE_FOR_SIGN = ("min", "max")
_ON_BOOLEANS = {"add": "or", "max": "or", "multiply": "and", "min": "and"}
_TYPES = {*np.typecodes["AllInteger"], *"?fdFD"}


class Scan(NamedTuple):
    """A scan along the middle of three axes, of dense and aligned arrays of NumPy or CuPy."""

    op: str
    dtype: str  # the name of the type that the kernel takes the elements for
    shape: tuple[int, int, int]
    dst: Any
    src: Any  # may be `dst`
    starts: Any  # None, or a flag for each element, or one for each index of the middle axis
    reverse: bool
    identity: bytes | None  # for an exclusive scan

    @property
    def starts_per_lane(self) -> bool:
        """Whether there is a flag for each element."""
        return self.starts is not None and self.starts.size != self.shape[1]


def plan(
    xp: Any,
    x: Any,
    op: str,
    *,
    axis: int,
    starts: Any,
    exclusive: bool,
    reverse: bool,
    identity: Any,
) -> Scan | None:
    """The scan of `x` into a new array, or `None` if no kernel takes its dtype.

    The 16-bit floats are scanned as float32, so `dst` may need a cast back to the dtype of `x`.
    """
    dtype = x.dtype.newbyteorder("=")
    if dtype.name in ("float16", "bfloat16"):
        dtype = np.dtype(np.float32)
    if dtype.char not in _TYPES:
        return None
    if dtype.kind == "b":
        x = x.view(np.uint8)  # Any byte but 0 is true. The cast below makes it 1.
    is_usable = x.dtype == dtype and x.flags.c_contiguous and getattr(x.flags, "aligned", True)
    src = x if is_usable else x.astype(dtype, order="C")
    dst = xp.empty(x.shape, dtype) if is_usable else src

    length = x.shape[axis]
    if starts is not None:
        is_shared = starts.size == starts.shape[axis]
        starts = xp.ascontiguousarray(starts if is_shared else xp.broadcast_to(starts, x.shape))
    name = dtype.name
    if dtype.kind == "b":
        op, name = _ON_BOOLEANS.get(op, op), "uint8"
    elif dtype.kind == "i" and op not in _CARE_FOR_SIGN:
        name = f"u{name}"
    shape = math.prod(x.shape[:axis]), length, math.prod(x.shape[axis + 1 :])
    first = np.asarray(identity, dtype).tobytes() if exclusive else None
    return Scan(op, name, shape, dst, src, starts, reverse, first)
