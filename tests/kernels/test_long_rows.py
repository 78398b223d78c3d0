"""Rows long enough to be cut at a cache line, and jobs large enough to bypass the cache."""

import numpy as np
import pytest

from anyarray._kernels import cpu
from anyarray._kernels.interface import Operand
from tests.kernels.memory import parse

NONZERO = (np.arange(256) != 0).astype(np.uint64)
LEVELS = np.array([-3, -1, 1, 3], np.float32).view(np.uint32).astype(np.uint64)
# One for each loop that can stream: the kernel, `dst`, `src`, and the kernel's last argument.
JOBS = [
    ("convert", "i8", "i4"),
    ("convert", "u8", "u1be"),
    ("convert", "u8", "u6"),
    ("convert", "u16", "u12"),
    ("convert", "i32", "i24be"),
    ("convert", "f32", "i4"),
    ("convert", "i4", "i8"),
    ("convert", "u2be", "u8"),
    ("translate", "u32", "u2", LEVELS),
    ("translate", "u1be", "u8", NONZERO),
    ("quantize", "i4", "f32", 3.0),
    ("quantize", "i16", "f32", 3.0),
]


@pytest.fixture(scope="module")
def noise():
    return np.random.default_rng(0).standard_normal(17 << 20, np.float32).view(np.uint8)


@pytest.mark.parametrize(("rows", "padding"), [(1, 0), (9, 11)], ids=["dense", "padded"])
@pytest.mark.parametrize("job", JOBS, ids=lambda job: "-".join(job[:3]))
def test_a_huge_job_writes_what_its_short_pieces_do(noise, job, rows, padding):
    """Wherever in a cache line a row starts, and with every bit around it left alone."""
    kernel, *names = job[:3]
    formats = [parse(name) for name in names]
    length = 2**29 // sum(width for _, width, _ in formats) // rows + 77
    piece = 4000  # elements; too few for a long row, even of 32 bits

    def run(memory, shape, start):
        dst, src = (
            Operand(
                array.ctypes.data,
                start * width,
                ((length + padding) * width, width),
                width,
                big,
                kind,
            )
            for array, (kind, width, big) in zip((memory, noise), formats, strict=True)
        )
        getattr(cpu, kernel)(shape, dst, src, *job[3:])

    whole, pieces = noise.copy(), noise.copy()
    run(whole, (rows, length), 0)
    for start in range(0, length, piece):
        run(pieces, (rows, min(piece, length - start)), start)
    assert np.array_equal(whole, pieces)
