"""Each CUDA kernel gives the bits that the CPU's does, and changes no others."""

import itertools
import zlib

import cupy
import numpy as np
import pytest

from anyarray._kernels import cpu, cuda
from anyarray._kernels.cu import program
from anyarray._kernels.interface import Operand
from tests.kernels.layouts import both_orders, random_integer_name, random_shape, random_view
from tests.kernels.levels import around, random_steps
from tests.kernels.memory import Arena, View, dense, operand_of, parse

FLOATS = ["f32", "f64"]
NAMES = [*both_orders("u1", "i2", "u3", "i4", "i8", "u12", "i16", "u24", "i32", "u64"), "i64"]
SCALES = [1.0, 1.0, -0.3, 7.0, 0.0, 1e-42, 2.0**126, 1e300, float("nan")]
_EDGES = [np.nan, np.inf, 0, 0.49999997, 1e-40, 2.0**-150, 2.0**24, 2.0**31, 2.0**63, 2.0**64, 3e38]
_MARGIN = 32  # bytes


@pytest.fixture(
    autouse=True, params=["forwards", pytest.param("backwards", marks=pytest.mark.needs_standin)]
)
def _thread_order(request, standin):
    """Were two threads to race, one of these orders would let the wrong one win."""
    if standin:
        standin.backwards = request.param == "backwards"


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that each order of threads meets other cases."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def launched(monkeypatch):
    """The C++ type of each kernel launched."""
    works = []

    def launch(work, *rest):
        works.append(work)
        program.launch(work, *rest)

    monkeypatch.setattr(cuda, "launch", launch)
    return works


class Twin:
    """A view's bytes on the GPU, aligned as they are on the host, between two margins."""

    def __init__(self, view):
        self.view, self.lead = view, _MARGIN + view.memory.ctypes.data % 16
        self.bytes = cupy.asarray(self._padded(), blocking=True)
        shift = self.bytes.data.ptr + self.lead - view.memory.ctypes.data
        self.operand = view.operand._replace(address=view.operand.address + shift)

    def _padded(self):
        return np.pad(self.view.memory, (self.lead, _MARGIN), constant_values=0x5A)

    def agrees(self):
        return np.array_equal(self.bytes.get(), self._padded())


def check(kernel, dst, src, *arguments):
    twins = Twin(dst), Twin(src)
    on_gpu = [cupy.asarray(x, blocking=True) if np.ndim(x) else x for x in arguments]
    getattr(cuda, kernel)(dst.shape, *(twin.operand for twin in twins), *on_gpu)
    getattr(cpu, kernel)(dst.shape, dst.operand, src.operand, *arguments)
    assert all(twin.agrees() for twin in twins), (dst.shape, dst.operand, src.operand, arguments)


def seed_floats(rng, view, width):
    """Random bits, with NaNs of any payload, stay among halves and edges near `width` bits."""
    if view.operand.kind == "f":
        halves = np.round(rng.uniform(0, 3 * 2.0**width, view.shape)) / 2
        chosen = np.where(rng.random(view.shape) < 0.7, halves, rng.choice(_EDGES, view.shape))
        chosen *= rng.choice([-1, 1], view.shape)
        with np.errstate(all="ignore"):
            values = np.where(rng.random(view.shape) < 0.2, view.values(), chosen)
            view.memory[:] = view.holding(values)


