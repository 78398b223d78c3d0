"""The scan on a GPU: see `cu/scan.cu`. It is queued on CuPy's current device and stream."""

import functools
import math
from typing import Any

import numpy as np

from anyarray._kernels.cu.program import OPTIONS, by_value, grid, read_source, words
from anyarray._kernels.scan import Scan

_CHUNK = 32  # elements for each thread
_NULL: Any = np.uint64(0)  # as a pointer

_CPP_TYPES = {
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "i64",
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "float32": "float",
    "float64": "double",
    "complex64": "Complex<float>",
    "complex128": "Complex<double>",
}
_TOTALS = {"i": "int64", "u": "uint64", "f": "float64", "c": "complex128"}
_OPS = {op: op.title() for op in ("add", "multiply", "and", "or", "xor", "min", "max")}


def run(scan: Scan) -> None:
    """Fill `scan.dst`."""
    import cupy

    outer, length, inner = scan.shape
    if not math.prod(scan.shape):
        return
    chunks = -(-length // _CHUNK)
    flags = scan.starts_per_lane, scan.reverse, scan.identity is not None
    lanes = by_value(words(*scan.shape, _CHUNK, chunks, *flags))
    size = grid(outer * chunks * inner)
    starts = _NULL if scan.starts is None else scan.starts

    totals = _NULL
    if chunks > 1:
        shape, total = (outer, chunks, inner), _TOTALS[np.dtype(scan.dtype).kind]
        totals, entered = cupy.empty(shape, total), cupy.empty(shape, np.uint8)
        _kernel("fold", scan.op, scan.dtype)(*size, (lanes, scan.src, starts, totals, entered))
        run(Scan(scan.op, total, shape, totals, totals, entered, reverse=False, identity=None))
    identity = by_value(scan.identity or bytes(scan.dst.itemsize))
    _kernel("scan", scan.op, scan.dtype)(
        *size, (lanes, scan.src, starts, totals, identity, scan.dst)
    )


def source(op: str, dtype: str) -> str:
    """The program for one operator and one type."""
    total = _TOTALS[np.dtype(dtype).kind]
    types = {"Element": _CPP_TYPES[dtype], "Total": _CPP_TYPES[total], "Op": _OPS[op]}
    aliases = "".join(f"using {alias} = {name};\n" for alias, name in types.items())
    return read_source("bits.cuh") + read_source("folds.cuh") + aliases + read_source("scan.cu")


@functools.cache
def _kernel(stage: str, op: str, dtype: str) -> Any:
    import cupy

    return cupy.RawKernel(source(op, dtype), f"anyarray_{stage}_chunks", OPTIONS)
