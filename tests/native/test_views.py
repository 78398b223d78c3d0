"""Reading and indexing, against NumPy on the values that the reference decoder finds."""

import copy
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from anyarray import native
from tests.native.cases import COMPLEX, assert_same, cases, decode, randoms

pytestmark = pytest.mark.usefixtures("_quiet_floats")

# Older versions of NumPy only warn of an index out of bounds where the result is empty.
BAD_INDEX = (IndexError, DeprecationWarning)


def random_item(choose, shape):
    """An index for the first of these axes. A mask may span two."""
    size = shape[0]
    indices = [*range(-size, size)] or [0]
    bounds = [None] * (size + 1) + [*range(-size - 1, size + 2)]
    steps = [None, 1, -1, *(step for step in range(-size, size + 1) if step)]

    def filled(shape, values, dtype):
        return np.array(choose.choices(values, k=math.prod(shape)), dtype).reshape(shape)

    makers = [
        lambda: choose.choice(indices),
        lambda: slice(*choose.choices(bounds, k=2), choose.choice(steps)),
        lambda: choose.choice([None, ..., True, False, size]),
        lambda: choose.choices(indices, k=2),
        lambda: filled(choose.choice([(), (2,), (3, 1), (0,)]), indices, np.int8),
        lambda: filled(
            shape[: choose.randint(1, 2)], choose.choice([[0], [1], [0, 1], [0, 1]]), bool
        ),
    ]
    return choose.choice(makers)()


def random_key(choose, shape):
    """Any mix of integers, slices, new axes, ellipses, index arrays and masks, valid or not."""
    key, axis = [], 0
    while axis < len(shape) and choose.randint(0, 5):
        item = random_item(choose, shape[axis:])
        key.append(item)
        is_mask = isinstance(item, np.ndarray) and item.dtype == bool
        axis += item.ndim if is_mask else not (item is None or item is ... or type(item) is bool)
    note(f"key = {key}")
    return tuple(key)


@settings(max_examples=600)
@given(cases())
def test_values_are_those_of_the_reference_decoder(case):
    assert_same(case.array, case.values(), case.array.dtype)


@settings(max_examples=1000)
@given(cases(), randoms)
def test_indexing_reads_what_numpy_reads(case, choose):
    key, values = random_key(choose, case.array.shape), case.values()
    try:
        expected = values[key]
    except BAD_INDEX as error:
        with pytest.raises((IndexError, type(error))):
            case.array[key]
        return
    selected = case.array[key]
    assert_same(selected, expected, case.array.dtype)
    assert np.shares_memory(selected, case.array) == np.shares_memory(expected, values)


@settings(max_examples=1000)
@given(cases(writable=True), randoms, st.data())
def test_indexing_writes_what_numpy_writes_and_no_other_bit(case, choose, data):
    key, expected, outside = random_key(choose, case.array.shape), case.values(), case.outside()
    try:
        shape = expected[key].shape
    except BAD_INDEX as error:
        with pytest.raises((IndexError, type(error))):
            case.array[key] = False
    else:
        shape = shape[choose.randint(0, len(shape)) :]
        source = data.draw(cases([case.array.dtype], shape))
        array = source.array
        if array.conjugated != case.array.conjugated:
            source = source._replace(array=array.conj())
        expected[key] = source.values()
        case.array[key] = source.array
    np.testing.assert_array_equal(case.values(), expected)
    np.testing.assert_array_equal(case.outside(), outside)


@settings(max_examples=300)
@given(cases(writable=True), st.data())
def test_a_copy_between_overlapping_views_reads_before_it_writes(case, data):
    x, expected = case.array, case.values()
    flips = st.tuples(*[st.sampled_from([slice(None), slice(None, None, -1)])] * x.ndim)
    first, second = (..., *data.draw(flips)), (..., *data.draw(flips))
    expected[first][..., *[slice(1, None)] * x.ndim] = expected[second][..., *[slice(-1)] * x.ndim]
    x[first][..., *[slice(1, None)] * x.ndim] = x[second][..., *[slice(-1)] * x.ndim]
    np.testing.assert_array_equal(case.values(), expected)


