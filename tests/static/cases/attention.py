"""Multi-head attention, correct, in NumPy and in PyTorch."""

import math
from typing import TypeVar

import numpy as np
import torch
from anyarray import Bool, Float32, Typed
from torch import Tensor, nn

B = TypeVar("B")
T = TypeVar("T")
S = TypeVar("S")
W = TypeVar("W")
Out = TypeVar("Out")


def attend(
    x: Typed[np.ndarray, Float32, B, T, W],
    memory: Typed[np.ndarray, Float32, B, S, W],
    project: Typed[np.ndarray, Float32, W, W],
    finish: Typed[np.ndarray, Float32, W, Out],
    mask: Typed[np.ndarray, Bool, B, S],
    heads: int,
) -> Typed[np.ndarray, Float32, B, T, Out]:
    b, t, w = x.shape
    s, d = memory.shape[1], w // heads
    q = (x @ project).reshape(b, t, heads, d).transpose(0, 2, 1, 3)
    k = (memory @ project).reshape(b, s, heads, d).transpose(0, 2, 1, 3)
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(d)
    scores = np.where(mask[:, None, None, :], scores, -1e9)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    mixed = np.einsum("bhts,bhsd->bthd", weights, k)
    return mixed.reshape(b, t, -1) @ finish


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)

    def forward(
        self,
        x: Typed[Tensor, Float32, B, T, W],
        memory: Typed[Tensor, Float32, B, S, W],
        mask: Typed[Tensor, Bool, T, S],
    ) -> Typed[Tensor, Float32, B, T, W]:
        b, t, w = x.size()
        d = w // self.heads
        q = self.query(x).view(b, t, self.heads, d).transpose(1, 2)
        k = self.key(memory).view(b, memory.size(1), self.heads, d).permute(0, 2, 1, 3)
        scores = torch.matmul(q, k.transpose(-2, -1)) * d**-0.5
        weights = scores.masked_fill(~mask, float("-inf")).softmax(dim=-1)
        mixed = weights @ k
        return mixed.transpose(1, 2).contiguous().view(b, t, w)
