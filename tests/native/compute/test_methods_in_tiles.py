"""Methods with `out=`, `@=` and a reduction's mask need no unpacked copy either."""

import operator
import tracemalloc

import numpy as np
import pytest

from anyarray import native

RNG = np.random.default_rng(0)
VALUES = RNG.integers(0, 4, (1 << 21, 4), np.uint8)
MASK = RNG.integers(0, 2, VALUES.shape, bool)
SWAP = np.eye(4, dtype=np.int64)[::-1].copy()


@pytest.mark.parametrize(
    "work",
    [
        lambda x, mask: x.clip(1, 2, out=x),
        lambda x, mask: operator.imatmul(x, SWAP),
        lambda x, mask: x.copy().dot(SWAP, out=x),
        lambda x, mask: x.sum(axis=0, where=mask),
        lambda x, mask: x.mean(axis=0, where=mask),
    ],
    ids=["clip", "@=", "dot", "sum", "mean"],
)
def test_the_peak_is_below_that_of_the_unpacked_values(work, monkeypatch):
    monkeypatch.setattr(native.zeros(0, "uint2")._view.space, "tile_size", 1 << 16)
    x, mask = native.asarray(VALUES, dtype="uint2"), native.asarray(MASK, dtype="bool1")
    tracemalloc.start()
    try:
        result = work(x, mask)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < VALUES.size * 0.75
    np.testing.assert_array_equal(result, work(VALUES.astype(np.int64), MASK))


@pytest.mark.parametrize("rows", [2, 1 << 17])
def test_a_product_is_not_broadcast_into_its_target(rows):
    x = native.ones((rows, 4), "uint4")
    with pytest.raises(ValueError, match="shape"):
        x @= np.ones((4, 1), int)
    assert x.max() == 1
