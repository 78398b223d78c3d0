"""Correct code as people write it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NewType

import jax
import jax.numpy as jnp
import numpy as np
import torch
from anyarray import Array, ArrayT, Bool, Float32, Floating, Int16, Int64, Typed, namespace
from torch import Tensor, nn

from names import Batch, K, Lead, M, N, Rows, Time, Width

Channel = NewType("Channel", int)
Head = NewType("Head", int)


def layer_norm(x: Typed[ArrayT, Float32, *Lead, N], gain: Array[Float32, N]) -> Typed[ArrayT, Float32, *Lead, N]:
    xp = namespace(x)
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.var(x, axis=-1, keepdims=True) + 1e-5) * gain


class Attention(nn.Module):
    cache: Typed[Tensor, Float32, Batch, Time, Width]

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Typed[Tensor, Float32, Batch, Time, Width]) -> Typed[Tensor, Float32, Batch, Time, Width]:
        b, t, w = x.size()
        qkv = self.qkv(x).reshape(b, t, 3, self.heads, w // self.heads).permute(2, 0, 3, 1, 4)
        q, k, v = qkv[0], qkv[1], qkv[2]
        scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
        scores = scores.masked_fill(torch.ones(t, t).tril() == 0, float("-inf")).softmax(dim=-1)
        return (scores @ v).transpose(1, 2).contiguous().view(b, t, w)

    def folded(self, x: Typed[Tensor, Float32, Time, Batch, Width]) -> Typed[Tensor, Float32, Time, Batch, Width]:
        t, b, w = x.shape
        q = x.view(t, b * self.heads, self.size).transpose(0, 1)
        weights = torch.bmm(q, q.transpose(1, 2)).view(b, self.heads, t, t).softmax(-1)
        return torch.bmm(weights.view(b * self.heads, t, t), q).transpose(0, 1).reshape(t, b, w)

    def remember(self, x: Typed[Tensor, Float32, Batch, Time, Width]) -> None:
        self.cache = torch.cat([self.cache, x], dim=1)

    def guided(self, x: Typed[Tensor, Float32, Batch, Time, Width]) -> Typed[Tensor, Float32, Batch, Time, Width]:
        both = self.forward(torch.cat([x, x])).reshape(2, *x.shape)
        return both[0] + 7.5 * (both[1] - both[0])

    def in_halves(self, x: Typed[Tensor, Float32, Batch, Time, Width]) -> Typed[Tensor, Float32, Batch, Time, Width]:
        return torch.cat([self.forward(x[:8]), self.forward(x[8:])])


def jax_attention(
    x: Typed[jax.Array, Float32, Batch, Time, Width],
    w: Typed[jax.Array, Float32, Width, Head, K],
    mask: Typed[jax.Array, Bool, Time, Time],
) -> Typed[jax.Array, Float32, Batch, Time, Width]:
    q = jnp.einsum("btw,whk->bhtk", x, w)
    scores = jnp.where(mask, q @ q.mT / jnp.sqrt(q.shape[-1]), -jnp.inf)
    return jnp.einsum("...hts,...hsk,whk->...tw", jax.nn.softmax(scores), q, w)


def unit(v: Typed[jax.Array, Float32, N]) -> Typed[jax.Array, Float32, N]:
    return v / jnp.sqrt(v @ v)


units = jax.vmap(unit)


@jax.vmap
def lengths(v: Typed[jax.Array, Float32, N]) -> Typed[jax.Array, Float32]:
    return jnp.sqrt(v @ v)


@partial(jax.vmap, in_axes=1)
def column_sums(v: Typed[jax.Array, Float32, N]) -> Typed[jax.Array, Float32]:
    return v.sum()


def mapped(x: Typed[jax.Array, Float32, M, N]) -> Typed[jax.Array, Float32, M]:
    units(x)[:, 0] + jax.vmap(unit)(x)[:, 0]
    column_sums(x)[0]
    return lengths(x)


def blur(image: Typed[np.ndarray, Float32, Time, Width]) -> Typed[np.ndarray, Float32, Time, Width]:
    height, width = image.shape
    padded, out = np.zeros((height + 2, width + 2), np.float32), np.zeros_like(image)
    padded[1:-1, 1:-1] = image
    for i in range(3):
        for j in range(3):
            out += padded[i : i + height, j : j + width] / 9
    return out


def pyramid(image: Typed[np.ndarray, Float32, Time, Width]) -> None:
    height, width = image.shape
    small = blur(image.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3)))
    small + np.ones((height // 2, width // 2))


def load(name: str) -> Rows:
    raise NotImplementedError


def load_both() -> Rows:
    return np.concatenate([load("train"), load("test")])


def to_bgr(x: Typed[np.ndarray, Float32, M, Channel]) -> Typed[np.ndarray, Float32, M, Channel]:
    return np.stack([x[:, 2], x[:, 1], x[:, 0]], axis=-1)


def unpacked_to_bgr(x: Typed[np.ndarray, Float32, Channel, M]) -> Typed[np.ndarray, Float32, Channel, M]:
    r, g, b = x
    return np.stack([b, g, r])


def rotate(x: Typed[np.ndarray, Floating, M, Channel]) -> Typed[np.ndarray, Floating, M, Channel]:
    return x @ np.eye(3)


def samples(x: Typed[np.ndarray, Int16, Time], bits: int) -> Typed[np.ndarray, Floating, Time]:
    if bits == 16:
        return x * 2**-15
    return x * 2 ** (1 - bits)


def ragged(x: Rows) -> None:
    groups = np.empty(3, dtype=object)
    groups[0] = x
    groups[0][1, 2]
    for group in groups:
        group.sum(axis=1)


def rank_tests(x: Rows, y: Typed[Tensor, Float32, M, N]) -> None:
    if x.ndim == 3 and x.shape[2] == 1:
        x = x[:, :, 0]
    if x.ndim < 3 or x.shape[2] == 1:
        print(x)
    if x.size and x.ndim == 3:
        x[0, 0, 0]
    if x.ndim in (3, 4) or 2 < x.ndim < 5 or np.ndim(x) == 3:
        x[0, 0, 0]
    if y.dim() == 3:
        y = y[:, :, 0]
    while x.ndim > 2:
        x = x.sum(2)
    [z[0, 0, 0] for z in (x, x) if z.ndim == 3]


def narrowed(x: Array[Float32, M, N], y: Array[Float32, M, N]) -> None:
    if isinstance(x, Tensor) and isinstance(y, Tensor):
        x.max(0)[0][0]
        x.where(x > 0, 0.0)


@dataclass
class Buffer:
    capacity: int

    def grow(self) -> Any:
        larger = np.zeros(2 * self.capacity)
        self.capacity *= 2
        return larger + np.arange(self.capacity)


def train(
    batches: Iterable[tuple[Rows, Typed[np.ndarray, Int64, Batch]]], w: Typed[np.ndarray, Float32, Width, K]
) -> Typed[np.ndarray, Float32, Width, K]:
    velocity, total = np.zeros_like(w), 0.0
    for step, (x, y) in enumerate(batches):
        logits = x @ w
        logits -= logits.max(axis=1, keepdims=True)
        p = np.exp(logits) / np.exp(logits).sum(1)[:, np.newaxis]
        total += -np.log(p[np.arange(len(y)), y]).mean()
        p[np.arange(len(y)), y] -= 1
        velocity = 0.9 * velocity + x.T @ p / len(x)
        w = w - 0.1 / (1 + step) * velocity
    return w
