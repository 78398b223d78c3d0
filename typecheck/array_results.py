"""Everyday code on the results of operations, which no checker may refuse."""

from typing import Any, NewType, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from anyarray import Array, ArrayT, DuckTypedArray, Floating, Integer, Typed, dtype

B = NewType("B", int)
W = NewType("W", int)
S = TypeVar("S")
Count = TypeVar("Count", bound=int)
Own = TypeVar("Own", bound=Array)
Rows = Array[Floating, B, W]


class HasShape(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


def returned(x: Rows, square: Array[Floating, W, W], bare: Array) -> Array:
    return x @ square if x.any() else bare + 1


def loss(x: Rows, y: Rows) -> tuple[Array[Floating], Array[Floating, W]]:
    return 0.5 * ((x - y) ** 2).mean(), 2 * x[0]


def total(x: Rows) -> Array[Floating]:
    return x.sum()


def first(x: Rows) -> Array[Floating, W]:
    return x[0]


def numbers(x: Rows, counts: Array[Integer, B]) -> tuple[float, int, bool]:
    total = 0.0
    total += x.sum() + x[0, 0] * counts[0]
    peak = x.max()
    peak = np.sqrt(peak) if peak else 1.0
    return total / peak + float(x.T[0].max()), len(x[x > 0]) + counts.argmax(), (x == x).all()


def promoted(counts: Array[Integer, B]) -> Array[Floating, B]:
    return counts / 2 + counts[:, None].mean(axis=1) * np.float32(2)


def own_methods(x: Rows, bare: Array) -> Any:
    return (x > 0).astype(float), x[1:].copy(), x.sum().item(), (bare + 1).numpy(), x.max(1).values


def annotated_arrays_have_none(x: Rows, bare: Array) -> None:
    x.astype(float)  # error: attribute
    bare.astype(float)  # error: attribute
    x.requires_grad = True  # error: attribute


def rebound(x: Rows, host: NDArray[np.float32]) -> Any:
    h = x * 2
    h = h.T @ h
    h = np.tanh(h)
    h = host
    shape = x.shape
    shape = shape[1:]
    return h, shape


def ones(n: Count) -> Array[Floating, Count]:
    return np.ones(3)


def edited(x: Array[Floating, B, S], y: ArrayT) -> tuple[Array[Floating, B], ArrayT]:
    sizes, others = list(x.shape), list(y.shape)
    sizes[0] = others[0] = 1
    doubled = x * 2
    doubled.requires_grad = True
    return ones(x.shape[0]), y


def containers(x: Rows, weights: dict[str, Rows]) -> tuple[dict[str, Rows], list[Rows]]:
    updated = {name: weight - 0.1 * x for name, weight in weights.items()}
    parts = [x.T.T]
    parts.append(x)
    return updated, parts


def other_functions(x: Rows) -> Any:
    y = x + 1
    return abs(y), sum([y, y]), np.sum(y), np.linalg.norm(y - x), max(x[0], x[1]), divmod(y, 2)


def metadata(x: Rows) -> tuple[DuckTypedArray, HasShape, NDArray[np.float32]]:
    torch.zeros(x.shape, dtype=x.dtype, device=x.device)
    x.shape[0] != x.shape[1], x.shape == (3, 4), x.dtype == np.float32
    dtype(x.dtype), np.finfo(x.dtype).eps, x.dtype.itemsize, x.size
    return x, x, np.zeros(x.shape, x.dtype)


def own_metadata(x: ArrayT, bare: Array) -> tuple[B, W, torch.dtype, torch.dtype]:
    return x.shape[0], bare.shape[-1], x.dtype, bare.dtype


def one_library(x: Rows, square: Array[Floating, W, W]) -> torch.Tensor:
    return torch.relu(x @ square)  # error: argument, only in pyright


def numpy_functions(x: Rows, host: NDArray[np.float32]) -> Array:
    np.exp(x + x)[0], np.clip(x * 2, 0, 1)[0], np.sqrt(x.mean(axis=0))[1:], (host * (x + 1))[0]
    return 2.0 * (x + x) - np.float32(2) * x.reshape(-1, 1)[:, 0]


def own_type_variable(x: Own) -> Own:
    y = (2 * x - x.mean(axis=0)).clip(0, 1)[1:]
    return y if y.any() else x + 1


def eigen(
    x: Typed[np.ndarray, Floating, S, S],
) -> tuple[Typed[np.ndarray, Floating, S], Typed[np.ndarray, Floating, S, S]]:
    return x[0], x


Vector = Typed[np.ndarray, Floating, S]


def unpacked(
    x: Typed[np.ndarray, Floating, B, B],
) -> Vector[B]:  # error: subscript, only in pyrefly
    values, vectors = eigen(x)
    return np.abs(values) if vectors.any() else values
