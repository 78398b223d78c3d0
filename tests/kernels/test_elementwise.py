"""The elementwise kernels. Comparing all of `dst`'s memory catches stray writes."""

import itertools

import numpy as np
import pytest

from anyarray._kernels import cpu
from tests.kernels.layouts import both_orders, random_integer_name, random_shape, random_view
from tests.kernels.levels import around, random_steps
from tests.kernels.memory import Arena, View, dense, parse
from tests.reference import read_bits, write_bits

pytestmark = pytest.mark.usefixtures("path")

PACKED = both_orders("u1", "i1", "u2", "i2", "u4", "i4", "u10", "i10", "u12", "i12", "i24", "u24")
LANES = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
SWAPPED = ["u8be", "i16be", "u16be", "i32be", "u32be", "i64be"]
FLOATS = ["f32", "f64"]


def pairs_of_views(rng, dst_names, src_names, *, each):
    """For each pair of names: one dense row, then `each` random layouts."""
    to, source = Arena(rng), Arena(rng)
    for dst, src in itertools.product(dst_names, src_names):
        row = (int(rng.integers(260, 400)),)
        yield to.place(row, (parse(dst)[1],), dst), source.place(row, (parse(src)[1],), src)
        for _ in range(each):
            shape = random_shape(rng)
            yield random_view(to, shape, dst), random_view(source, shape, src, repeats=True)


def fill_with_floats(rng, view: View, largest: float) -> None:
    """Halves, whole numbers and fractions, among the values at which conversions go wrong."""
    edges = [np.nan, np.inf, 0.0, 0.49999997, 1e-40, 2.0**31, 2.0**31 + 256, 2.0**63, 2.0**64, 3e38]
    values = rng.uniform(0, largest, view.shape)
    values = np.where(rng.random(view.shape) < 0.5, np.round(values * 2) / 2, values)
    values = np.where(rng.random(view.shape) < 0.1, rng.choice(edges, view.shape), values)
    view.memory[:] = view.holding(values * rng.choice([-1, 1], view.shape))


def check(kernel, dst: View, src: View, values, *arguments) -> None:
    expected = dst.holding(values)
    kernel(dst.shape, dst.operand, src.operand, *arguments)
    assert np.array_equal(dst.memory, expected), (dst.shape, dst.operand, src.operand)


def test_any_integers_agree_with_the_bit_by_bit_reference(rng):
    """The reference also vouches for `View`, on which the other tests rely."""
    to, source = Arena(rng), Arena(rng)
    for _ in range(150):
        shape = (int(rng.integers(1, 4)), int(rng.integers(1, 40)))
        dst = random_view(to, shape, random_integer_name(rng))
        src = random_view(source, shape, random_integer_name(rng), repeats=True)
        expected, (width, big, kind) = bytearray(dst.memory), src.operand[3:]
        for dst_bit, src_bit in zip(dst.starts().flat, src.starts().flat, strict=True):
            code = read_bits(src.memory, int(src_bit), width, big)
            value = code - (code >> width - 1 << width) if kind == "i" else code
            write_bits(expected, int(dst_bit), dst.operand.width, dst.operand.big, value)
        check(cpu.convert, dst, src, src.values())
        assert bytes(dst.memory) == expected


@pytest.mark.parametrize(
    ("dst_names", "src_names"),
    [
        pytest.param(["i8", "u16", "i32", "i64", *FLOATS], [*PACKED, "i3", "u25be"], id="unpack"),
        pytest.param(PACKED, ["i8", "u16", "i32", "i64"], id="pack"),
        pytest.param([*LANES[::2], *SWAPPED[::2], *FLOATS], LANES + SWAPPED, id="cast"),
        pytest.param(PACKED[::3], PACKED[1::3], id="repack"),
    ],
)
def test_integers_convert_as_numpy_casts_them(rng, dst_names, src_names):
    """They wrap into integers, and round into floats."""
    for dst, src in pairs_of_views(rng, dst_names, src_names, each=4):
        check(cpu.convert, dst, src, src.values())


@pytest.mark.parametrize("name", both_orders("u1", "u3", "u4", "u8", "u12", "u64"))
def test_a_row_is_copied_or_filled_between_any_two_bit_positions(rng, name):
    """The bits that share its first and last bytes stay as they were."""
    to, source, width = Arena(rng, 2), Arena(rng, 2), parse(name)[1]
    for dst_phase, src_phase, step in itertools.product(range(8), range(8), (width, 0)):
        shape = (int(rng.integers(32, 300)),)
        src = source.place(shape, (step,), name, src_phase)
        check(cpu.convert, to.place(shape, (width,), name, dst_phase), src, src.values())


@pytest.mark.parametrize(
    ("dst_name", "src_name"),
    [("i8", "i4"), ("f32", "u2be"), ("i4", "i4"), ("u16", "u12"), ("i32", "i24"), ("i64", "i64")],
)
@pytest.mark.parametrize("shape", [(290, 19), (18, 530), (2, 9000), (9000, 2)], ids=str)
@pytest.mark.parametrize("layout", ["transposed", "dense", "filled"])
def test_rows_that_outgrow_a_tile_a_strip_or_a_buffer(rng, dst_name, src_name, shape, layout):
    """The pieces join up."""
    width = parse(src_name)[1]
    strides = {"transposed": dense(shape[::-1], width)[::-1], "dense": dense(shape, width)}
    src = Arena(rng).place(shape, strides.get(layout, (0, 0)), src_name, width % 8)
    dst = Arena(rng).place(shape, dense(shape, parse(dst_name)[1]), dst_name)
    check(cpu.convert, dst, src, src.values())


