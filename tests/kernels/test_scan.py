"""The C scans, on each path, for lanes that are longer and wider than one vector or strip."""

import pytest

from anyarray.testing._reference import OPERATORS
from tests.ops.scans import compare

DTYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["bool", "float32", "float64", "complex64", "complex128"]


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("op", OPERATORS)
def test_every_type(op, rng):
    for dtype in DTYPES:
        for shape in [(41,), (3, 19), (4, 3, 2)]:
            compare(rng, lambda x: x, op, dtype, shape)
    compare(rng, lambda x: x, op, "int16", (2, 515, 2))


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_sums_of_every_length(dtype, rng):
    for length in range(70):
        for shape in [(length,), (length,), (2, length)]:
            compare(rng, lambda x: x, "add", dtype, shape)
