"""A `Device` is an immutable value, read from a string or a library's own device."""

from typing import assert_type

import torch

from anyarray import Device


def members(device: Device) -> None:
    assert_type(Device("cuda:1").space, str)
    assert_type(Device(torch.device("cpu")).index, int | None)
    device == "cuda:1"
    device.index = 0  # error: read-only
