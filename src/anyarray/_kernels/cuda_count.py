"""Counts of each code in CUDA memory, and how the threads share any reduction."""

import math

from anyarray._kernels.cu.layout import SINGLE, Job
from anyarray._kernels.cu.program import launch, words
from anyarray._kernels.interface import Operand

_WARP = 32  # threads
_REDUCING_THREADS = 1 << 17  # enough to fill a GPU; more would only queue for the same totals
_READS_PER_LANE = 16  # at least


def count(shape: tuple[int, ...], dst: Operand, src: Operand, pitch: int, first: int) -> None:
    if src.width > 8 or dst.width != 64 or first not in (0, 1):
        raise ValueError("expected codes of at most 8 bits, int64, and a first code of 0 or 1")
    job = Job.of(shape, dst, src)
    if job.size:
        fields, job, items = in_lanes(job)
        launch("Count", fields + words(pitch, first), job, items)


def lane_count(totals: int, reads: int, lanes_adjoin: bool) -> int:
    """How many threads share the `reads` that make up each of some totals."""
    wanted = max(_REDUCING_THREADS // totals, _WARP if lanes_adjoin else 1)
    return max(1, min(wanted, reads // _READS_PER_LANE))


def in_lanes(job: Job) -> tuple[bytes, Job, int]:
    """The `Lanes` of reduce.cuh, the job as they take it, and the number of its items."""
    job = job.arranged(by_source=True)
    row, bundle = job.axes[0], 1
    lanes_adjoin = row.dst == 0
    if lanes_adjoin and row.src == job.src.width:
        bundle = math.gcd(row.size, 64 >> (job.src.width - 1).bit_length())
        job = job.columns(0, row.size, bundle)

    folded = [axis for axis in job.axes if axis.dst == 0] or [SINGLE]
    kept = [axis for axis in job.axes if axis.dst != 0] or [SINGLE]
    totals = math.prod(axis.size for axis in kept)
    bundles = job.size // totals
    lanes = lane_count(totals, bundles, lanes_adjoin)
    fields = words(len(folded), bundle, bundles, lanes, totals, lanes_adjoin)
    return fields, job._replace(axes=(*folded, *kept)), totals * lanes
