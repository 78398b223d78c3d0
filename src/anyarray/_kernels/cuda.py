"""The kernels for CUDA memory. This module satisfies `interface.Kernels`.

They give the same bits as the CPU's, and are queued on CuPy's current device and stream. An element
that shares a byte is written by atomics on the aligned 4-byte words around it. Those words can hold
bytes outside the view, which keep their values.
"""

import struct
from typing import Any, Literal

import numpy as np

from anyarray._kernels.cu.layout import Axis, Job, grouping
from anyarray._kernels.cu.program import address_of, group_type, launch, words
from anyarray._kernels.cuda_count import count as count
from anyarray._kernels.cuda_count import in_lanes
from anyarray._kernels.cuda_dot import dot as dot
from anyarray._kernels.interface import Operand

# Each dense kernel is compiled for its formats, which a job of fewer elements does not repay.
_DENSE_FROM = 1 << 16

_FOLDS = {"sum": "Sum", "min": "Minimum", "max": "Maximum"}


def convert(shape: tuple[int, ...], dst: Operand, src: Operand) -> None:
    # Signs that cannot matter are dropped, so that fewer kernels are compiled.
    if dst.kind == "i":
        dst = dst._replace(kind="u")
    if src.kind == "i" and dst.kind == "u" and dst.width <= src.width:
        src = src._replace(kind="u")
    _map("Convert", b"", Job.of(shape, dst, src))


def translate(shape: tuple[int, ...], dst: Operand, src: Operand, table: Any) -> None:
    if src.width > 8:
        raise ValueError(f"expected codes of at most 8 bits, got {src.width}")
    _map("Translate", words(address_of(table, 1 << src.width)), _raw_job(shape, dst, src))


def quantize(shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None:
    if src.kind != "f" or dst.kind == "f":
        raise ValueError("expected to quantize floats into integers")
    job, scale = Job.of(shape, dst, src), _in_precision_of(src, scale)
    if src.width == 32 and dst.width <= 24 and 2.0**-126 <= abs(scale) <= 2.0**125:
        _map("QuantizeSingle", struct.pack("f4x", scale), job)
    else:
        _map("Quantize", struct.pack("d", scale), job)


def encode(shape: tuple[int, ...], dst: Operand, src: Operand, scale: float, steps: Any) -> None:
    if src.kind != "f" or dst.width > 8:
        raise ValueError("expected floats, and codes of at most 8 bits")
    fields = struct.pack("dq", _in_precision_of(src, scale), address_of(steps, 2 << dst.width))
    _map("Encode", fields, Job.of(shape, dst._replace(kind="u"), src))


def shorten(shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None:
    if src.kind != "f" or dst.width != 16:
        raise ValueError("expected floats, and codes of 16 bits")
    fields = struct.pack("d", _in_precision_of(src, scale))
    _map("Shorten", fields, Job.of(shape, dst._replace(kind="u"), src))


def gather(shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None:
    job = _indexed_job(shape, dst, src)
    if not job.size:
        return
    fields, (*rest, indexed) = words(address_of(offsets, shape[0]), job.shares_bytes), job.axes
    if indexed.dst == dst.width:
        bundle = 64 // dst.width
        job = job._replace(axes=(Axis(-(-indexed.size // bundle), bundle * dst.width, 0), *rest))
        launch("Pick", fields + words(indexed.size, bundle), job, job.size)
    else:
        launch("Gather", fields, job, job.size)


def scatter(shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None:
    """Scatter rows. Of rows with equal offsets the last wins, as on a CPU."""
    import cupy

    job = _indexed_job(shape, dst, src)
    if job.size:
        slot_width = (2 * shape[0] - 1).bit_length()
        slots = cupy.zeros(1 << slot_width, np.uint64)
        last_rows = words(address_of(offsets, shape[0]), address_of(slots, slots.size), slot_width)
        launch("Elect", last_rows, job, shape[0])
        launch("Scatter", last_rows, job, job.size)


def reduce(
    shape: tuple[int, ...], dst: Operand, src: Operand, op: Literal["sum", "min", "max"]
) -> None:
    if op not in _FOLDS:
        raise ValueError(f"expected 'sum', 'min' or 'max', got {op!r}")
    if src.kind == "f" or src.width > 32 or dst.width != 64:
        raise ValueError("expected integers of at most 32 bits, and int64")
    job = Job.of(shape, dst, src)
    if not job.size:
        return
    fields, job, items = in_lanes(job)
    launch(f"Reduce<{_FOLDS[op]}>", fields, job, items)


def _map(operation: str, fields: bytes, job: Job) -> None:
    """Launch an elementwise job: dense kernels on the middle of rows, general ones elsewhere."""
    if not job.size:
        return
    job = job.arranged()
    rest = [job]
    if job.size >= _DENSE_FROM and (cut := grouping(job)):
        end = job.axes[0].size
        tail = end - (end - cut.head) % cut.length
        groups = job.columns(cut.head, tail, cut.length)
        dst = group_type(cut.length, cut.dst_unit, job.dst)
        src = group_type(cut.length, cut.src_unit, job.src)
        backwards = job.axes[0].src < 0
        launch(f"Dense<{operation}, {dst}, {src}, {backwards:d}>", fields, groups, groups.size)
        rest = [job.columns(0, cut.head), job.columns(tail, end)]
    for part in rest:
        if part.size:
            # `Convert` has no fields, but C++ gives it a byte and pads that to eight.
            own = words(part.shares_bytes) + fields.ljust(8, b"\0")
            launch(f"General<{operation}>", own, part, part.size)


def _in_precision_of(src: Operand, scale: float) -> float:
    with np.errstate(over="ignore", under="ignore"):
        return float(np.float32(scale)) if src.width == 32 else scale


def _raw_job(shape: tuple[int, ...], dst: Operand, src: Operand) -> Job:
    return Job.of(shape, dst._replace(kind="u"), src._replace(kind="u"))


def _indexed_job(shape: tuple[int, ...], dst: Operand, src: Operand) -> Job:
    """The job of a gather or a scatter. Its indexed axis stays outermost, and is not merged."""
    if not shape or dst.width != src.width:
        raise ValueError("expected at least one axis, and equal widths")
    job = _raw_job(shape, dst, src)
    if len(shape) == 1:
        return job
    row = job._replace(axes=job.axes[:-1]).arranged()
    return row._replace(axes=(*row.axes, job.axes[-1]))
