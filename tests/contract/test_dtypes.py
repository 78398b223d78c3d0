import copy
import pickle

import array_api_strict
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import anyarray as aa
from anyarray import DType, dtype
from anyarray._contract.dtypes.encoding import SMALL_FLOATS
from anyarray._contract.markers import MEMBERS

NUMPY_DTYPES = [
    np.dtype(char).newbyteorder(order) for char in "?bhilqBHILQefdgFDG" for order in "<>"
]


@pytest.mark.parametrize("theirs", NUMPY_DTYPES, ids=str)
def test_numpy_twins(theirs):
    """Each of NumPy's dtypes reads, compares, hashes and converts back as itself."""
    ours = dtype(theirs)
    assert (ours.bits, ours.kind) == (theirs.itemsize * 8, theirs.kind)
    assert ours.unpacked == theirs.newbyteorder("=")
    assert ours == theirs
    assert theirs == ours
    assert ours == theirs.str == dtype(ours.name)
    assert hash(ours) == hash(theirs)
    assert np.dtype(ours) == theirs


@pytest.mark.parametrize(
    "spelling",
    [
        "float32",
        "FLOAT32",
        "f4",
        np.float32,
        jnp.float32,
        torch.float32,
        array_api_strict.float32,
        aa.Float32,
        np.ones(1, "f4"),
        torch.ones(1),
    ],
    ids=repr,
)
def test_spellings(spelling):
    """Every library's way to say float32 is read."""
    assert dtype(spelling).name == "float32"


@pytest.mark.parametrize(
    ("name", "canonical", "bits", "kind", "unpacked"),
    [
        ("i4", "int32", 32, "i", "int32"),
        ("int4", "int4", 4, "i", "int8"),
        ("UInt12_BE", "uint12_be", 12, "u", "uint16"),
        ("int24", "int24", 24, "i", "int32"),
        ("bool1", "bool1", 1, "b", "bool"),
        ("longlong", "int64", 64, "i", "int64"),
        ("complex_int4_be", "complex_int4_be", 8, "c", "complex64"),
        ("complex_int25", "complex_int25", 50, "c", "complex64"),
        ("complex_uint25", "complex_uint25", 50, "c", "complex128"),
        ("complex_float16", "complex_float16", 32, "c", "complex64"),
        ("complex_float32", "complex64", 64, "c", "complex64"),
        ("bfloat16", "bfloat16", 16, "f", "float32"),
        ("float4_e2m1fn", "float4_e2m1fn", 4, "f", "float16"),
    ],
)
def test_names(name, canonical, bits, kind, unpacked):
    """A name spells the bits, and survives pickling and copying."""
    found = dtype(name)
    assert (found.name, found.bits, found.kind, found.unpacked) == (canonical, bits, kind, unpacked)
    assert pickle.loads(pickle.dumps(found)) == copy.deepcopy(found) == found


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_small_floats_unpack_to_the_smallest_exact_float(name):
    """Checked on every code, against ml_dtypes."""
    ours, theirs = dtype(name), np.dtype(getattr(ml_dtypes, name))
    assert ours == theirs
    assert hash(ours) == hash(theirs)
    assert ours.bits == ml_dtypes.finfo(theirs).bits
    with np.errstate(all="ignore"):
        values = np.arange(2**ours.bits, dtype=f"u{theirs.itemsize}").view(theirs).astype("f8")
        exact = [
            f for f in ("f2", "f4") if np.array_equal(values.astype(f), values, equal_nan=True)
        ]
    assert ours.unpacked == exact[0]


@pytest.mark.parametrize("name", ["int4", "uint12", "bool1", "complex_int8", "float4_e2m1fn"])
def test_numpy_refuses_other_layouts(name):
    """`np.dtype` never swaps in a dtype of another size."""
    with pytest.raises(TypeError):
        np.dtype(dtype(name))
    assert np.dtype("int8") != dtype(name)


def test_inequality():
    """Endianness counts, and what is no dtype is simply unequal."""
    assert dtype("int4") != "int4_be"
    assert dtype("float32") != ">f4"
    assert all(dtype("float64") != other for other in (None, "nonsense", 1.5, np.ones(1).shape))


def test_immutability():
    """Dtypes are shared, so none may change."""
    with pytest.raises(AttributeError):
        dtype("int4").name = "int8"


@pytest.mark.parametrize(("name", "member"), MEMBERS.items())
def test_member_markers(name, member):
    """A member matches its own dtype in either endianness, and no other member's."""
    assert dtype(member) == name
    assert dtype(f"{name}_be").matches(member)
    assert [other for other in MEMBERS.values() if dtype(name).matches(other)] == [member]


@pytest.mark.parametrize(
    ("spec", "family"),
    [
        ("int12", aa.SignedInteger),
        ("uint3", aa.UnsignedInteger),
        ("longdouble", aa.Floating),
        ("float8_e4m3fn", aa.Floating),
        ("complex_uint8", aa.ComplexInteger),
        ("complex_float16", aa.ComplexFloating),
        ("bool1", aa.Bool),
        (DType.lookup([-1.0, 1.0]), aa.Floating),
        (DType.lookup([-1, 1]), aa.SignedInteger),
    ],
)
def test_other_dtypes_match_their_family(spec, family):
    """They match the family and its ancestors, and nothing else."""
    markers = [
        m for m in vars(aa).values() if isinstance(m, type) and issubclass(m, aa.Number | aa.Bool)
    ]
    assert {m for m in markers if dtype(spec).matches(m)} == set(family.__mro__) & set(markers)


