"""Codes are counted on a GPU as on the host, and the statistics stay on the GPU."""

import numpy as np
import pytest

from anyarray import DType, native
from anyarray.native._api.counting import count_codes
from tests.cuda.arrays import GPUS, Placed, assert_on
from tests.native.cases import Case

GPU = GPUS[-1]
GENOTYPES = DType.lookup([2, np.nan, 1, 0])


def on_both(dtype, shape, **layout):
    buffer = np.random.default_rng(0).integers(0, 256, 70_000, np.uint8)
    x = native.frombuffer(buffer, dtype, shape, **layout)
    return x, Placed(Case(x, buffer, None), GPU).array


@pytest.mark.parametrize("dtype", ["uint1", "uint2_be", "int3", "uint4", "uint8"])
@pytest.mark.parametrize("axis", [None, 0, 2, (0, 2), ()])
def test_the_counts_are_the_hosts(dtype, axis):
    """For whole bundles and ragged rows, forwards and backwards."""
    x, there = on_both(dtype, (3, 2, 192), bit_offset=3)
    for key in (np.s_[...], np.s_[::-1, :, 1::3], np.s_[:0]):
        assert_on(GPU, count_codes(there[key], axis), np.asarray(count_codes(x[key], axis)))


@pytest.mark.parametrize(
    ("dtype", "call"),
    [
        ("uint1", lambda x: x.sum(axis=1)),
        ("uint2", lambda x: x.std(axis=0)),
        ("uint2", lambda x: np.bincount(x.reshape(-1))),
        ("uint2", lambda x: np.histogram(x, 3)[0]),
        ("uint2", lambda x: native.unique_counts(x).counts),
        (GENOTYPES, lambda x: np.nanmean(x, axis=1)),
        (GENOTYPES, lambda x: np.nanquantile(x, [0.1, 0.6], axis=0, method="hazen")),
        ("int8", lambda x: np.median(x, axis=1)),
    ],
)
def test_statistics_are_the_hosts(dtype, call):
    """Even those that CuPy lacks."""
    x, there = on_both(dtype, (260, 256))
    assert_on(GPU, call(there), np.asarray(call(x)))