MOVES = {
    "T": lambda x: x.T,
    "copy": lambda x: x.copy(),
    "copy in F order": lambda x: x.copy("F"),
    "copy.copy": copy.copy,
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "flatten": lambda x: x.flatten("F"),
    "ravel": np.ravel,
    "reshape": lambda x: x.reshape(x.shape[::-1]),
    "reshape in F order": lambda x: x.reshape(1, -1, order="F"),
    "reshape to F order": lambda x: x.ravel().reshape(x.shape, order="F"),
    "squeeze": np.squeeze,
    "swapaxes": lambda x: x[None, None].swapaxes(0, -1),
    "diagonal": lambda x: np.diagonal(x[None, None], 0, -2, -1),
    "take": lambda x: np.take(x, [[0, -1, 7]] if x.size else [], mode="wrap"),
    "take on an axis": lambda x: x[None].take([0, 5], 0, mode="clip"),
    "compress": lambda x: x[..., None].compress([True], -1),
    "repeat": lambda x: x.repeat(2),
    "concatenate": lambda x: np.concatenate([x[..., None], x[..., None]], axis=-1),
    "concatenate flat": lambda x: np.concatenate([x, x.T], axis=None),
    "stack": lambda x: np.stack([x, x], axis=-1),
    "flip": lambda x: np.flip(x[None]),
    "rot90": lambda x: np.rot90(x[None, None], axes=(-1, -2)),
    "moveaxis": lambda x: np.moveaxis(x[None], -1, 0),
    "expand_dims": lambda x: np.expand_dims(x, -1),
    "atleast_3d": np.atleast_3d,
    "broadcast_to": lambda x: np.broadcast_to(x, (2, *x.shape)),
    "split": lambda x: np.array_split(x[..., None], 2)[0],
    "roll": lambda x: np.roll(x, 1),
    "tile": lambda x: np.tile(x, 2),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
@settings(max_examples=60)
@given(cases())
def test_what_only_moves_elements_keeps_them_packed(move, case):
    assert_same(move(case.array), move(case.values()), case.array.dtype)


@settings(max_examples=300)
@given(cases(), st.data())
def test_reshape_shares_memory_exactly_when_strides_can_express_it(case, data):
    x = case.array
    factors = data.draw(st.permutations([*x.shape, 1]))
    cut = data.draw(st.integers(0, len(factors)))
    shape = (int(np.prod(factors[:cut])), *factors[cut:])
    starts = case.starts.reshape(shape)
    is_even = all(np.unique(np.diff(starts, axis=axis)).size < 2 for axis in range(len(shape)))
    if is_even:
        assert_same(x.reshape(shape, copy=False), case.values().reshape(shape), x.dtype)
    else:
        with pytest.raises(ValueError, match="copy=False"):
            x.reshape(shape, copy=False)


@given(cases(COMPLEX))
def test_parts_and_conjugates_are_views(case):
    x, values = case.array, case.values()
    np.testing.assert_array_equal(x.real, values.real)
    np.testing.assert_array_equal(x.imag, values.imag)
    assert_same(x.conj(), values.conj(), x.dtype)
    assert np.shares_memory(x.real, x.conj()) == bool(x.size)
    assert x.imag.readonly == x.conjugated


@pytest.mark.usefixtures("_tiles")
@settings(max_examples=300)
@given(cases())
def test_tobytes_is_dense_and_padded_with_zeros(case):
    x = case.array.conj() if case.array.conjugated else case.array
    data = x.tobytes()
    starts = np.arange(x.size).reshape(x.shape) * x.dtype.bits
    assert len(data) == x.nbytes
    assert_same(x, decode(data, x.dtype, starts), x.dtype)
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder=x.dtype.endian)
    assert not bits[x.size * x.dtype.bits :].any()


def test_one_element_is_a_value_and_not_a_view():
    x = native.asarray([1, 2], dtype="int4")
    x[0], x[1] = x[1], x[0]
    assert x.tolist() == [2, 1]


def test_view_resizes_the_last_axis():
    x = native.frombuffer(bytearray.fromhex("8f21 73c4"), "uint8", (2, 2))
    assert x.view("int4").tolist() == [[-1, -8, 1, 2], [3, 7, 4, -4]]
    assert x.view("int4_be").tolist() == [[-8, -1, 2, 1], [7, 3, -4, 4]]
    assert x.view("int4")[:, 1:3].view("uint8").tolist() == [[0x18], [0x47]]
    x.view("uint16_be")[0] = 0x1234
    assert x.tolist() == [[0x12, 0x34], [0x73, 0xC4]]


@pytest.mark.parametrize(
    ("select", "dtype", "reason"),
    [
        (lambda x: x[:, 1:3], "int4_be", "only on whole bytes"),
        (lambda x: x[:, :3], "int4_be", "only on whole bytes"),
        (lambda x: x[:, ::2], "int8", "last axis must be dense"),
        (lambda x: x[0, 0], "int2", "last axis must be dense"),
        (lambda x: x[:, :3], "int8", "4 bits left over"),
        (lambda x: x.view("complex_int4").conj(), "int8", "conjugated"),
    ],
)
def test_view_refuses_what_it_cannot_mean(select, dtype, reason):
    with pytest.raises(ValueError, match=reason):
        select(native.zeros((2, 4), "int4")).view(dtype)


def test_byteswap_reverses_each_component():
    x = native.frombuffer(bytearray(range(6)), "int24")
    assert x.byteswap().tobytes() == bytes([2, 1, 0, 5, 4, 3])
    assert x.view("complex_int8").byteswap().tobytes() == bytes(range(6))
    assert x.view("uint16").byteswap(inplace=True).tobytes() == bytes([1, 0, 3, 2, 5, 4])
    assert x.tobytes() == bytes([1, 0, 3, 2, 5, 4])
    with pytest.raises(ValueError, match="not whole bytes"):
        x.view("uint12").byteswap()


def test_a_pickle_holds_only_the_elements_of_the_view():
    assert len(pickle.dumps(native.zeros(10**6, "uint2")[::100])) < 2_800


def test_repr_prints_as_numpy_does_and_reads_only_the_edges():
    values = np.arange(6000).reshape(30, 200) % 16
    assert str(native.asarray(values, dtype="uint4")) == str(values.astype("uint8"))
    huge = native.frombuffer(b"\x03", "uint2", (10**9, 10**9), bit_strides=(0, 0))
    assert repr(huge).endswith("3, 3, 3]], shape=(1000000000, 1000000000), dtype=uint2)")
    deep = native.frombuffer(b"\x03", "uint2", (2,) * 50, bit_strides=(0,) * 50)
    assert repr(deep).startswith("NativeArray(..., shape=(2, 2,")
    assert f"{huge[0, 0]:03d} {huge[0, 0]}" == "003 3"


def test_64_axes_of_complex_elements_work():
    x = native.ones((1,) * 63 + (2,), "complex_int4")
    assert_same(
        x.conj().astype("complex_int8")[..., [1, 0]], np.ones(x.shape, "c8"), "complex_int8"
    )
