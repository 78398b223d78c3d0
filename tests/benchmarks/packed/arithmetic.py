"""Bitwise operators and products on packed arrays, beside their baselines and peers."""

import importlib.util
import tracemalloc

import numpy as np

from anyarray import native
from tests.benchmarks.timing import best_times

NBYTES = 1 << 24
SIDE = 4096


def random_bytes(count, seed):
    return np.random.default_rng(seed).integers(0, 256, count, np.uint8)


def measured(work, ours, label, baseline, peers=None, *, rounds=15):
    """One row. `peers` maps a label to a job, of which the fastest is reported."""
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    times = best_times({"ours": ours, "baseline": baseline, **(peers or {})}, rounds=rounds)
    seconds, peer = times["ours"], min(peers or (), key=times.get, default=None)
    return (
        work,
        label,
        seconds,
        seconds / times["baseline"],
        peak,
        peer,
        peer and seconds / times[peer],
    )


def installed(name):
    return importlib.util.find_spec(name) is not None


def bitwise_and():
    x, y = random_bytes(NBYTES, 0), random_bytes(NBYTES, 1)
    a, b = native.frombuffer(x, "bool1"), native.frombuffer(y, "bool1")
    assert (a & b).tobytes() == (x & y).tobytes()
    peers = {}
    if installed("bitarray"):
        from bitarray import bitarray

        first, second = bitarray(buffer=x), bitarray(buffer=y)
        peers["bitarray"] = lambda: first & second
    return measured("`a & b`, `bool1`", lambda: a & b, "NumPy on the bytes", lambda: x & y, peers)


def hamming(row_bytes):
    words = random_bytes(NBYTES, 2).view(np.uint64).reshape(-1, row_bytes // 8)
    query = random_bytes(row_bytes, 3).view(np.uint64)
    db, q = (
        native.frombuffer(words, "uint1", (-1, 8 * row_bytes)),
        native.frombuffer(query, "uint1"),
    )

    def ours():
        return (db ^ q).sum(axis=1)

    def baseline():
        return np.bitwise_count(words ^ query).sum(axis=1)

    assert np.array_equal(ours(), baseline())
    peers = {}
    if installed("numba"):
        import numba
        from numba.extending import intrinsic

        @intrinsic
        def count_ones(_, word):
            return numba.int64(word), lambda context, builder, _, args: builder.ctpop(args[0])

        @numba.njit
        def distances(words, query):
            result = np.zeros(len(words), np.int64)
            for i in range(len(words)):
                for j in range(len(query)):
                    result[i] += count_ones(words[i, j] ^ query[j])
            return result

        assert np.array_equal(distances(words, query), baseline())
        peers["Numba"] = lambda: distances(words, query)
    size, label = f"`uint1`, rows of {row_bytes} bytes", "`np.bitwise_count` on the words"
    yield measured(f"`db ^ q`, {size}", lambda: db ^ q, "NumPy on the words", lambda: words ^ query)
    yield measured(f"Hamming distances, {size}", ours, label, baseline, peers, rounds=5)


def int4_peers(stored, codes, vector):
    if installed("numba"):
        import numba

        @numba.njit(fastmath=True)
        def product(stored, even, odd):
            result = np.empty(len(stored), np.float32)
            for i in range(len(stored)):
                total = np.float32(0)
                for j in range(len(even)):
                    low, high = np.int8(stored[i, j] << 4) >> 4, np.int8(stored[i, j]) >> 4
                    total += (
                        np.float32(np.int32(low)) * even[j] + np.float32(np.int32(high)) * odd[j]
                    )
                result[i] = total
            return result

        halves = vector[::2].copy(), vector[1::2].copy()
        np.testing.assert_allclose(product(stored, *halves), codes @ vector, atol=0.01)
        yield "Numba", lambda: product(stored, *halves)
    if installed("torch"):
        import torch

        torch.set_num_threads(1)
        unsigned, group = torch.from_numpy(codes.astype(np.int32) + 8), 256
        weights = torch.ops.aten._convert_weight_to_int4pack_for_cpu(unsigned, 2)
        scales = torch.tensor([1, 0], dtype=torch.bfloat16).repeat(SIDE // group, SIDE, 1)
        row = torch.from_numpy(vector)[None].bfloat16()  # Its float32 form is far slower.
        multiply = torch.ops.aten._weight_int4pack_mm_for_cpu
        found = multiply(row, weights, group, scales)[0].float()
        np.testing.assert_allclose(found, codes @ vector, 0.02, 4)
        yield "PyTorch's int4 product, in bfloat16", lambda: multiply(row, weights, group, scales)


def int4_by_vector():
    stored = random_bytes(SIDE * SIDE // 2, 4).reshape(SIDE, -1)
    w = native.frombuffer(stored, "int4", (SIDE, SIDE))
    floats = np.asarray(w).astype(np.float32)
    v = np.random.default_rng(5).standard_normal(SIDE, np.float32)
    np.testing.assert_allclose(np.asarray(w @ v), floats @ v, atol=0.01)
    np.testing.assert_allclose(np.asarray(v @ w), v @ floats, atol=0.01)
    peers, label = dict(int4_peers(stored, floats, v)), "BLAS on float32 weights"
    work = "`int4[4096, 4096] @ float32[4096]`"
    yield measured(work, lambda: w @ v, label, lambda: floats @ v, peers)
    yield measured("`float32[4096] @ int4[4096, 4096]`", lambda: v @ w, label, lambda: v @ floats)


def power():
    z = native.frombuffer(random_bytes(NBYTES, 6), "complex_int4", (SIDE, SIDE))
    floats = np.asarray(z)
    assert np.array_equal(np.vecdot(z, z), np.vecdot(floats, floats))
    work, label = "`vecdot(z, z)`, `complex_int4[4096, 4096]`", "NumPy on complex64"
    return measured(work, lambda: np.vecdot(z, z), label, lambda: np.vecdot(floats, floats))


def bits_by_bits():
    a = native.frombuffer(random_bytes(SIDE * SIDE // 8, 7), "uint1", (SIDE, SIDE))
    b = native.frombuffer(random_bytes(SIDE * 256 // 8, 8), "uint1", (256, SIDE)).T
    x, y = np.asarray(a).astype(np.float32), np.asarray(b).astype(np.float32)
    assert np.array_equal(a @ b, x @ y)
    work = "`uint1[4096, 4096] @ uint1[256, 4096].T`"
    return measured(work, lambda: a @ b, "BLAS on float32", lambda: x @ y, rounds=5)


def rows():
    yield bitwise_and()
    yield from hamming(32)
    yield from hamming(128)
    yield from int4_by_vector()
    yield power()
    yield bits_by_bits()
