"""The smallest `ArrayBase`, and a way to run one expression on it and on NumPy."""

import numpy as np

import anyarray
from anyarray import ArrayBase
from tests.libraries import make, values_of


class Boxed(ArrayBase):
    def __init__(self, values):
        self.values = values

    @property
    def shape(self):
        return tuple(self.values.shape)

    @property
    def dtype(self):
        return anyarray.describe(self.values).dtype

    def unwrap(self):
        return self.values

    def wrap(self, values):
        return Boxed(values)


def box(backend, values):
    """A `Boxed` that holds these values in `backend`."""
    return Boxed(make(backend, values))


# The arrays that expressions may name. Most share a shape, since JAX compiles anew for each.
ARRAYS = {
    "f": np.array([[1.5, -2.5, 0.0], [4.25, 0.5, -3.0]], "float32"),
    "h": np.array([[1.5, -2.5, 0.0], [4.25, 0.5, -3.0]], "float16"),
    "nan": np.array([[1, np.nan, -1], [np.inf, 0, 2]], "float32"),
    "c": np.array([[1 + 2j, -1j, 0], [3, 2 - 1j, -2 + 0.5j]], "complex64"),
    "i": np.array([[3, -7, 2], [5, 1, -4]], "int32"),
    "k": np.array([[2, 0, 1], [1, 1, 0]], "int32"),
    "s": np.array([[100, -128, 7], [127, 90, -3]], "int8"),
    "u": np.array([[200, 3, 1], [255, 7, 2]], "uint8"),
    "b": np.array([[True, False, True], [False, False, True]]),
    "v": np.array([-1, 0.5, 2], "float32"),
    "cube": np.arange(24, dtype="int32").reshape(2, 3, 4),
    "one": np.array(3, "int32"),
    "empty": np.zeros((0, 3), "float32"),
}

_IN_JAX = {"float64": "float32", "complex128": "complex64", "int64": "int32", "uint64": "uint32"}


def evaluate(expression, backend=None):
    """The value of `expression` on boxed arrays of `backend`, or else on plain ndarrays."""
    code = compile(expression, "<expression>", "eval")
    arrays = {
        name: ARRAYS[name].copy() if backend is None else box(backend, ARRAYS[name])
        for name in ARRAYS.keys() & code.co_names
    }
    return eval(code, {"np": np, **arrays})


def assert_matches(result, expected, backend):
    """`result` is boxed, is still in `backend`, and has NumPy's shape, dtype and values."""
    if isinstance(expected, tuple | list):
        for pair in zip(result, expected, strict=True):
            assert_matches(*pair, backend)
        return
    assert type(result) is Boxed
    assert anyarray.describe(result.values).backend == backend
    expected = np.asarray(expected)
    if backend == "jax":
        expected = expected.astype(_IN_JAX.get(expected.dtype.name, expected.dtype))
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    values = values_of(result.values)
    if expected.dtype.kind in "fc":
        tolerance = 8 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(values, expected, rtol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(values, expected, strict=True)
