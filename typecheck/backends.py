"""Converting between libraries, and writing an adapter for another."""

from typing import Any, assert_type

import numpy as np
import torch

import anyarray
from anyarray import Array, ArrayInfo, Backend, Float32, asarray, backend_dtype, namespace


class Grid:
    side = 8


class GridBackend(Backend):
    @property
    def name(self) -> str:
        return "grid"

    @property
    def array_types(self) -> list[type]:
        return [Grid]

    def describe(self, x: Grid) -> ArrayInfo:
        return ArrayInfo((x.side, x.side), "float32", backend=self.name)


def registry() -> None:
    anyarray.register_backend(GridBackend(), replace=True)
    anyarray.register_backend(GridBackend)  # error: argument
    assert_type(anyarray.backends(), list[str])


def conversion(tensor: torch.Tensor) -> Array[Float32, Any]:
    asarray(np.ones(3), like=tensor, device=torch.device("cpu"), copy=False)
    asarray(tensor, backend=np)  # error: argument
    asarray(tensor, like="torch")  # error: argument
    asarray(tensor, dtype=32)  # error: argument
    return asarray([1, 2], backend="jax", dtype=Float32)


def portable_code(x: Array[Float32, Any]) -> Array[Float32, Any]:
    namespace([1.0])  # error: argument
    backend_dtype(None, like=x)  # error: argument
    return namespace(x, 1.0).zeros(3, dtype=backend_dtype("float32", like=x))
