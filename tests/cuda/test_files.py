"""Saving and appending what lies in CUDA memory."""

import numpy as np
import pytest

from anyarray import DType, native
from tests.cuda.arrays import DEVICES

GENOTYPE = DType.lookup([2, np.nan, 1, 0])
CALLS = np.float32([[0, 1, np.nan], [2, 2, 0], [1, 0, 1]])


@pytest.mark.parametrize("device", DEVICES[1:4])
def test_an_array_on_a_device_is_saved_and_appended(tmp_path, device):
    x = native.asarray(CALLS, dtype=GENOTYPE).to_device(device)
    native.save(path := tmp_path / "calls", x)
    with native.Writer(path, GENOTYPE, (-1, 3), append=True) as writer:
        writer.write(x.T)
        writer.write(x)
    np.testing.assert_array_equal(np.asarray(native.load(path)), np.vstack([CALLS, CALLS.T, CALLS]))


def test_rows_from_a_gpu_are_padded(tmp_path):
    x = native.asarray(CALLS, dtype=GENOTYPE).to_device("cuda")
    with native.Writer(
        path := tmp_path / "rows", GENOTYPE, (3, 3), bare=True, pad_rows=True
    ) as rows:
        rows.write(x)
    assert path.read_bytes() == bytes([0b01_10_11, 0b11_00_00, 0b10_11_10])


def test_a_cupy_array_is_checked_and_packed(cupy, tmp_path):
    with native.Writer(path := tmp_path / "codes", "uint2") as writer:
        with pytest.raises(OverflowError, match="4 is out of range"):
            writer.write(cupy.asarray(np.int8([1, 4])))
        writer.write(cupy.asarray(np.int8([1, 2, 3])))
    assert native.load(path).tolist() == [1, 2, 3]
