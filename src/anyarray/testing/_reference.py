"""Sample values, and what `scan` must give for them, by the plainest means."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def sample(shape: tuple[int, ...], dtype: str = "float32") -> NDArray[Any]:
    """Small whole numbers, in memory that is aligned well enough for any library to share."""
    values = np.random.default_rng(0).permutation(int(np.prod(shape))) % 100
    values = np.asarray(values % 2 if dtype == "bool" else values).astype(dtype)
    room = np.empty(values.nbytes + 64, np.uint8)
    aligned = room[-room.ctypes.data % 64 :][: values.nbytes].view(dtype)
    aligned[...] = values * (1 + 2j) if values.dtype.kind == "c" else values
    return aligned.reshape(shape)


def scan_by_loop(
    x: NDArray[Any],
    op: Callable[[Any, Any], Any],
    *,
    axis: int,
    starts: NDArray[np.bool] | None,
    reverse: bool,
    identity: Any,
) -> NDArray[Any]:
    """One element at a time. The scan is exclusive if there is an `identity`."""
    result = np.empty_like(x)
    flags = np.broadcast_to(False if starts is None else starts, x.shape)
    lanes, outputs, marks = (np.moveaxis(array, axis, -1) for array in (x, result, flags))
    for lane in np.ndindex(lanes.shape[:-1]):
        for segment in np.split(np.arange(x.shape[axis]), np.flatnonzero(marks[lane])):
            total: Any = None
            for index in segment[::-1] if reverse else segment:
                before, value = total, lanes[lane][index]
                if before is None:
                    total = value
                else:
                    total = op(value, before) if reverse else op(before, value)
                exclusive = identity if before is None else before
                outputs[lane][index] = total if identity is None else exclusive
    return result