def test_lookup():
    """A table is part of the dtype's value."""
    levels = [-3.3, -1, 1, np.nan]
    table = DType.lookup(levels, complex=True, endian="big")
    assert (table.bits, table.kind, table.endian, table.unpacked) == (4, "c", "big", "complex64")
    again = pickle.loads(pickle.dumps(table))
    assert (again, hash(again)) == (table, hash(table))
    assert table != DType.lookup(levels[::-1], complex=True, endian="big")
    assert DType.lookup(range(-8, 8)).unpacked == "int8"
    assert DType.lookup([-1, 128]).unpacked == "int16"
    assert DType.lookup([0, 1], unpacked="float64").unpacked == "float64"


@pytest.mark.parametrize(
    ("name", "endian", "expected"),
    [
        ("ci4", "big", "complex_int4_be"),
        ("u2", "little", "uint2"),
        ("i8", None, "int8"),
        ("cf32", None, "complex64"),
        ("f16", None, "float16"),
        ("ci64", None, "complex_int64"),
    ],
)
def test_bifrost_names(name, endian, expected):
    """They count bits per component."""
    assert DType.from_bifrost(name, endian=endian).name == expected


@pytest.mark.parametrize(
    ("call", "error", "wording"),
    [
        (lambda: dtype("flaot32"), TypeError, "'flaot32' is not a dtype. Did you mean 'float32'"),
        (lambda: dtype(None), TypeError, "such as 'float32'.*got None"),
        (lambda: dtype("ci4"), TypeError, "'complex_int4'.*'complex_int4_be'.*from_bifrost"),
        (lambda: dtype("f32"), TypeError, "write 'float32'"),
        (lambda: dtype("int33"), TypeError, "int1 to int32"),
        (lambda: dtype("complex_bool1"), TypeError, "not a dtype"),
        (lambda: dtype("x" * 10**6), TypeError, "^.{,300}$"),
        (lambda: dtype(3), TypeError, r"got 3 \(int\)"),
        (lambda: dtype(str), TypeError, "numbers or booleans"),
        (lambda: dtype(torch.qint8), TypeError, "numbers or booleans"),
        (lambda: dtype(aa.Floating), TypeError, "family"),
        (lambda: dtype("f4").matches("float32"), TypeError, "marker"),
        (lambda: DType.from_bifrost("ci4"), TypeError, "endian='big'"),
        (lambda: DType.from_bifrost("f8"), TypeError, "Bifrost's dtypes"),
        (lambda: DType.lookup([1, 2, 3]), ValueError, r"got shape \(3,\)"),
        (lambda: DType.lookup([1j, 2]), TypeError, "real numbers"),
        (lambda: DType.lookup([0.5, 1], unpacked="int8"), ValueError, "0.5 .code 0. does not fit"),
        (lambda: DType.lookup([0, 1e300]), ValueError, "does not fit float32"),
        (lambda: DType.lookup([0, 1], endian="middle"), ValueError, "'little' or 'big'"),
    ],
)
def test_errors(call, error, wording):
    """Each names the value and the remedy."""
    with pytest.raises(error, match=wording):
        call()


@pytest.mark.parametrize("name", ["int8", "uint8", "bool"])
def test_a_big_endian_byte_differs_from_both_sides(name):
    """NumPy compares by converting, so the conversion is refused."""
    ours, theirs = DType(f"{name}_be"), np.dtype(name)
    assert (ours == theirs, theirs == ours, theirs != ours) == (False, False, True)


@pytest.mark.parametrize(("name", "expected"), [("i8", "int8"), ("ci8", "complex_int8")])
def test_bifrost_bytes_have_no_order(name, expected):
    """One `endian` can serve every dtype in a pipeline."""
    assert DType.from_bifrost(name, endian="big") == expected


@pytest.mark.parametrize(
    ("written", "name"),
    [
        *[("fp16", "float16"), ("BF16", "bfloat16"), ("fp8_e4m3fn", "float8_e4m3fn")],
        *[("torch.int4", "int4"), ("np.float32", "float32"), (" int4 ", "int4"), (" i4", "int32")],
        *[("int4be", "int4_be"), (">int4", "int4_be"), ("<uint12", "uint12"), ("int4_le", "int4")],
        ("packed_uint8", "packed_uint8"),
    ],
)
def test_names_as_people_write_them(written, name):
    assert DType(written).name == name


@pytest.mark.parametrize(
    ("written", "hint"),
    [
        ("fp8", "float8_e4m3fn, .*float8_e5m2"),
        ("float8", "come in kinds"),
        ("fp4", "float4_e2m1fn"),
        ("itn4be", "Did you mean 'int4_be'"),
        ("<int4_be", "is not a dtype"),
        ("torch.float", "is not a dtype"),  # It is float32, and "float" is float64.
    ],
)
def test_an_ambiguous_name_is_refused(written, hint):
    with pytest.raises(TypeError, match=hint):
        DType(written)
