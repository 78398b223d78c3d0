"""The kernel `dot` for CUDA memory. It always computes in float64."""

from typing import Any

from anyarray._kernels.cu.layout import Job
from anyarray._kernels.cu.program import address_of, launch, words
from anyarray._kernels.cuda_count import lane_count
from anyarray._kernels.interface import Operand


def dot(
    shape: tuple[int, ...],
    a: Operand,
    b: Operand,
    a_values: Any,
    b_values: Any,
    sums: Any,
    single: bool,
) -> None:
    import cupy

    if len(shape) != 3:
        raise ValueError(f"expected 3 axes, got {len(shape)}")
    job = Job.of(shape, a, b)
    if not job.size:
        return
    tables = _address(a, a_values), _address(b, b_values)
    terms, totals = job.axes[0], shape[0] * shape[1]
    lanes_adjoin = abs(terms.dst) == a.width
    lanes = lane_count(totals, terms.size, lanes_adjoin)
    shares = cupy.empty((lanes, *shape[:2]), cupy.float64)
    launch("Dot", words(*tables, shares.data.ptr, lanes, totals, lanes_adjoin), job, shares.size)
    sums += shares.sum(axis=0)


def _address(operand: Operand, values: Any) -> int:
    if operand.kind == "f" and values is None:
        return 0
    if operand.kind == "f" or operand.width > 8:
        raise ValueError("expected floats and None, or codes of at most 8 bits")
    return address_of(values, 1 << operand.width)
