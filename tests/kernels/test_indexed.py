"""`gather` and `scatter`."""

import numpy as np
import pytest

from anyarray._kernels import cpu
from tests.kernels.layouts import both_orders, random_shape, random_view
from tests.kernels.memory import Arena, dense, operand_of, parse

pytestmark = pytest.mark.usefixtures("path")

NAMES = both_orders("u1", "i4", "u7", "u8", "u12", "u32", "u64")


def cases(rng):
    """A view of all the rows, an index that repeats some, and a view of as many rows as that."""
    whole_arena, picked_arena = Arena(rng, 256), Arena(rng, 256)
    for name in NAMES * 12:
        shape = random_shape(rng) or (1,)
        index = rng.integers(0, shape[0], int(rng.integers(1, 2 * shape[0] + 1)))
        other_order = name.removesuffix("be") if rng.random() < 0.2 else name
        whole = random_view(whole_arena, shape, name)
        yield whole, index, random_view(picked_arena, (index.size, *shape[1:]), other_order)


def indexed(view, index):
    """The operand and offsets that pick rows of `view`."""
    stride, *rest = view.operand.strides
    return view.operand._replace(strides=(0, *rest)), index * stride


def test_gather_reads_the_rows_that_numpy_does(rng):
    """Rows may be single elements, and offsets may be negative."""
    for whole, index, picked in cases(rng):
        expected = picked.holding(whole.codes()[index])
        src, offsets = indexed(whole, index)
        cpu.gather(picked.shape, picked.operand, src, offsets)
        assert np.array_equal(picked.memory, expected), (picked.shape, picked.operand, src)


@pytest.mark.parametrize("name", [*NAMES, "u25", "u26be", "u58", "u61be"])
def test_gather_picks_columns(rng, name):
    """As for `x[..., index]`, where the result is dense along the indexed axis."""
    arenas, width = (Arena(rng, 256), Arena(rng, 256)), parse(name)[1]
    for rows, count in [((), 2500), ((3,), 2100), ((700,), 3), ((2, 50), 45), ((9,), 300)]:
        whole = random_view(arenas[0], (int(rng.integers(1, 90)), *rows), name, repeats=True)
        index = rng.integers(0, whole.shape[0], count)
        *pitches, _ = dense((*rows, count), width, int(rng.choice([0, 0, 5])))
        picked = arenas[1].place((count, *rows), (width, *pitches), name, int(rng.choice([0, 3])))
        expected = picked.holding(whole.codes()[index])
        cpu.gather(picked.shape, picked.operand, *indexed(whole, index))
        assert np.array_equal(picked.memory, expected), (picked.shape, whole.operand)


def test_gather_reaches_further_than_32_bits_can_count():
    """Only the pages that are read need to exist."""
    src, dst = np.zeros(2**29 + 9, np.uint8), np.zeros((2, 80), np.uint8)[:, :64].T
    places = np.resize([0, 2**28, 2**29], 64)
    src[places] = places // 2**28 + 1
    cpu.gather(dst.shape, operand_of(dst), operand_of(src)._replace(strides=(0, 64)), 8 * places)
    assert np.array_equal(dst, src[places[:, None] + [0, 8]])


def test_scatter_writes_rows_in_order(rng):
    """So the last of equal rows wins."""
    for whole, index, picked in cases(rng):
        codes = whole.codes()
        for row, values in zip(index, picked.codes(), strict=True):
            codes[row] = values
        expected = whole.holding(codes)
        dst, offsets = indexed(whole, index)
        cpu.scatter(picked.shape, dst, picked.operand, offsets)
        assert np.array_equal(whole.memory, expected), (picked.shape, dst, picked.operand)
