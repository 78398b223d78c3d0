"""Run: pip install . 'pyopencl[pocl]' pytest && pytest"""

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

import anyarray
from anyarray.testing import BackendSuite


class TestOpenCL(BackendSuite):
    backend = "opencl"
    lacks = ("namespace", "sharing", "float16")


def new_queue(context=None):
    return cl.CommandQueue(context or cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def test_results_are_in_the_queue_of_like():
    like = cl.array.zeros(new_queue(), 1, np.float32)
    same_context = cl.array.to_device(new_queue(like.context), np.float32([1, 2]))
    other_context = cl.array.to_device(new_queue(), np.float32([1, 2]))
    for source in ([1, 2], same_context, other_context):
        x = anyarray.asarray(source, like=like, dtype="float32")
        assert x.queue == anyarray.scan(x).queue == like.queue
        assert (x + like[0]).get().tolist() == [1, 2]
    assert anyarray.asarray(same_context, like=like, copy=False).data == same_context.data
    with pytest.raises(ValueError, match="copy=False"):
        anyarray.asarray(other_context, like=like, copy=False)


def test_its_devices_are_in_a_space_of_their_own():
    device = cl.get_platforms()[0].get_devices()[0]
    x = anyarray.asarray([1.0], backend="opencl", device=device)
    assert anyarray.describe(x).device == anyarray.Device(device) == "opencl:0"


@pytest.mark.parametrize("dtype", ["longdouble", "U1", "object", "datetime64[s]"])
def test_dtypes_that_no_device_computes_with_are_refused(dtype):
    with pytest.raises(ValueError, match="OpenCL has no dtype"):
        anyarray.asarray(np.zeros(2, dtype), backend="opencl")


@pytest.mark.parametrize("dtype", ["bool", "int8", "int32", "float32"])
def test_the_kernel_scans_many_work_groups_without_the_host(dtype, monkeypatch):
    rng = np.random.default_rng(0)
    values, starts = rng.integers(0, 3, (50_001, 3)).astype(dtype), rng.random((50_001, 3)) < 1e-4
    x, flags = (anyarray.asarray(array, backend="opencl")[1:] for array in (values, starts))
    monkeypatch.setattr("anyarray_opencl.memory.download", None)
    for exclusive, reverse in ((False, False), (True, True)):
        options = {"axis": 0, "exclusive": exclusive, "reverse": reverse}
        result = anyarray.scan(x, starts=flags, **options).get()
        expected = anyarray.scan(values[1:], starts=starts[1:], **options)
        np.testing.assert_array_equal(result, expected, strict=True)
