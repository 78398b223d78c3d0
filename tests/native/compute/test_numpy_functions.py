"""NumPy's functions on a native array: those that write, those that join, and their memory."""

import tracemalloc

import numpy as np
import pytest

from anyarray import DType, native

VALUES = np.array([[1, -2, 3], [-4, 5, -6], [7, 0, -8], [2, 2, 2]], np.int8)
MASK = VALUES > 1
WRITES = {
    "copyto": lambda x, v: np.copyto(x, v),
    "copyto by keyword": lambda x, v: np.copyto(dst=x, src=v, where=MASK),
    "put": lambda x, v: np.put(x, [0, -1, 4], [v, 1]),
    "put, wrapped": lambda x, v: np.put(x, [[13], [-14]], v, mode="wrap"),
    "put to a 0-d view": lambda x, v: np.put(x[1, 1, ...], 0, v),
    "putmask": lambda x, v: np.putmask(x, MASK, [1, v, 3, 4, 5]),
    "place": lambda x, v: np.place(x, MASK, [1, v, 3, 4, 5]),
    "fill_diagonal": lambda x, v: np.fill_diagonal(x, [v, 1]),
    "fill_diagonal, wrapped": lambda x, v: np.fill_diagonal(x[:, :2], v, wrap=True),
    "put_along_axis": lambda x, v: np.put_along_axis(x, np.array([[1, 0, 3]]), v, 0),
    "maximum.at": lambda x, v: np.maximum.at(x, (slice(None), [0, 0, 2]), v),
    "add.at": lambda x, v: np.add.at(x, ([2, 2, 0], [1, 1, 0]), v),
    "minimum.at, sliced": lambda x, v: np.minimum.at(x, slice(1, 3), -v),
    "|=": lambda x, v: x.__ior__(v),
    "a NumPy scalar": lambda x, v: x.__setitem__((0, 0), np.int64(v)),
    "real": lambda x, v: setattr(x, "real", v),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_is_numpys_and_refuses_a_number_out_of_range(write):
    x, expected = native.asarray(VALUES, dtype="int4"), VALUES.copy()
    write(x, 3)
    write(expected, 3)
    assert x.tolist() == expected.tolist()
    with pytest.raises(OverflowError, match=r"\d+ is out of range for int4"):
        write(x, 100)
    assert x.tolist() == expected.tolist()


OUT_BY_POSITION = {
    "dot": lambda out: np.dot(VALUES[:2], VALUES[3], out),
    "concatenate": lambda out: np.concatenate([VALUES[0, :1], VALUES[1, :1]], 0, out),
}


@pytest.mark.parametrize("write", OUT_BY_POSITION.values(), ids=OUT_BY_POSITION)
def test_a_c_function_takes_out_by_position(write):
    out, expected = native.zeros(2, "int6"), np.zeros(2, "int8")
    assert write(out) is out
    assert out.tolist() == write(expected).tolist()


def test_a_c_function_takes_its_first_argument_by_keyword():
    x = native.asarray(VALUES, dtype="int4")
    assert np.empty_like(prototype=x).dtype == x.dtype
    assert np.can_cast(from_=x, to="int8")
    assert np.dot(a=x, b=VALUES[3]).tolist() == np.dot(VALUES, VALUES[3]).tolist()


@pytest.mark.parametrize("operation", ["set", "add", "multiply", "min", "max"])
def test_at_refuses_a_number_out_of_range(operation):
    with pytest.raises(OverflowError, match=r"out of range for int4 .*, at index 1;"):
        getattr(native.ones(2, "int4").at[1], operation)(-100 if operation == "min" else 100)


def test_a_write_leaves_the_codes_of_other_elements():
    x = native.frombuffer(bytearray(b"\xe4"), DType.lookup([0.0, -0.0, 1.0, 1.0]))
    assert x.at[0].set(1).tobytes() == x.at[[0]].add(1).tobytes() == b"\xe6"
    assert np.signbit(np.roll(x, 1)).tolist() == [False, False, True, False]
    np.put(x, 0, 1)
    assert x.tobytes() == b"\xe6"


def test_the_range_of_a_conjugated_view_is_mirrored():
    x = native.zeros(1, "complex_int4")
    x.conj()[0] = 8j
    with pytest.raises(OverflowError):
        x.conj()[0] = -8j
    x.real = 2
    assert x.tolist() == [2 - 8j]
    x.imag = 3
    assert x.tolist() == [2 + 3j]


def test_the_sort_method_writes_in_place():
    x = native.asarray(VALUES, dtype="int4")
    assert x.sort(0) is None
    assert x.tolist() == np.sort(VALUES, 0).tolist()


def test_a_function_writes_to_a_positional_out_and_to_its_input():
    x, out = native.asarray(VALUES, dtype="int4"), native.zeros((4, 3), "int4")
    assert np.clip(x, -1, 1, out) is out
    assert out.tolist() == VALUES.clip(-1, 1).tolist()
    assert np.median(x, overwrite_input=True) == np.median(VALUES)
    floats = native.asarray([np.nan, 1], dtype="bfloat16")
    np.nan_to_num(floats, False)
    assert floats.tolist() == [0, 1]


@pytest.mark.parametrize(
    "move",
    [
        lambda x: np.hstack([x, x]),
        lambda x: np.vstack((x, x[0])),
        lambda x: np.column_stack([x, x[:, 0]]),
        lambda x: np.append(x, x),
        lambda x: np.concatenate([x, x], 1, out=None),
        lambda x: np.astype(x, x.dtype),
        lambda x: x[:, 1:].take([[0, -1], [3, 2]]),
    ],
)
def test_moved_elements_stay_packed(move):
    moved = move(native.asarray(VALUES, dtype="int4"))
    assert (moved.dtype, moved.tolist()) == ("int4", move(VALUES).tolist())


def test_bytes_gives_the_packed_elements():
    assert bytes(native.asarray([1, 2, 3], dtype="uint4")) == b"\x21\x03"


def test_index_arrays_may_have_many_axes():
    index = np.ones((1,) * 40, int)
    assert native.asarray([1, 2], dtype="int4")[index].ravel().tolist() == [2]


@pytest.mark.parametrize(
    "job",
    [
        lambda x: np.std(x, correction=1),
        lambda x: np.add.reduce(x, dtype=np.int32),
        lambda x: np.sum(a=x),
        lambda x: np.count_nonzero(x, axis=0),
        np.nanmean,
        lambda x: np.put(x, [5], 1),
        lambda x: np.add.at(x, ([5, 5], [1, 1]), 1),
        lambda x: np.copyto(x, 1),
        lambda x: x.take([5]),
    ],
)
def test_a_large_array_is_not_unpacked_whole(job):
    values = np.random.default_rng(0).integers(0, 4, (4096, 4100), np.int8)[:, :4096]
    x = native.asarray(np.pad(values, [(0, 0), (0, 4)]), dtype="int4")[:, :4096]
    tracemalloc.start()
    result = job(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes
    expected = job(values)
    np.testing.assert_allclose(*((x, values) if expected is None else (result, expected)))