def check_elementwise(rng, kernel, dst, src, scale=None):
    seed_floats(rng, src, dst.operand.width)
    if kernel == "translate":
        check(kernel, dst, src, rng.integers(0, 2**64, 1 << src.operand.width, np.uint64))
    elif kernel == "quantize":
        check(kernel, dst, src, float(scale or rng.choice(SCALES)))
    elif kernel == "encode":
        steps = random_steps(rng, dst.operand.width)
        edges = steps[: steps.size // 2 - 1].view(np.float64)
        src.memory[:] = src.holding(rng.choice(around(edges, src.values().dtype), src.shape))
        check(kernel, dst, src, float(scale or rng.choice(SCALES)), steps)
    elif kernel == "shorten":  # With no scale that makes a NaN, whose sign would be anyone's.
        ties = (rng.integers(0, 2**16, 50, np.uint32) << 16 | 0x8000).view(np.float32)
        src.memory[:] = src.holding(rng.choice(around(ties, src.values().dtype), src.shape))
        check(kernel, dst, src, float(rng.choice([1, -0.3, 1e-42, 2.0**126])))
    else:
        check(kernel, dst, src)


# The general path

DRAWS = {
    "integer": random_integer_name,
    "common": lambda rng: str(rng.choice(NAMES)),
    "code": lambda rng: random_integer_name(rng, 8),
    "half": lambda rng: str(rng.choice(["u16", "u16be"])),
    "float": lambda rng: str(rng.choice(FLOATS)),
}


@pytest.mark.parametrize(
    ("kernel", "to", "source"),
    [
        ("convert", "integer", "integer"),
        ("convert", "common", "common"),
        ("convert", "float", "integer"),
        ("convert", "common", "float"),
        ("convert", "float", "float"),
        ("quantize", "integer", "float"),
        ("quantize", "common", "float"),
        ("translate", "common", "code"),
        ("encode", "code", "float"),
        ("shorten", "half", "float"),
    ],
)
def test_any_widths_and_layouts(rng, kernel, to, source):
    arenas = Arena(rng), Arena(rng)
    for _ in range(80):
        shape = random_shape(rng)
        dst = random_view(arenas[0], shape, DRAWS[to](rng))
        src = random_view(arenas[1], shape, DRAWS[source](rng), repeats=True)
        check_elementwise(rng, kernel, dst, src)


# The dense path. Each pair of formats, at each alignment, is a kernel to build.


def framed(arena, shape, name, skip):
    """Rows a multiple of 16 bytes apart, each of which starts `skip` elements past one."""
    kind, width, big = parse(name)
    strides = dense(shape, width, 128 + -shape[-1] * width % 128)
    operand = Operand(arena.bytes.ctypes.data, skip * width, strides, width, big, kind)
    return View(arena.bytes, shape, operand)


@pytest.mark.parametrize(
    ("kernel", "to", "source", "scale"),
    [
        ("convert", "i8", "i4", None),
        ("convert", "f32", "i4be", None),
        ("convert", "u8", "u1be", None),
        ("convert", "u16", "u12", None),
        ("convert", "f64", "i24be", None),
        ("convert", "u2", "i8", None),
        ("convert", "u10be", "u16", None),
        ("convert", "i7", "i3be", None),
        ("convert", "i64be", "u33", None),
        ("convert", "i4", "f32", None),
        ("convert", "f32", "f64", None),
        ("translate", "u32", "u2", None),
        ("translate", "u1be", "u8", None),
        ("quantize", "i4be", "f32", -0.3),
        ("quantize", "u8", "f32", 1),
        ("quantize", "i32", "f32", 7),
        ("quantize", "i12", "f64", 1),
        ("encode", "u4", "f32", 1),
    ],
)
def test_dense_rows_with_ragged_ends(rng, monkeypatch, launched, kernel, to, source, scale):
    """Wherever a row starts and ends, its middle goes by groups."""
    monkeypatch.setattr(cuda, "_DENSE_FROM", 0)
    arenas = Arena(rng, 4), Arena(rng, 4)
    for skip, rows in itertools.product([0, 1, 5], [1, 3]):
        shape = (rows, int(rng.integers(100, 300)))
        dst, src = framed(arenas[0], shape, to, skip), framed(arenas[1], shape, source, skip)
        launched.clear()
        check_elementwise(rng, kernel, dst, src, scale)
        assert launched[0].startswith("Dense<")


@pytest.mark.parametrize(("to", "source"), [("i8", "i4"), ("u16", "u12be")])
def test_reversed_rows_go_by_groups(rng, monkeypatch, launched, to, source):
    monkeypatch.setattr(cuda, "_DENSE_FROM", 0)
    for length in (256, 262):
        dst, src = (framed(Arena(rng, 4), (3, length), name, 0) for name in (to, source))
        pitch, step = src.operand.strides
        src.operand = src.operand._replace(offset=(length - 1) * step, strides=(pitch, -step))
        launched.clear()
        check("convert", dst, src)
        assert launched[0].startswith("Dense<")


@pytest.mark.parametrize(("dst_skip", "src_skip"), [(0, 2), (3, 1), (1, 0)])
def test_long_rows_that_are_aligned_unalike(rng, launched, dst_skip, src_skip):
    """Narrower accesses then serve, and a job this long takes them unasked."""
    dst = framed(Arena(rng, 20), (70_001,), "i8", dst_skip)
    check("convert", dst, framed(Arena(rng, 10), (70_001,), "i4", src_skip))
    assert launched[0].startswith("Dense<")


def test_rows_that_never_start_a_byte_together_go_by_elements(rng, launched):
    dst, src = (framed(Arena(rng, 10), (70_001,), "u4", skip) for skip in (0, 1))
    check("convert", dst, src)
    assert launched == ["General<Convert>"]


def test_threads_loop_over_more_items_than_the_grid_holds(rng, monkeypatch):
    monkeypatch.setattr(program, "_MOST_BLOCKS", 3)
    dst = framed(Arena(rng, 20), (70_001,), "i8", 0)
    check("convert", dst, framed(Arena(rng, 10), (70_001,), "i4", 0))


@pytest.mark.parametrize(("path", "length", "step"), [("General", 256, 8), ("Dense", 4096, 4)])
def test_the_end_of_more_elements_than_32_bits_can_count(
    rng, monkeypatch, launched, path, length, step
):
    """Only the job's last 256 items are run, so only their memory has to exist."""
    source, first = program.source, "(u64)blockIdx.x * blockDim.x"
    monkeypatch.setattr(program, "source", lambda w: source(w).replace(first, "job.items - 256"))
    monkeypatch.setattr(program, "_kernel", program._kernel.__wrapped__)
    monkeypatch.setattr(program, "_MOST_BLOCKS", 1)
    rows, columns = 3, 2**36

    def whole(end):
        (stride,) = end.strides
        pitch = stride * columns + 128
        before = (rows - 1) * pitch + stride * (columns - length)
        return end._replace(address=end.address - before // 8, strides=(pitch, stride))

    dst, src = framed(Arena(rng, 1), (length,), "i8", 0), framed(Arena(rng, 1), (length,), "i4", 0)
    src.operand = src.operand._replace(strides=(step,))
    twin, source_twin = Twin(dst), Twin(src)
    cuda.convert((rows, columns), whole(twin.operand), whole(source_twin.operand))
    cpu.convert(dst.shape, dst.operand, src.operand)
    assert [work.partition("<")[0] for work in launched] == [path]
    assert twin.agrees()


# Indices and reductions


@pytest.mark.parametrize("kernel", ["gather", "scatter"])
def test_rows_chosen_by_an_index(rng, kernel):
    """Some are chosen twice, and the last that is scattered wins."""
    arenas = Arena(rng, 256), Arena(rng, 256)
    for name in NAMES * 4:
        rows, *rest = random_shape(rng) or (1,)
        index = rng.integers(0, rows, int(rng.integers(1, 2 * rows + 1)))
        whole = random_view(arenas[0], (rows, *rest), name)
        picked = random_view(arenas[1], (index.size, *rest), name.removesuffix("be"))
        stride, *strides = whole.operand.strides
        indexed = View(whole.memory, picked.shape, whole.operand._replace(strides=(0, *strides)))
        operands = (picked, indexed) if kernel == "gather" else (indexed, picked)
        check(kernel, *operands, index * stride)


def test_columns_are_picked_in_bundles(rng, launched):
    arenas = Arena(rng), Arena(rng)
    for name in NAMES:
        whole, width = random_view(arenas[0], (40, 5), name), parse(name)[1]
        index, (stride, pitch) = rng.integers(0, 40, rng.integers(1, 150)), whole.operand.strides
        shape, phase = (index.size, 5), int(rng.choice([0, 0, 3]))
        picked = arenas[1].place(shape, (width, width * index.size), name, phase)
        indexed = View(whole.memory, shape, whole.operand._replace(strides=(0, pitch)))
        check("gather", picked, indexed, index * stride)
    assert set(launched) == {"Pick"}


@pytest.mark.parametrize("op", ["sum", "min", "max"])
def test_any_axes_fold_into_what_the_totals_hold(rng, op):
    arena = Arena(rng)
    for name in [name for name in NAMES if parse(name)[1] <= 32] * 8:
        src = random_view(arena, random_shape(rng), name, repeats=True)
        kept = [size if rng.random() < 0.4 else 1 for size in src.shape]
        totals = np.array(rng.choice([-(2**40), 1, 2**40], kept))
        operand = operand_of(np.broadcast_to(totals, src.shape))
        check("reduce", View(totals.reshape(-1).view(np.uint8), src.shape, operand), src, op)
