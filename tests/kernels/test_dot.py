"""`dot` gives the sums that NumPy finds from the decoded elements, on every path."""

import numpy as np
import pytest

from anyarray._kernels import cpu
from tests.kernels.layouts import both_orders, random_view
from tests.kernels.memory import Arena, operand_of, parse

pytestmark = pytest.mark.usefixtures("path")


def tables(rng, width):
    """Unsigned, signed, biased and arbitrary values, all whole so that no sum is rounded."""
    codes, half = np.arange(2.0**width), 2 ** (width - 1)
    return [
        codes - 100 * (width == 8),
        np.roll(codes - half, half),
        codes - half,
        rng.integers(-99, 99, codes.size) * 1.0,
    ]


def decoded(view, values):
    return view.values() if values is None else values[view.codes()]


def check(shape, a, b, a_values, b_values, single):
    sums = np.full(shape[:2], 3.0)
    cpu.dot(shape, a.operand, b.operand, a_values, b_values, sums, single)
    expected = 3 + (decoded(a, a_values) * decoded(b, b_values)).sum(axis=2)
    np.testing.assert_array_equal(sums, expected)


def whole_floats(arena, shape, strides, name):
    view = arena.place(shape, strides, name)
    floats = view.memory.view(f"f{view.operand.width // 8}")
    floats[:] = arena.rng.integers(-9, 10, floats.size)
    return view


@pytest.mark.parametrize("name", both_orders("u1", "u2", "u4", "u8"))
@pytest.mark.parametrize("across", [False, True])
def test_lines_of_whole_bytes_by_weights_and_by_like_lines(rng, name, across):
    width, first, second = parse(name)[1], Arena(rng, 32), Arena(rng, 32)
    for values in tables(rng, width):
        lines, length = int(rng.choice([1, 3, 33])), int(rng.integers(256, 330))
        pitch = (length * width + 7) // 8 * 8 + 8 * int(rng.integers(3))
        shape = (2, length, lines) if across else (2, lines, length)
        strides = (0, width, pitch) if across else (0, pitch, width)
        a = first.place(shape, strides, name)
        check(shape, a, second.place(shape, strides, name), values, values, True)
        check(shape, a, second.place(shape, (8, 0, width), name), values, -values, True)
        for bits in (32, 64):
            weights = whole_floats(second, shape, (bits, 0, 2 * bits), f"f{bits}")
            check(shape, a, weights, values, None, bits == 32)


def test_any_layout(rng):
    first, second = Arena(rng), Arena(rng)
    for _ in range(40):
        shape = tuple(int(rng.integers(1, most)) for most in (3, 9, 90))
        names = rng.choice(both_orders("u1", "u2", "u3", "u4", "u7", "u8"), 2)
        a = random_view(first, shape, names[0], repeats=True)
        b = random_view(second, shape, names[1], repeats=True)
        values = [tables(rng, x.operand.width)[rng.integers(4)] for x in (a, b)]
        check(shape, a, b, *values, bool(rng.integers(2)))


@pytest.mark.parametrize("shape", [(1, 2, 20_000), (1, 4200, 2), (1, 32, 5000)])
def test_long_sums_of_large_products_are_exact_in_single_precision(rng, shape):
    """Lines are longer than a chunk, and their sums are far beyond 2**24."""
    codes = rng.integers(120, 128, shape, np.uint8)
    codes = codes if shape[1] == 2 else np.asfortranarray(codes)
    sums, values = np.zeros(shape[:2]), np.arange(256.0)
    cpu.dot(shape, operand_of(codes), operand_of(codes), values, values, sums, True)
    np.testing.assert_array_equal(sums, (codes.astype(int) ** 2).sum(axis=2))


def test_an_infinite_value_counts_only_if_its_code_occurs():
    zeros, sums = np.zeros((1, 1, 64), np.uint8), np.zeros((1, 1))
    bits, values = operand_of(zeros)._replace(strides=(0, 0, 1), width=1), np.array([2, np.inf])
    cpu.dot((1, 1, 512), bits, bits, values, values, sums, True)
    assert sums.item() == 4 * 512


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": np.zeros(255)}, "expected 256 aligned"),
        ({"sums": np.zeros(1)}, "expected 2 aligned"),
        ({"sums": np.frombuffer(bytes(16))}, "expected writable sums"),
        ({"codes": np.zeros((1, 2, 3), np.uint16)}, "codes of at most 8 bits"),
        ({"codes": np.zeros((2, 3), np.uint8)}, "expected 3 axes, got 2"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    given = {"codes": np.zeros((1, 2, 3), np.uint8), "values": np.zeros(256), "sums": np.zeros(2)}
    codes, values, sums = (given | change).values()
    with pytest.raises(ValueError, match=message):
        cpu.dot(codes.shape, operand_of(codes), operand_of(codes), values, values, sums, False)
