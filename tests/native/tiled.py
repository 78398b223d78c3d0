"""Checks of tiled and fused computations against NumPy, for the host and for a GPU."""

import numpy as np

from anyarray import DType, native

HALVES = DType.lookup(np.float32([-3.5, -1, 1, 3.5]))
SIGNS = DType.lookup([1, -1], endian="big")


def random_array(rng, dtype, shape, place=lambda x: x, *, plain=False):
    """A writable array, the bits that it lies in, and its values in the dtype they compute in.

    Unless it is `plain`, it may start inside a byte and have gaps and axes in any order or sense.
    """
    dtype = DType(dtype)
    strides, span, offset = [0] * len(shape), dtype.bits, 0 if plain else int(rng.choice([0, 8, 3]))
    for axis in range(len(shape))[::-1] if plain else rng.permutation(len(shape)):
        step = span + (0 if plain else int(rng.choice([0, 0, 0, 5, 8])))
        is_flipped, span = not plain and rng.random() < 0.15, step * shape[axis]
        strides[axis] = -step if is_flipped else step
        offset += is_flipped * (span - step)
    noise = rng.integers(0, 256, span // 8 + 3, np.uint8)
    bits = place(native.frombuffer(noise, "uint1_be" if dtype.endian == "big" else "uint1"))
    layout = {"bit_offset": offset, "bit_strides": strides}
    values = np.asarray(native.frombuffer(noise, dtype, shape, **layout))
    x = native.from_address(bits._view.address, noise.size, dtype, shape, owner=bits, **layout)
    return x, bits, values.astype(np.int64 if dtype.kind in "iu" else values.dtype)


def host(x):
    return np.array(x.to_device("cpu"))


def assert_equal(actual, expected, dtype=None):
    assert actual.dtype == (dtype or expected.dtype)
    np.testing.assert_array_equal(host(actual), expected)
    assert actual.shape == np.shape(expected)


def check_bitwise(rng, dtype, place=lambda x: x):
    """`&`, `|`, `^` and `~` stay packed, and in place change no bit but their elements'."""
    for ufunc in (np.bitwise_and, np.bitwise_or, np.bitwise_xor):
        shape = [(200,), (9, 16), (3, 5, 7)][rng.integers(3)]
        other = [shape, shape, shape[-1:], (*shape[:-1], 1)][rng.integers(4)]
        plain = rng.random() < 0.3
        a, bits, x = random_array(rng, dtype, shape, place, plain=plain)
        b, _, y = random_array(rng, dtype, other, place, plain=plain)
        number = y.flat[0].item()
        assert_equal(ufunc(b, a), ufunc(x, y), dtype)
        assert_equal(ufunc(a, number), ufunc(x, number), dtype)
        assert_equal(~a, ~x % 2**a.dtype.bits if a.dtype.kind == "u" else ~x, dtype)

        before = host(bits)
        assert ufunc(a, b, out=a) is a
        assert_equal(a, ufunc(x, y), dtype)
        own = a.bit_offset + np.tensordot(a.bit_strides, np.indices(shape), 1)
        own = (own[..., None] + np.arange(a.dtype.bits)).ravel()
        np.testing.assert_array_equal(np.delete(host(bits), own), np.delete(before, own))


def check_fused(rng, dtype, place=lambda x: x):
    """The products that have a kernel: by vectors, thin matrices, like vectors and bits."""
    (a, _, x), (b, _, y) = (random_array(rng, dtype, (32, 256), place, plain=True) for _ in "ab")
    if a.dtype.kind != "c":
        for floats in (np.float32, np.float64):
            thin = rng.integers(-9, 10, (256, 3)).astype(floats)
            w, values = place(native.asarray(thin)), x.astype(floats)
            assert_equal(a @ w[:, 0], values @ thin[:, 0])
            assert_equal(w[:32, 1] @ a, thin[:32, 1] @ values)
            assert_equal(a @ w, values @ thin)
            assert_equal(a.T @ w[:32], values.T @ thin[:32])
            assert_equal(w.T @ a.T, thin.T @ values.T)
    for axis in (0, 1):
        assert_equal(np.vecdot(a, a, axis=axis), np.vecdot(x, x, axis=axis))
    if a.dtype.kind in "biu" or a.device == "cpu":  # The GPU's stand-in has no BLAS.
        assert_equal(a @ b.T, x @ y.T)
        assert_equal(a.T[:24] @ b[:, 3:20], x.T[:24] @ y[:, 3:20])
        for axis in (0, 1):
            assert_equal(np.vecdot(a, b, axis=axis), np.vecdot(x, y, axis=axis))
            assert_equal(np.vecdot(a.conj(), a, axis=axis), np.vecdot(x.conj(), x, axis=axis))
