"""The files that earlier releases saved load, and can be continued.

Each folder in `saved/` holds files of one version of the format. Add files, and never rewrite one.
"""

import shutil
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from anyarray import DType, native

STORED = sorted(Path(__file__).with_name("saved").glob("*/*.safetensors"))
SAMPLES = {
    "int4": ("int4", [[1, -2, 3], [-8, 7, 0], [5, 5, -1]]),
    "uint12_be": ("uint12_be", [291, 4095, 0]),
    "bool1": ("bool1", [True, False, True]),
    "bfloat16": ("bfloat16", [1.5, -inf, nan]),
    "scalar": ("float64_be", 0.1),
    "empty": ("uint2", np.zeros((0, 3))),
    "lookup": (DType.lookup([-3.3, nan, inf, 1], endian="big"), [1, nan, -3.3, inf, 1]),
    "complex_lookup": (DType.lookup([5, -200], complex=True, unpacked="complex128"), [5 - 200j]),
    "conjugated": ("complex_int4_be", [1 - 2j, 8j]),
    # A writer made these two. The last is unclosed, and ends in a part of a chunk.
    "padded": (DType.lookup([2, nan, 1, 0]), [[0, 1, 2, nan, 1], [2, 2, 1, 0, 0]]),
    "unclosed": ("uint3", [[1, 2, 7]]),
}


def assert_holds(path, dtype, values):
    x = native.load(path)
    assert x.dtype == dtype
    np.testing.assert_array_equal(np.asarray(x), np.array(values, x.dtype.unpacked), strict=True)


def test_every_sample_is_stored():
    assert {path.stem for path in STORED} == set(SAMPLES)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_file_loads_and_can_be_continued(path, tmp_path):
    dtype, values = SAMPLES[path.stem]
    assert_holds(path, dtype, values)
    if np.ndim(values):
        copy, shape = shutil.copyfile(path, tmp_path / "copy"), (-1, *np.shape(values)[1:])
        with native.Writer(copy, dtype, shape, append=True, pad_rows=path.stem == "padded") as more:
            more.write(native.load(path))
        assert_holds(copy, dtype, np.concatenate([values, values]))
