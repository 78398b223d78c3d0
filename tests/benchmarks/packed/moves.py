"""Quantising to tables and small floats, and reading reversed or chosen columns."""

import tracemalloc

import numpy as np
import torch

from anyarray import DType, native
from tests.benchmarks.timing import best_times

NBYTES = 16 << 20
ROWS = 4096


def _row(work, ours, label, baseline, peer_label=None, peer=None, rounds=15):
    jobs = {"ours": ours, "baseline": baseline} | ({"peer": peer} if peer else {})
    times = best_times(jobs, rounds=rounds)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    seconds = times["ours"]
    to_peer = seconds / times["peer"] if peer else None
    return work, label, seconds, seconds / times["baseline"], peak, peer_label, to_peer


def _to_table(name, levels, floats):
    dtype, tensor = DType.lookup(levels), torch.from_numpy(floats)
    table = np.array(levels, np.float32)
    edges = torch.from_numpy(table[:-1] / 2 + table[1:] / 2)
    errors = np.abs(np.asarray(native.quantize(floats, dtype)) - floats)
    assert np.allclose(errors, np.abs(table[torch.bucketize(tensor, edges)] - floats), atol=1e-5)
    return _row(
        f"`quantize` to {name}",
        lambda: native.quantize(floats, dtype),
        "ours to `int4`",
        lambda: native.quantize(floats, "int4"),
        "`torch.bucketize`",
        lambda: torch.bucketize(tensor, edges, out_int32=True),
        rounds=5,
    )


def _to_small_float(name, floats):
    tensor, theirs = torch.from_numpy(floats), getattr(torch, name)
    assert np.array_equal(np.asarray(native.quantize(floats, name)), tensor.to(theirs).float())
    return _row(
        f"`quantize` to `{name}`",
        lambda: native.quantize(floats, name),
        "PyTorch's cast",
        lambda: tensor.to(theirs),
    )


def _columns(name, rng):
    x = native.frombuffer(rng.bytes(NBYTES), name).reshape(ROWS, -1)
    plain = np.asarray(x)
    assert np.array_equal(np.asarray(x[:, ::-1]), plain[:, ::-1])
    yield _row(
        f"`np.asarray(x[:, ::-1])`, `{name}`",
        lambda: np.asarray(x[:, ::-1]),
        "not flipped",
        lambda: np.asarray(x),
        "NumPy's copy of unpacked bytes",
        lambda: plain[:, ::-1].copy(),
        rounds=7,
    )
    mask = rng.random(x.shape[1]) < 0.5
    for label, key in {"mask": mask, "index": rng.permutation(np.flatnonzero(mask))}.items():
        yield _chosen(f"`x[:, {label}]`, `{name}`", x, plain, key)


def _chosen(work, x, plain, key):
    index = np.arange(x.shape[1])[key]
    assert np.array_equal(np.asarray(x[:, key]), plain.take(index, 1))
    return _row(
        work,
        lambda: x[:, key],
        "NumPy on uint8",
        lambda: plain[:, key],
        "`np.take` on uint8",
        lambda: plain.take(index, 1),
        rounds=2,
    )


def rows():
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    floats = rng.standard_normal(NBYTES // 4, np.float32)
    quantiles = np.quantile(floats[:65536], np.linspace(0.002, 0.998, 256))
    yield _to_table("`lookup(range(-8, 8))`", range(-8, 8), 3 * floats)
    yield _to_table("16 uneven levels, as of NF4", quantiles[::17], floats)
    yield _to_table("256 uneven levels", quantiles, floats)
    for name in ("float8_e4m3fn", "float8_e5m2", "bfloat16"):
        yield _to_small_float(name, floats)
    for name in ("uint2", "uint4"):
        yield from _columns(name, rng)
