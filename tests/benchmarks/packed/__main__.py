"""Computing on packed data. Run: python -m tests.benchmarks.packed"""

import importlib
import os

from tests.benchmarks.timing import print_table

# Every library reads its own on import.
for variable in ("ANYARRAY", "OPENBLAS", "OMP", "MKL", "RAYON", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

PARTS = {
    "arithmetic": "Bits and products",
    "counts": "Statistics",
    "moves": "Rounding and selecting",
    "small": "Small calls",
}


def cells(work, baseline, seconds, ratio, peak, peer, peer_ratio):
    took = f"{seconds * 1e3:.3g} ms" if seconds > 1e-4 else f"{seconds * 1e6:.2g} µs"
    beside = f"{peer_ratio:.2g} of {peer}" if peer else ""
    return work, baseline, took, f"{ratio:.3g}", f"{peak:.1f}", beside


for part, title in PARTS.items():
    rows = importlib.import_module(f"tests.benchmarks.packed.{part}").rows()
    header = [title, "Baseline", "Time", "÷ baseline", "Peak MB", "Beside a peer"]
    print_table(header, [cells(*row) for row in rows])
