import numpy as np
import pytest

from anyarray._kernels import cpu
from tests.kernels.layouts import both_orders, random_shape, random_view
from tests.kernels.memory import Arena, View, dense, operand_of, parse

pytestmark = pytest.mark.usefixtures("path")

UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
NAMES = both_orders("u1", "i1", "u2", "i2", "i3", "u4", "i4", "i8", "u8", "i12", "u16", "i16")
NAMES += both_orders("i24", "i32", "u32")


def check(src: View, op: str, axes: tuple[int, ...], totals: np.ndarray) -> None:
    ufunc = UFUNCS[op]
    expected = ufunc(totals, ufunc.reduce(np.asarray(src.values(), np.int64), axes, keepdims=True))
    cpu.reduce(src.shape, operand_of(np.broadcast_to(totals, src.shape)), src.operand, op)
    assert np.array_equal(totals, expected), (src.shape, src.operand, axes)


def reduced(shape, axes):
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


@pytest.mark.parametrize("op", UFUNCS)
def test_any_axes_fold_into_what_the_totals_already_hold(rng, op):
    """As NumPy's reductions do with an initial value."""
    arena = Arena(rng)
    for name in NAMES * 15:
        src = random_view(arena, random_shape(rng), name, repeats=True)
        axes = tuple(axis for axis in range(len(src.shape)) if rng.random() < 0.6)
        shape = reduced(src.shape, axes)
        totals = np.array(rng.choice([-(2**40), 1, 2**40], shape), order=rng.choice(["C", "F"]))
        check(src, op, axes, np.flip(totals) if shape and rng.random() < 0.2 else totals)


@pytest.mark.parametrize("name", ["u1", "i4", "i8", "u8", "i16", "u16", "i32", "u32"])
@pytest.mark.parametrize("shape", [(600, 40), (70_000,)], ids=str)
def test_partial_sums_never_overflow(rng, name, shape):
    """Not even when every element is the furthest from zero."""
    kind, width, _ = parse(name)
    src = Arena(rng).place(shape, dense(shape, width), name)
    src.memory[:] = src.holding(np.full(shape, -1 << width - 1 if kind == "i" else -1))
    check(src, "sum", (0,), np.zeros(reduced(shape, (0,)), np.int64))


@pytest.mark.parametrize("op", UFUNCS)
@pytest.mark.parametrize("shape", [(600, 40), (5, 9000), (9000, 2)], ids=str)
@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)], ids=str)
def test_rows_that_outgrow_a_strip_or_a_buffer(rng, op, shape, axes):
    """The pieces join up."""
    for name in ("i4", "u12"):
        src = Arena(rng).place(shape, dense(shape, parse(name)[1]), name, 4)
        check(src, op, axes, np.full(reduced(shape, axes), 5000 if op == "min" else -9))


@pytest.mark.parametrize("name", [*NAMES, "i64", "u64"])
def test_fits_finds_a_single_misfit_wherever_it_lies(rng, name):
    kind, width, _ = parse(name)
    own = range(-(2 ** (width - 1)), 2 ** (width - 1)) if kind == "i" else range(2**width)
    for _ in range(12):
        bits, is_signed = int(rng.integers(1, min(width + 2, 64))), bool(rng.integers(2))
        room = range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if is_signed else range(2**bits)
        low, high = max(room[0], own[0]), min(room[-1], own[-1])
        shape = (int(rng.integers(1, 3)), int(rng.integers(1, 1200)))
        src = Arena(rng).place(shape, dense(shape, width), name)
        dst = Arena(rng).place(shape, dense(shape, bits), f"{'i' if is_signed else 'u'}{bits}")
        values = rng.choice(np.array([low, high, 0], f"{kind}8"), shape)
        for probe in (low, low - 1, high + 1, own[0], own[-1]):
            if probe in own:
                changed = values.copy()
                changed.flat[rng.integers(values.size)] = probe
                src.memory[:] = src.holding(changed)
                assert cpu.fits(shape, dst.operand, src.operand, False) == (probe in room)
                if bits != width:
                    assert cpu.fits(shape, dst.operand, src.operand, True) == (probe in room)
                    assert probe not in room or np.array_equal(dst.values(), changed)


@pytest.mark.parametrize("converts", [False, True])
@pytest.mark.parametrize("place", [0, 5 << 20, -1])
def test_fits_hears_from_every_thread(place, converts):
    values, out = np.full(16 << 20, -8, np.int8), np.zeros(8 << 20, np.uint8)
    dst = operand_of(out)._replace(strides=(4,), width=4, kind="i")
    assert cpu.fits(values.shape, dst, operand_of(values), converts)
    assert (out == 0x88 * converts).all()
    values[place] = 8
    assert not cpu.fits(values.shape, dst, operand_of(values), converts)
