"""The per-channel mean of a large 2-bit file, on two workers of 1 GB each.

Run: python -m tests.benchmarks.cluster. It writes 4 GB to the temporary folder.
"""

import os
import pickle
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import anyarray
from anyarray import DType, native
from tests.benchmarks.timing import print_table

CHANNELS = 4096
LEVELS = DType.lookup([-3.25, -1, 1, 3.25])
PIECE = np.random.default_rng(0).bytes(25_000 * CHANNELS // 4)


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(path):
    expected = np.asarray(native.frombuffer(PIECE, LEVELS, (-1, CHANNELS)).mean(axis=0))
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with (
        LocalCluster(**options, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        client.run(lambda: native.zeros(1).size)  # Starting up is not what is measured.
        start = time.perf_counter()
        samples = anyarray.asarray(native.memmap(path, LEVELS, (-1, CHANNELS)), backend="dask")
        mean = samples.mean(axis=0)
        np.testing.assert_allclose(mean.compute(), expected, atol=1e-4)
        seconds, peak = time.perf_counter() - start, max(client.run(peak_bytes).values())
    graph = dict(mean.dask)
    return [
        f"{path.stat().st_size / 1e9:.1f} GB",
        f"{seconds:.1f} s",
        f"{peak / 1e6:.0f} MB",
        len(graph),
        f"{len(pickle.dumps(graph)) / 1e3:.0f} kB",
    ]


def main(path):
    rows = []
    for gigabytes in (1, 2, 4):
        with path.open("ab") as file:
            while file.tell() < gigabytes * 1e9:
                file.write(PIECE)
            file.flush()
            os.fsync(file.fileno())  # Writing the file is not what is measured.
        rows.append(measure(path))
    print_table(["File", "Time", "A worker's peak memory", "Tasks", "Graph, pickled"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "samples"))
