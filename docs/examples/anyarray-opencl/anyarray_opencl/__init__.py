"""PyOpenCL's arrays as a backend of anyarray."""

from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array, to_device

from anyarray import ArrayInfo, Backend, Device, DType
from anyarray_opencl import kernels, memory


class OpenCLBackend(Backend):
    name = "opencl"
    array_types = (Array,)

    def describe(self, x: Array) -> ArrayInfo:
        return ArrayInfo(x.shape, x.dtype, device=memory.device_of(x), backend=self.name)

    def to_host(self, x: Array) -> np.ndarray:
        return memory.download(x)

    def from_host(self, values: np.ndarray, *, device: Device | None, like: Array | None) -> Array:
        stays = like is not None and device in (None, "opencl", memory.device_of(like))
        queue = memory.queue_of(like) if stays else memory.queue_on(device)
        return to_device(queue, np.asarray(values, order="C"))

    def beside(self, x: Array, like: Array) -> Array:
        if x.context != like.context:
            return NotImplemented
        return x if x.queue == like.queue else x.with_queue(like.queue)

    def own_dtype(self, dtype: DType) -> np.dtype:
        if dtype != dtype.unpacked or dtype.unpacked.char not in "?bhilqBHILQfdFD":
            raise TypeError(f"OpenCL has no dtype {dtype}")
        return dtype.unpacked

    def read_device(self, device: object) -> Device | None:
        return memory.name_of(device) if isinstance(device, cl.Device) else None

    def scan(self, x: Array, op: str, **options: Any) -> Array:
        return kernels.scan(x, op, **options)
