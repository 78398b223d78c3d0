"""The kernels for host memory. This module satisfies `interface.Kernels`.

A path is a set of loops for one instruction set. All give the same results; the fastest that the
processor can run is chosen on import.
"""

import os

from anyarray._kernels.scan import Scan

try:
    from anyarray._kernels._loops import (
        address_of as address_of,
        convert as convert,
        count as count,
        current_path as current_path,
        dot as dot,
        encode as encode,
        fits as fits,
        gather as gather,
        paths as paths,
        quantize as quantize,
        reduce as reduce,
        scan,
        scatter as scatter,
        shorten as shorten,
        translate as translate,
        use_path as use_path,
        use_threads as use_threads,
    )
except ModuleNotFoundError as _error:
    raise ImportError(
        "anyarray.native needs anyarray's C extension, which was not built when anyarray was "
        "installed. Install a C compiler and Python's headers, then repeat the `pip install` "
        "with `--force-reinstall --no-deps --no-cache-dir`."
    ) from _error


_ENOUGH_TO_FILL_MEMORY_BANDWIDTH = 8
_MOST_THREADS = 1024


def run_scan(job: Scan) -> None:
    """Fill `job.dst`."""
    if job.dst.size:
        addresses = [0 if x is None else x.ctypes.data for x in (job.dst, job.src, job.starts)]
        dst, src, starts = addresses
        per_lane = job.starts_per_lane
        scan(job.op, job.dtype, job.shape, dst, src, starts, per_lane, job.reverse, job.identity)


def _thread_limit() -> int:
    setting = os.environ.get("ANYARRAY_NUM_THREADS", "").strip()
    if not setting:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cpus or 1, _ENOUGH_TO_FILL_MEMORY_BANDWIDTH)
    if not setting.isdecimal() or not 1 <= int(setting) <= _MOST_THREADS:
        raise ValueError(
            f"ANYARRAY_NUM_THREADS must be a whole number from 1 to {_MOST_THREADS}; "
            f"got {setting!r}"
        )
    return int(setting)


THREADS = _thread_limit()

use_threads(THREADS)
use_path(paths()[-1])
