"""Ways in and out of CUDA memory that use CuPy alone, so that they can check ours."""

import cupy
import numpy as np

from anyarray import Device, native

GPUS = [f"cuda:{index}" for index in range(min(cupy.cuda.runtime.getDeviceCount(), 2))]
DEVICES = ["cpu", "cuda_host", "cuda_managed:0", *GPUS]


def _copy_bytes(dst, src, nbytes):
    if nbytes:
        cupy.cuda.runtime.memcpy(dst, src, nbytes, cupy.cuda.runtime.memcpyDefault)
        cupy.cuda.Stream.null.synchronize()


class Placed:
    """A `Case` of `tests.native.cases`, with a copy of its bytes on a device."""

    def __init__(self, case, device):
        self.case, self.nbytes, x = case, case.buffer.nbytes, case.array
        allocators = {
            "cpu": lambda nbytes: np.empty(nbytes, np.uint8),
            "cuda": cupy.cuda.alloc,
            "cuda_host": cupy.cuda.alloc_pinned_memory,
            "cuda_managed": cupy.cuda.malloc_managed,
        }
        with cupy.cuda.Device(Device(device).index):
            block = allocators[Device(device).space](self.nbytes + 4)  # room for an atomic
        self.address = block.ctypes.data if device == "cpu" else block.ptr
        _copy_bytes(self.address, case.buffer.ctypes.data, self.nbytes)
        layout = {"bit_offset": x.bit_offset, "bit_strides": x.bit_strides}
        array = native.from_address(
            self.address, self.nbytes, x.dtype, x.shape, owner=block, **layout
        )
        self.array = array.conj() if x.conjugated else array

    def read_back(self):
        """The case, over the bytes as they are now. It does not wait for work still queued."""
        buffer = np.empty_like(self.case.buffer)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            runtime = cupy.cuda.runtime
            if self.nbytes:
                how = runtime.memcpyDefault, stream.ptr
                runtime.memcpyAsync(buffer.ctypes.data, self.address, self.nbytes, *how)
            stream.synchronize()
        return self.case._replace(buffer=buffer)


def pinned_ndarray(values):
    values = np.asarray(values)
    block = cupy.cuda.alloc_pinned_memory(values.nbytes)
    pinned = np.frombuffer(block, values.dtype, values.size).reshape(values.shape)
    pinned[...] = values
    return pinned


def assert_on(device, actual, expected):
    """A native array lies on `device`, and has the dtype and the values of `expected`."""
    assert isinstance(actual, native.NativeArray)
    assert (actual.device, actual.dtype) == (device, expected.dtype)
    values, expected = np.asarray(actual.to_device("cpu")), np.asarray(expected)
    if expected.dtype.kind in "fc":
        tolerance = 16 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(values, expected, tolerance, tolerance, strict=True)
    else:
        np.testing.assert_array_equal(values, expected, strict=True)
