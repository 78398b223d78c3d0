"""Random native arrays, beside the values that a bit-by-bit decoder finds in their bytes."""

import re
from typing import NamedTuple

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

from anyarray import DType, native
from tests.reference import read_bits

LEVELS = [-3.25, -1.0, 1.0, 3.25]
TABLES = {
    DType.lookup(LEVELS): LEVELS,
    DType.lookup(LEVELS, endian="big", complex=True): LEVELS,
    DType.lookup(range(-8, 8)): list(range(-8, 8)),
    DType.lookup([5, -200], endian="big"): [5, -200],
}
_INTEGER_STEMS = "int1 uint1 int2 uint2 uint3 int4 uint4 int7 int8 uint8 uint10 int12 uint12 int16"
_INTEGER_STEMS += " int24 uint31 int32 uint32 int64 uint64"
_OTHER_STEMS = "bool1 bool float16 float32 float64 bfloat16 float8_e4m3fn float8_e5m2 float6_e2m3fn"
_OTHER_STEMS += " float4_e2m1fn"
_COMPLEX_STEMS = "complex_int4 complex_uint8 complex_int16 complex_float16 complex64 complex128"


def _both_ways(stems):
    return [DType(stem + suffix) for stem in stems.split() for suffix in ("", "_be")]


INTEGERS = _both_ways(_INTEGER_STEMS)
REAL = INTEGERS + _both_ways(_OTHER_STEMS) + [table for table in TABLES if table.kind != "c"]
COMPLEX = _both_ways(_COMPLEX_STEMS) + [table for table in TABLES if table.kind == "c"]
DTYPES = REAL + COMPLEX


def is_packed(dtype):
    return not re.fullmatch(r"(bool|u?int(8|16|32|64)|float\d+|complex\d+)(_be)?", dtype.name)


def widened(values, dtype):
    """The unpacked `values` of `dtype`, in the dtype that arithmetic on them should run in."""
    if not is_packed(dtype) or dtype.kind == "b":
        return values
    return values.astype(np.int64 if dtype.kind in "iu" else np.result_type(values, np.float32))


def component_width(dtype):
    return dtype.bits // 2 if dtype.kind == "c" else dtype.bits


def _decode_component(code, dtype):
    width, stem = component_width(dtype), dtype.name.removeprefix("complex_").removesuffix("_be")
    if dtype.name.startswith(("lookup", "complex_lookup")):
        return TABLES[dtype][code]
    if stem.startswith(("uint", "bool")):
        return code
    if stem.startswith("int"):
        return code - (code >> (width - 1) << width)
    is_builtin = re.fullmatch(r"(float|complex)\d+", stem)
    floats = f"float{width}" if is_builtin else getattr(ml_dtypes, stem)
    with np.errstate(invalid="ignore"):
        return float(np.array(code, f"u{(width + 7) // 8}").view(floats).astype(float))


def decode(buffer, dtype, starts):
    """The values of the elements that start at these bits."""
    width, big = component_width(dtype), dtype.endian == "big"
    values = np.empty(starts.shape, dtype.unpacked)
    for index, start in np.ndenumerate(starts):
        parts = [
            _decode_component(read_bits(buffer, int(start) + skip, width, big), dtype)
            for skip in range(0, dtype.bits, width)
        ]
        values[index] = complex(*parts) if dtype.kind == "c" else parts[0]
    return values


class Case(NamedTuple):
    array: native.NativeArray
    buffer: np.ndarray
    starts: np.ndarray  # the first bit of each element

    def values(self):
        """What the buffer holds now."""
        values = decode(self.buffer, self.array.dtype, self.starts)
        return np.asarray(values.conj()) if self.array.conjugated else values

    def outside(self):
        """The bits of the buffer that belong to no element."""
        order = self.array.dtype.endian
        covered = self.starts.reshape(-1, 1) + np.arange(self.array.dtype.bits)
        return np.delete(np.unpackbits(self.buffer, bitorder=order), covered.ravel())


# Each draw from Hypothesis costs more than most calls under test, so it draws only a dtype, a rank
# and a seed. The seed's generator makes the other choices, with the edge cases weighted up.
randoms = st.randoms(use_true_random=True)
_RANKS = st.sampled_from([0, 1, 1, 2, 2, 3, 3])


def _layout(choose, shape, bits, writable):
    """Strides, and the bits to leave before the lowest element."""
    is_dense = choose.random() < 0.15
    unit = 0 if is_dense else choose.choice([1, 8, bits])  # of gaps and offsets
    signs = [1] if is_dense else [1, 1, 1, -1] if writable else [1, 1, -1, 0]
    axes = range(len(shape))
    strides, span = [0] * len(shape), bits
    for axis in axes[::-1] if choose.random() < 0.3 else choose.sample(axes, len(axes)):
        step = span + unit * choose.choice([0, 0, 1, 3])
        strides[axis] = step * choose.choice(signs)
        span = step * max(shape[axis], 1)
    return strides, unit * choose.choice([0, 0, *range(10)])


@st.composite
def cases(draw, dtypes=DTYPES, shape=None, *, writable=False, tame=False):
    """An array in any layout. A `writable` one has no two elements in one place.

    The floats of a `tame` one are small whole numbers, so that no sum of them is rounded.
    """
    dtype, choose = dtypes[draw(st.integers(0, len(dtypes) - 1))], draw(randoms)
    if shape is None:
        shape = tuple(choose.choices([1, 2, 3, 3, 4, 5, 9, 0], k=draw(_RANKS)))
    strides, lead = _layout(choose, shape, dtype.bits, writable)
    starts = np.tensordot(np.array(strides, int), np.indices(shape), 1).astype(int)
    offset = lead - starts.min(initial=0)
    starts = np.asarray(starts + offset)
    nbytes = -(-max(starts.max(initial=0) + dtype.bits, offset) // 8)
    random = np.random.default_rng(choose.getrandbits(32))
    buffer = random.integers(0, 256, nbytes, np.uint8)
    array = native.frombuffer(buffer, dtype, shape, bit_offset=offset, bit_strides=strides)
    if dtype.bits == 8 and dtype.kind == "b":
        array[...] = random.integers(0, 2, shape)
    elif tame and "float" in dtype.name.replace("complex64", "float").replace("x128", "float"):
        whole = random.integers(0, 4, (2, *shape))
        array[...] = whole[0] + 1j * whole[1] if dtype.kind == "c" else whole[0]
    return Case(array.conj() if choose.random() < 0.5 else array, buffer, starts)


def assert_same(actual, expected, dtype=None):
    """A native array has these values, this shape, and `dtype` or else that of `expected`."""
    expected = np.asarray(expected)
    assert isinstance(actual, native.NativeArray)
    assert actual.dtype == (expected.dtype if dtype is None else dtype)
    values = np.asarray(actual)
    for part in (np.real, np.imag):  # apart, since a NaN in either would hide the other
        np.testing.assert_array_equal(part(values), part(expected), strict=True)
