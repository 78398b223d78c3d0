"""Devices, queues, and reading an array back."""

import functools

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from anyarray import Device


@functools.cache
def _devices() -> list[cl.Device]:
    return [device for platform in cl.get_platforms() for device in platform.get_devices()]


def name_of(device: cl.Device) -> Device:
    """`opencl:0` is the first device of the first platform."""
    while device.parent_device is not None:
        device = device.parent_device
    return Device(f"opencl:{_devices().index(device)}")


def device_of(x: Array) -> Device:
    return name_of(x.context.devices[0] if x.queue is None else x.queue.device)


def queue_of(x: Array) -> cl.CommandQueue:
    return cl.CommandQueue(x.context) if x.queue is None else x.queue


def queue_on(device: Device | None) -> cl.CommandQueue:
    """The queue for arrays that are made with no `like=`."""
    index = (device and device.index) or 0
    if (device and device.space != "opencl") or index >= len(_devices()):
        raise ValueError(
            f"OpenCL has no device '{device}'; it has {len(_devices())}, from 'opencl:0'"
        )
    return _default_queue(index)


@functools.cache
def _default_queue(index: int) -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context([_devices()[index]]))


def download(x: Array) -> np.ndarray:
    """`x.get()` takes only contiguous arrays, so this reads all the bytes that `x` spans."""
    if not x.size:
        return np.empty(x.shape, x.dtype)
    reaches = [(size - 1) * stride for size, stride in zip(x.shape, x.strides, strict=True)]
    below = -sum(reach for reach in reaches if reach < 0)
    span = np.empty(sum(map(abs, reaches)) + x.dtype.itemsize, np.uint8)
    cl.enqueue_copy(queue_of(x), span, x.base_data, src_offset=x.offset - below, wait_for=x.events)
    return np.ndarray(x.shape, x.dtype, span, below, x.strides)
