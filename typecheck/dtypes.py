"""What `dtype()` reads, and what a `DType` gives back."""

from typing import Any, Literal, assert_type

import jax.numpy as jnp
import numpy as np
import torch

from anyarray import DType, Float32, Floating, dtype


def spellings(samples: torch.Tensor) -> None:
    assert_type(dtype("uint4"), DType)
    dtype(float)
    dtype(np.float32)
    dtype(np.dtype(">f4"))
    dtype(dtype("uint4"))
    dtype(Float32)
    dtype(torch.float32)
    dtype(jnp.float32)
    dtype(samples)
    dtype(None)  # error: argument
    dtype(32)  # error: argument
    dtype(["float32"])  # error: argument


def members(nibble: DType) -> None:
    assert_type(nibble.name, str)
    assert_type(nibble.bits, int)
    assert_type(nibble.endian, Literal["little", "big"])
    assert_type(nibble.unpacked, np.dtype[Any])
    assert_type(nibble.matches(Floating), bool)
    nibble.bits = 8  # error: read-only


def constructors() -> None:
    assert_type(DType.lookup([-3.3, -1.0, 1.0, 3.3], unpacked="float16"), DType)
    assert_type(DType.from_bifrost("ci4", endian="big"), DType)
    DType.from_bifrost("ci4", endian="network")  # error: argument
