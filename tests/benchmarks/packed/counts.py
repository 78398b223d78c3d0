"""Statistics from the counts of codes."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

from anyarray import DType, native
from tests.benchmarks.timing import best_times

NBYTES = 16 << 20
GENOTYPES = DType.lookup([2, np.nan, 1, 0])


def row(work, ours, baseline_label, baseline, peer_label=None, peer=None, rounds=15):
    jobs = {"ours": ours, "baseline": baseline, **({"peer": peer} if peer else {})}
    best = best_times(jobs, rounds=rounds)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    to_peer = best["ours"] / best["peer"] if peer else None
    ratio = best["ours"] / best["baseline"]
    return work, baseline_label, best["ours"], ratio, peak, peer_label, to_peer


def numba_counts():
    """A loop that counts the 2-bit codes in some bytes."""
    import numba

    @numba.njit
    def counts(data):
        by_byte, result = np.zeros(256, np.int64), np.zeros(4, np.int64)
        for byte in data:
            by_byte[byte] += 1
        for byte in range(256):
            for shift in range(0, 8, 2):
                result[byte >> shift & 3] += by_byte[byte]
        return result

    return counts


def two_bit_rows(data):
    x = native.frombuffer(data, "uint2", (-1, 4096))
    some = np.asarray(x[:, :64])
    assert np.allclose(np.asarray(x.std(axis=0))[:64], some.std(axis=0))
    assert np.array_equal(np.asarray(np.median(x, axis=0))[:64], np.median(some, axis=0))
    total = "our `sum(axis=0)`", lambda: x.sum(axis=0)
    yield row("`std(axis=0)`, uint2", lambda: x.std(axis=0), *total)
    yield row("`median(axis=0)`, uint2", lambda: np.median(x, axis=0), *total)

    flat, counts = x.reshape(-1), numba_counts()
    assert np.array_equal(np.bincount(flat), counts(data))
    baseline = "`np.bincount` of the bytes", lambda: np.bincount(data)
    peer = "Numba", lambda: counts(data)
    yield row("`np.bincount`, uint2", lambda: np.bincount(flat), *baseline, *peer, rounds=5)

    levels = x.view(DType.lookup([-3, -1, 1, 3]))
    assert np.array_equal(levels.sum(axis=1), 2 * x.sum(axis=1) - 3 * 4096)
    baseline = "ours on uint2", lambda: x.sum(axis=1)
    yield row("`sum(axis=1)`, a 2-bit lookup table", lambda: levels.sum(axis=1), *baseline)


def plink_row(data, variants=10_000, samples=5_000):
    from bed_reader import open_bed

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "genotypes.bed")
        path.write_bytes(b"\x6c\x1b\x01" + data[: variants * samples // 4].tobytes())

        def ours():
            return np.nanmean(native.memmap(path, GENOTYPES, (-1, samples), offset=3), axis=1)

        def theirs():
            with open_bed(path, iid_count=samples, sid_count=variants, num_threads=1) as bed:
                return np.nanmean(bed.read(), axis=0)

        assert np.allclose(ours(), theirs())
        work = "`nanmean(axis=1)`, a 12.5 MB PLINK file"
        return row(work, ours, "bed-reader and NumPy", theirs, rounds=3)


def bit_row(data, bits):
    x, words = native.frombuffer(data, "uint1", (-1, bits)), data.view("u8").reshape(-1, bits // 64)
    baseline = "`np.bitwise_count` on the words", lambda: np.bitwise_count(words).sum(axis=1)
    assert np.array_equal(x.sum(axis=1), baseline[1]())
    return row(f"`sum(axis=1)`, rows of {bits} uint1", lambda: x.sum(axis=1), *baseline)


def rows():
    data = np.random.default_rng(0).integers(0, 256, NBYTES, np.uint8)
    yield from two_bit_rows(data)
    yield plink_row(data)
    for bits in (64, 256, 1024, 4096):
        yield bit_row(data, bits)
