"""The native array beside NumPy's best idiom, a Numba loop, and the speed of memory.

Run `python -m tests.benchmarks.native`. It needs Numba. Everything runs on one thread, except
in the column that names anyarray's usual number of threads.
"""

import mmap
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from anyarray import DType, native
from anyarray._kernels import cpu
from tests.benchmarks import rivals
from tests.benchmarks.timing import best_times, print_table

LOOKUP = DType.lookup(rivals.LEVELS)
# The dtypes of the source and of the destination, and the rivals.
CONVERSIONS = {
    "int4 → int8": ("int4", "int8", rivals.int4_numpy, rivals.int4_numba),
    "int4 → float32": ("int4", "float32", rivals.int4_by_table, rivals.int4_numba),
    "complex_int4 → complex64": ("complex_int4", "c8", rivals.int4_by_table, rivals.int4_numba),
    "2-bit lookup → float32": (LOOKUP, "float32", rivals.lookup_numpy, rivals.lookup_numba),
    "int8 → int4": ("int8", "int4", rivals.pack_numpy, rivals.pack_numba),
    "float32 → int4": ("float32", "int4", rivals.quantize_numpy, rivals.quantize_numba),
    "uint1 → uint8": ("uint1_be", "uint8", np.unpackbits, rivals.unpackbits_numba),
    "bool → bool1": ("bool", "bool1_be", np.packbits, rivals.packbits_numba),
    "uint12 → uint16": ("uint12", "uint16", rivals.uint12_numpy, rivals.uint12_numba),
    "int24 → int32": ("int24", "int32", rivals.int24_numpy, rivals.int24_numba),
}


def random_array(size, dtype):
    """A native array, and the same memory as NumPy would hold it."""
    random, dtype = np.random.default_rng(0), DType(dtype)
    if dtype == "float32":
        raw = random.standard_normal(size, np.float32) * 4
    elif dtype == "int8":  # It is to be packed, which checks the range.
        raw = random.integers(-8, 8, size, np.int8)
    elif dtype == "bool":
        raw = random.integers(0, 2, size, bool)
    else:
        raw = random.integers(0, 256, size * dtype.bits // 8, np.uint8)
    return native.frombuffer(raw, dtype), raw


def on_all_threads(job):
    cpu.use_threads(cpu.THREADS)
    job()
    cpu.use_threads(1)


def touch_fresh_pages(nbytes):
    """What any allocating job pays before it computes: the system zeroes each page."""
    np.empty(nbytes, np.uint8)[:: mmap.PAGESIZE] = 1


def conversion(size, source, target, with_numpy, with_numba):
    """A row of the table for `out`, and one of the table for allocating."""
    x, raw = random_array(size, source)
    expected = with_numpy(raw)
    flat = np.zeros_like(expected)
    out = native.frombuffer(flat, target)
    if source == "float32":
        into, fresh = (
            lambda: native.quantize(x, target, out=out),
            lambda: native.quantize(x, target),
        )
    elif source == "int8":  # `astype` would wrap, and so not check the range.
        into, fresh = lambda: native.copyto(out, x), lambda: native.asarray(x, dtype=target)
    else:
        into, fresh = lambda: native.copyto(out, x), lambda: x.astype(target)
    for job in (into, lambda: with_numba(raw, flat)):
        flat.fill(0)
        job()
        assert np.array_equal(flat, expected)

    larger = max(raw, flat, key=lambda array: array.nbytes).view(np.uint64)
    jobs = {
        "into": into,
        "limit": larger.max if raw.nbytes > flat.nbytes else lambda: flat.view(np.uint8).fill(1),
        "numba": lambda: with_numba(raw, flat),
    }
    allocating = {
        "ours": fresh,
        "threads": lambda: on_all_threads(fresh),
        "fill": lambda: np.ones(flat.nbytes, np.uint8),
        "touch": lambda: touch_fresh_pages(flat.nbytes),
        "numpy": lambda: with_numpy(raw),
    }
    number = max(1, 2**23 // size)
    t, a = best_times(jobs, number=number, rounds=25), best_times(allocating, number=number)
    numpy = a.pop("numpy")
    return (
        [f"{t['into'] * 1e3:.3g}", *(f"{t['into'] / t[peer]:.2f}" for peer in ("limit", "numba"))],
        [f"{a['ours'] * 1e3:.3g}", *(f"{numpy / seconds:.2f}" for seconds in a.values())],
    )


def conversions(size):
    rows = {name: conversion(size, *job) for name, job in CONVERSIONS.items()}
    speeds = ["speed-up", f"on {cpu.THREADS} threads", "`np.ones`", "page faults alone"]
    headers = (
        [f"{size:,} elements, into `out`", "ms", "÷ limit", "÷ Numba"],
        [f"{size:,} elements, allocating", "ms", *speeds],
    )
    for i, header in enumerate(headers):
        print_table(header, [[name, *pair[i]] for name, pair in rows.items()])


def fused(size):
    side = int(size**0.5)
    x, raw = random_array(size, "int4")
    x = x.reshape(side, side)

    def unpacked():
        return rivals.int4_numpy(raw).reshape(side, side)

    pairs = {
        "sum of int4": (x.sum, lambda: unpacked().sum()),
        "sum along axis 0": (lambda: x.sum(0), lambda: unpacked().sum(0)),
        "sum along axis 1": (lambda: x.sum(1), lambda: unpacked().sum(1)),
        "transposed int4 → int8": (lambda: x.T.astype("int8", "C"), lambda: unpacked().T.copy()),
    }
    for name, (ours, theirs) in pairs.items():
        assert np.array_equal(ours(), theirs())
        t = best_times({"ours": ours, "numpy": theirs}, number=max(1, 2**23 // size), rounds=5)
        yield name, f"{t['ours'] * 1e3:.3g}", f"{t['numpy'] / t['ours']:.1f}"


def large_file(folder):
    block = np.random.default_rng(0).bytes(2**26)
    with (folder / "samples").open("wb") as file:
        for _ in range(32):
            file.write(block)
    whole = native.memmap(folder / "samples", "int4", (-1, 4096))
    whole.max()  # so that every job finds the pages mapped
    for name in ("sum", "mean", "std", "max", "tofile"):
        args, seconds = [folder / "copy"] if name == "tofile" else [], []
        tracemalloc.start()
        for x in (whole[: len(whole) // 4], whole):
            start = time.perf_counter()
            getattr(x, name)(*args)
            seconds.append(time.perf_counter() - start)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield name, *(f"{s:.3g}" for s in seconds), f"{peak / 1e6:.1f}"


def main():
    cpu.use_threads(1)
    for size in (2**26, 2**18):
        conversions(size)
        print_table([f"{size:,} elements", "ms", "speed-up"], fused(size))
    with tempfile.TemporaryDirectory() as folder:
        header = ["int4 memmap", "s for 0.5 GB", "s for 2 GB", "MB allocated"]
        print_table(header, large_file(Path(folder)))


if __name__ == "__main__":
    main()
