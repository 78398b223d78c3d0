"""Random scans, and their comparison with a plain loop."""

import numpy as np

import anyarray
from anyarray.testing._reference import OPERATORS, scan_by_loop

IDENTITIES = {"add": 0, "multiply": 1, "and": -1, "or": 0, "xor": 0}
KINDS = {"add": "biufc", "multiply": "biufc", "min": "biuf", "max": "biuf"}


def compose(earlier, later):
    """An associative function that does not commute: the maps `h -> a * h + b` modulo 16.

    An integer holds `a` in its bits 4 to 7, and `b` below.
    """
    a, b = later >> 4, later & 15
    return ((a * (earlier >> 4) & 15) << 4) | ((a * (earlier & 15) + b) & 15)


def identity_of(op, dtype):
    if op in IDENTITIES:
        return np.array(IDENTITIES[op]).astype(dtype)
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if op == "min" else np.iinfo(dtype).min
    return op == "min" if dtype.kind == "b" else np.inf if op == "min" else -np.inf


def some_values(rng, shape, dtype, op):
    """Floats are such that no sum or product of them is rounded."""
    if dtype.kind in "biu":
        return rng.integers(0, 256 if dtype.kind != "b" else 2, shape).astype(dtype)
    values = rng.choice([1, -1, 1, 0] if op == "multiply" else [1, -2, 0, 3], shape).astype(dtype)
    if dtype.kind == "c":
        return values * rng.choice([1, 1j], shape).astype(dtype)
    return np.where(rng.random(shape) < 0.01, np.nan, values).astype(dtype)


def compare(rng, make, op, dtype, shape):
    """Scan an array that `make` gives, with random options."""
    dtype, axis = np.dtype(dtype), int(rng.integers(-len(shape), len(shape)))
    if op is not compose and dtype.kind not in KINDS.get(op, "biu"):
        dtype = np.dtype("int32")
    exclusive, reverse = (bool(flag) for flag in rng.integers(0, 2, 2))
    values = some_values(rng, shape, dtype, op)
    flag_shape = [
        size if place == axis % len(shape) or rng.random() < 0.6 else 1
        for place, size in enumerate(shape)
    ]
    starts = rng.random(flag_shape) < rng.choice([0.02, 0.3]) if rng.random() < 0.6 else None
    given = starts
    if starts is not None:
        given = make(starts.ravel() if starts.size == shape[axis] > 0 else starts)

    x = make(values)
    identity = 16 if op is compose else identity_of(op, dtype)
    options = {"axis": axis, "reverse": reverse}
    result = anyarray.scan(
        x, op, starts=given, exclusive=exclusive, identity=16 if op is compose else None, **options
    )
    expected = scan_by_loop(
        values,
        OPERATORS.get(op, op),
        starts=starts,
        identity=identity if exclusive else None,
        **options,
    )
    assert type(result) is type(x)
    context = f"{op} {dtype} {shape} {options} exclusive={exclusive} starts={starts}"
    actual = anyarray.asarray(result, backend="numpy")
    np.testing.assert_array_equal(actual, expected, context, strict=True)
    np.testing.assert_array_equal(anyarray.asarray(x, backend="numpy"), values)
