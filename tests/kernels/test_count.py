import numpy as np
import pytest

from anyarray._kernels import cpu
from tests.kernels.layouts import both_orders, random_shape, random_view
from tests.kernels.memory import Arena, View, dense, operand_of, parse

pytestmark = pytest.mark.usefixtures("path")

FAST = both_orders("u1", "u2", "u4")


def expected_counts(src: View, axes: tuple[int, ...]) -> np.ndarray:
    """With the axes kept, and the codes last."""
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(src.shape))
    slices, codes = np.arange(np.prod(shape, dtype=int)).reshape(shape), 1 << src.operand.width
    places = slices * codes + src.codes().astype(np.int64)
    return np.bincount(np.ravel(places), minlength=slices.size * codes).reshape(*shape, codes)


def check(rng, src: View, axes: tuple[int, ...], first: int | None = None) -> None:
    first = int(rng.integers(2)) if first is None else first
    expected = expected_counts(src, axes)[..., first:] + 7
    totals = np.full(expected.shape, 7, order=rng.choice(["C", "F"]))
    dst = operand_of(np.broadcast_to(totals[..., 0], src.shape))
    cpu.count(src.shape, dst, src.operand, 8 * totals.strides[-1], first)
    assert np.array_equal(totals, expected), (src.shape, src.operand, axes, first)


def test_codes_in_any_layout_are_added_to_the_totals(rng):
    """Along any axes, as `np.bincount` counts them."""
    arena = Arena(rng)
    for name in (FAST * 3 + both_orders("u3", "u5", "u6", "u7", "u8")) * 8:
        src = random_view(arena, random_shape(rng), name, repeats=True)
        check(rng, src, tuple(axis for axis in range(len(src.shape)) if rng.random() < 0.6))


@pytest.mark.parametrize("name", [*FAST, "u8"])
def test_rows_and_columns_may_start_and_end_within_a_word(rng, name):
    """These shapes reach the ends of vectors and strips, and the joining of short rows."""
    arena, width = Arena(rng), parse(name)[1]
    for shape in [(17, 8500 // width), (270, 301 // width), (70, 97), (23_000 // width, 3)]:
        for phase, padding in [(0, 0), (8 - width, width * int(rng.integers(1, 9)))]:
            src = arena.place(shape, dense(shape, width, padding), name, phase)
            check(rng, src, (0,))
            check(rng, src, (1,))


@pytest.mark.parametrize("words", [1, 2, 3, 4, 8, 21])
def test_the_ones_in_rows_of_whole_words_are_counted(rng, words):
    """Hamming distances have loops of their own."""
    shape = (9, 64 * words)
    for padding in (0, 8):
        check(rng, Arena(rng).place(shape, dense(shape, 1, padding), "u1"), (1,), first=1)


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("axis", [0, 1])
def test_narrow_counters_never_overflow(width, axis):
    """Not even when every bit is set."""
    shape = (66_000, 256 // width) if axis == 0 else (2, 66_000)
    memory = np.full((shape[0], shape[1] * width // 8 + 1), 255, np.uint8)
    src = operand_of(memory)._replace(width=width, strides=(8 * memory.strides[0], width))
    totals = np.zeros((1 << width, shape[1 - axis]), np.int64)
    dst = operand_of(np.broadcast_to(np.expand_dims(totals[0], axis), shape))
    cpu.count(shape, dst, src, 8 * totals.strides[0], 0)
    assert (totals[-1] == 66_000).all()
    assert not totals[:-1].any()


def test_wide_codes_are_refused():
    """Their totals would lie beyond the table."""
    operand = operand_of(np.zeros(1, np.int64))
    with pytest.raises(ValueError, match="codes of at most 8 bits"):
        cpu.count((1,), operand, operand, 64, 0)
