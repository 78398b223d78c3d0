"""Arrays made of numbers, and of parts of others."""

from typing import Literal

from anyarray._contract.dtypes import DTypeLike
from anyarray.native._api.standard.calling import Operand, compute, created, moved, native
from anyarray.native._api.standard.manipulation import broadcast_arrays
from anyarray.native._array.array import NativeArray


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: object = None,
) -> NativeArray:
    """Numbers from `start` in steps, up to but without `stop`."""
    bounds = (0, start) if stop is None else (start, stop)
    return created("arange", *bounds, step, dtype=dtype, device=device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: object = None,
    endpoint: bool = True,
) -> NativeArray:
    """`num` evenly spaced numbers."""
    return created("linspace", start, stop, num, dtype=dtype, device=device, endpoint=endpoint)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: object = None,
) -> NativeArray:
    """Ones on the `k`-th diagonal, and zeros elsewhere."""
    return created("eye", n_rows, n_cols, k, dtype=float if dtype is None else dtype, device=device)


def meshgrid(*arrays: Operand, indexing: Literal["xy", "ij"] = "xy") -> list[NativeArray]:
    """Coordinate arrays, from one vector for each axis."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij'; got {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    vectors = [
        native(x).reshape([-1 if axis == own else 1 for axis in range(len(arrays))])
        for own, x in zip(axes, arrays, strict=True)
    ]
    return [grid.copy() for grid in broadcast_arrays(*vectors)]


def tril(x: Operand, /, *, k: int = 0) -> NativeArray:
    """A copy with zeros above the `k`-th diagonal."""
    return _triangle("tril", native(x), k)


def triu(x: Operand, /, *, k: int = 0) -> NativeArray:
    """A copy with zeros below the `k`-th diagonal."""
    return _triangle("triu", native(x), k)


def _triangle(name: str, x: NativeArray, k: int) -> NativeArray:
    return (moved if x.dtype._has_zero_bits else compute)(name, x, k=k)
