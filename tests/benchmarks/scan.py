"""`scan` beside other running sums. Run: python -m tests.benchmarks.scan"""

import numba
import numpy as np
import torch

from anyarray import scan
from tests.benchmarks.timing import best_times, print_table

SIZE = 1 << 24


@numba.njit
def _fill(x, out):
    total = x.dtype.type(0)
    for i in range(x.size):
        total = x.dtype.type(total + x[i])
        out[i] = total


@numba.njit
def _fill_segments(x, starts, out):
    total = x.dtype.type(0)
    for i in range(x.size):
        total = x[i] if starts[i] else x.dtype.type(total + x[i])
        out[i] = total


def in_numba(x, starts=None):
    out = np.empty_like(x)  # Numba's own allocator gets no huge pages, and is far slower.
    _fill(x, out) if starts is None else _fill_segments(x, starts, out)
    return out


def rivals(x):
    tensor = torch.from_numpy(x)
    return {
        "scan": lambda: scan(x),
        "memcpy": x.copy,
        "np.cumsum": lambda: np.cumsum(x, dtype=x.dtype),
        "torch.cumsum": lambda: torch.cumsum(tensor, 0, dtype=tensor.dtype),
        "Numba": lambda: in_numba(x),
    }


def row(label, jobs, columns):
    best = best_times(jobs, rounds=21)
    ratios = [f"{best['scan'] / best[name]:.2f}" if name in best else "" for name in columns]
    return [label, f"{best['scan'] * 1e3:.1f} ms", *ratios]


def main():
    rng = np.random.default_rng(0)
    arrays = rng.integers(0, 100, SIZE, np.int32), rng.random(SIZE, np.float32)
    starts, columns, rows = rng.random(SIZE) < 1e-3, [*rivals(arrays[0])][1:], []
    for x in arrays:
        rows.append(row(x.dtype, rivals(x), columns))
        segmented = {
            "scan": lambda x=x: scan(x, starts=starts),
            "memcpy": x.copy,
            "Numba": lambda x=x: in_numba(x, starts),
        }
        rows.append(row(f"{x.dtype}, in segments", segmented, columns))
    print_table(["`add` of", "`scan`", *(f"÷ {name}" for name in columns)], rows)

    floats = arrays[1]
    exact = np.cumsum(floats, dtype=np.longdouble)
    errors = [
        [name, f"{np.abs(np.asarray(job()) - exact).max():.4g}"]
        for name, job in rivals(floats).items()
        if name != "memcpy"
    ]
    print_table(["float32 by", "Largest error"], errors)


if __name__ == "__main__":
    main()
