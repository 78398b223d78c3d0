"""`scan` as one segmented `GenericScanKernel`, in which every lane starts a segment."""

import math

import numpy as np
import pyopencl as cl
from pyopencl.array import Array, empty
from pyopencl.scan import GenericScanKernel
from pyopencl.tools import dtype_to_ctype, first_arg_dependent_memoize

from anyarray_opencl.memory import queue_of

_OPERATORS = {
    "add": "a + b",
    "multiply": "a * b",
    "min": "b < a || b != b ? b : a",  # A NaN wins.
    "max": "b > a || b != b ? b : a",
    "and": "a & b",
    "or": "a | b",
    "xor": "a ^ b",
}
_ON_BOOLEANS = {"add": "or", "multiply": "and"}

# Item `i` of the scan is a step along one lane, and these find it in the array.
_PREAMBLE = """
#define STEP(i) ((i) % length)
#define INDEX(i) (reverse ? length - 1 - STEP(i) : STEP(i))
#define PLACE(i, index) (((i) / length / inner * length + (index)) * inner + (i) / length % inner)
#define ENTERS(i) (STEP(i) == 0 || (segmented && starts[PLACE(i, INDEX(i) + reverse)]))
"""


def scan(
    x: Array,
    op: str,
    *,
    axis: int,
    starts: Array | None,
    exclusive: bool,
    reverse: bool,
    identity: np.generic | None,
) -> Array:
    is_dense = x.flags.c_contiguous and (starts is None or starts.flags.c_contiguous)
    if not (x.size and is_dense) or x.dtype.kind == "c":
        return NotImplemented  # anyarray then scans it on the host.
    queue, dtype = queue_of(x), x.dtype
    if dtype.kind == "b":
        op, dtype = _ON_BOOLEANS.get(op, op), np.dtype(np.uint8)
    result = empty(queue, x.shape, x.dtype)
    flags = x if starts is None else starts  # Some array must be passed, though it is not read.
    # The kernel would ignore the offset at which a slice starts.
    x, flags = (array.copy(queue) if array.offset else array for array in (x, flags))
    done = _kernel(x.context, dtype, op)(
        *(x, flags, result, x.shape[axis], math.prod(x.shape[axis + 1 :])),
        *(starts is not None, exclusive, reverse, dtype.type(identity if exclusive else 0)),
        queue=queue,
        size=x.size,
        wait_for=x.events + flags.events,
    )
    result.add_event(done)
    return result


@first_arg_dependent_memoize
def _kernel(context: cl.Context, dtype: np.dtype, op: str) -> GenericScanKernel:
    element = dtype_to_ctype(dtype)
    return GenericScanKernel(
        context,
        dtype if dtype.itemsize >= 4 else np.int32,  # It scans only whole words.
        arguments=f"__global const {element} *x, __global const uchar *starts, "
        f"__global {element} *result, long length, long inner, "
        f"int segmented, int exclusive, int reverse, {element} identity",
        input_expr="x[PLACE(i, INDEX(i))]",
        is_segment_start_expr="ENTERS(i)",
        scan_expr=f"across_seg_boundary ? b : ({_OPERATORS[op]})",
        neutral=_neutral(dtype, op),
        output_statement="result[PLACE(i, INDEX(i))] = "
        "!exclusive ? item : ENTERS(i) ? identity : prev_item;",
        preamble=_PREAMBLE,
        index_dtype=np.int64,
    )


def _neutral(dtype: np.dtype, op: str) -> str:
    if op not in ("min", "max"):
        return {"multiply": "1", "and": "-1"}.get(op, "0")
    if dtype.kind == "f":
        return "INFINITY" if op == "min" else "-INFINITY"
    limit = np.iinfo(dtype).max if op == "min" else np.iinfo(dtype).min
    return f"({dtype_to_ctype(dtype)}){limit % 2**64}ul"