@pytest.mark.parametrize("name", both_orders("u1", "i2", "u3", "i4", "u8", "i12", "i24", "u32"))
def test_reversed_rows_of_any_length_at_any_bit(rng, name):
    """Long ones are mirrored in several pieces."""
    to, source, width = Arena(rng), Arena(rng), parse(name)[1]
    for dst_name, phase in itertools.product(["i8", "i32", "f32", name], [0, rng.integers(8)]):
        shape = (int(rng.integers(8, rng.choice([100, 20_000 // width + 5000]))),)
        src = source.place(shape, (-width * int(rng.choice([1, 1, 2])),), name, int(phase))
        check(cpu.convert, to.place(shape, (parse(dst_name)[1],), dst_name), src, src.values())


def test_floats_truncate_then_wrap(rng):
    """NaN, and what no int64 holds, give 0."""
    names = [*both_orders("u1", "i2", "i4", "u12"), "i8", "u8", "i16", "i32", "u64"]
    for dst, src in pairs_of_views(rng, names, FLOATS, each=4):
        fill_with_floats(rng, src, 2.0 ** rng.choice([4, 10, 40]))
        with np.errstate(invalid="ignore"):  # Overlapping writes can leave signalling NaNs.
            values = np.where(np.abs(src.values()) < 2.0**63, src.values(), 0).astype(np.int64)
        check(cpu.convert, dst, src, values)


def test_floats_convert_to_floats(rng):
    """As C rounds them."""
    for dst, src in pairs_of_views(rng, FLOATS, FLOATS, each=10):
        fill_with_floats(rng, src, 1e6)
        check(cpu.convert, dst, src, src.values())


def test_quantize_rounds_half_to_even_and_saturates(rng):
    """The product is formed in the source's precision, and NaN gives 0."""
    names = [*both_orders("u1", "i1", "u2", "i2", "u4", "i4", "i12", "i24"), *LANES, "i16be"]
    for dst, src in pairs_of_views(rng, names, FLOATS, each=3):
        width, signed = dst.operand.width, dst.operand.kind == "i"
        least, most = -signed << width - 1, (1 << width - signed) - 1
        fill_with_floats(rng, src, 1.5 * most + 2)
        scale = float(rng.choice([1, 1, -0.3, 7]))
        with np.errstate(over="ignore"):
            rounded = np.nan_to_num(np.rint(src.values() * scale))
        codes = [min(max(int(x), least), most) % 2**width for x in rounded.flat]
        check(cpu.quantize, dst, src, np.array(codes, np.uint64).reshape(dst.shape), scale)


@pytest.mark.parametrize("source", FLOATS)
@pytest.mark.parametrize("name", ["u1", "u2be", "u3", "i4", "u6", "u8"])
def test_encode_counts_the_edges_below_each_product(rng, name, source):
    """However closely edges crowd, and whether or not a float32 can hold them."""
    arenas, (_, width, _) = (Arena(rng), Arena(rng)), parse(name)
    for trial in range(12):
        shape = random_shape(rng) if trial % 3 == 0 else (int(rng.integers(1024, 2000)),)
        dst = random_view(arenas[0], shape, name)
        src = random_view(arenas[1], shape, source, repeats=True)
        steps, scale = random_steps(rng, width), float(rng.choice([1, 1, -0.5, 0.3]))
        edges, codes = steps[: 2**width - 1].view(np.float64), steps[2**width - 1 :]
        with np.errstate(all="ignore"):
            src.memory[:] = src.holding(
                rng.choice(around(edges / scale, src.values().dtype), shape)
            )
            products = (src.values() * scale).astype(np.float64)
        ranks = np.where(np.isnan(products), -1, (products[..., None] > edges).sum(-1))
        check(cpu.encode, dst, src, codes[ranks], scale, steps)


def test_shorten_rounds_once_to_the_nearest_finite_bfloat16(rng):
    """Ties go to even, and a NaN keeps its sign."""
    ties = (np.arange(0x7F7F, dtype=np.uint32) << 16 | 0x8000).view(np.float32).astype(np.float64)
    for dst, src in pairs_of_views(rng, ["u16", "u16be"], FLOATS, each=8):
        points = np.append(rng.choice(ties, 50), [ties[0], 3.4e38]) * rng.choice([-1, 1], 52)
        scale = float(rng.choice([1, 1, -2, 0.3]))
        with np.errstate(all="ignore"):
            src.memory[:] = src.holding(rng.choice(around(points, src.values().dtype), src.shape))
            products = (src.values() * scale).astype(np.float64)
        low, high = (ties.searchsorted(abs(products), side) for side in ("left", "right"))
        codes = np.where(np.isnan(products), 0x7FC0, np.where(low % 2, high, low))
        check(cpu.shorten, dst, src, codes + 0x8000 * np.signbit(products), scale)


def test_translate_writes_the_low_bits_of_each_entry(rng):
    """Codes are read without a sign, whatever their kind."""
    dst_names = ["u1", "i4be", "i8", "u16", "u32", "u32be", "u64"]
    src_names = both_orders("u1", "i2", "u3", "i4", "u6", "i8")
    for dst, src in pairs_of_views(rng, dst_names, src_names, each=4):
        table = rng.integers(0, 2**64, 1 << src.operand.width, np.uint64)
        check(cpu.translate, dst, src, table[src.codes()], table)


def test_bools_pack_into_bits(rng):
    """Any byte but 0 is true."""
    table = (np.arange(256) != 0).astype(np.uint64)
    for dst, src in pairs_of_views(rng, ["u1", "u1be"], ["u8"], each=30):
        src.memory[:] = rng.choice([0, 0, 0, 0, 1, 2, 128, 255], src.memory.size)
        check(cpu.translate, dst, src, src.codes() != 0, table)
