"""A Llama-style block: RMSNorm, rotary embeddings, grouped-query attention and a KV cache."""

from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from anyarray import Floating, Typed

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
H = TypeVar("H")
Head = TypeVar("Head")
Half = TypeVar("Half")


@dataclass(frozen=True)
class ModelArgs:
    dim: int
    n_heads: int
    n_kv_heads: int
    ffn_dim: int
    max_batch: int
    max_len: int

    @property
    def head_dim(self) -> int:
        return self.dim // self.n_heads


class RMSNorm(nn.Module):
    def __init__(self, dim: int, eps: float = 1e-6):
        super().__init__()
        self.eps = eps
        self.weight = nn.Parameter(torch.ones(dim))

    def forward(self, x: Typed[Tensor, Floating, B, T, D]) -> Typed[Tensor, Floating, B, T, D]:
        variance = x.float().pow(2).mean(-1, keepdim=True)
        return (x * torch.rsqrt(variance + self.eps)).type_as(x) * self.weight


def rope_angles(head_dim: int, length: int, theta: float = 10000.0) -> Tensor:
    inv_freq = 1.0 / theta ** (torch.arange(0, head_dim, 2).float() / head_dim)
    return torch.outer(torch.arange(length).float(), inv_freq)


def apply_rope(
    x: Typed[Tensor, Floating, B, T, H, Head], angles: Typed[Tensor, Floating, T, Half]
) -> Typed[Tensor, Floating, B, T, H, Head]:
    cos = angles.cos()[None, :, None, :]
    sin = angles.sin()[None, :, None, :]
    even, odd = x[..., 0::2], x[..., 1::2]
    rotated = torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1)
    return rotated.flatten(3)


def repeat_kv(
    x: Typed[Tensor, Floating, B, T, H, Head], n_rep: int
) -> Typed[Tensor, Floating, B, T, Any, Head]:
    batch, length, kv_heads, head_dim = x.shape
    if n_rep == 1:
        return x
    x = x[:, :, :, None, :].expand(batch, length, kv_heads, n_rep, head_dim)
    return x.reshape(batch, length, kv_heads * n_rep, head_dim)


class Attention(nn.Module):
    def __init__(self, args: ModelArgs):
        super().__init__()
        self.n_heads = args.n_heads
        self.n_kv_heads = args.n_kv_heads
        self.head_dim = args.head_dim
        self.wq = nn.Linear(args.dim, args.n_heads * args.head_dim, bias=False)
        self.wk = nn.Linear(args.dim, args.n_kv_heads * args.head_dim, bias=False)
        self.wv = nn.Linear(args.dim, args.n_kv_heads * args.head_dim, bias=False)
        self.wo = nn.Linear(args.n_heads * args.head_dim, args.dim, bias=False)
        self.cache_k = torch.zeros(args.max_batch, args.max_len, args.n_kv_heads, args.head_dim)
        self.cache_v = torch.zeros_like(self.cache_k)

    def forward(
        self,
        x: Typed[Tensor, Floating, B, T, D],
        angles: Typed[Tensor, Floating, T, Half],
        start: int,
    ) -> Typed[Tensor, Floating, B, T, D]:
        bsz, seqlen, _ = x.shape
        end = start + seqlen
        q = self.wq(x).view(bsz, seqlen, self.n_heads, self.head_dim)
        k = self.wk(x).view(bsz, seqlen, self.n_kv_heads, self.head_dim)
        v = self.wv(x).view(bsz, seqlen, self.n_kv_heads, self.head_dim)
        q, k = apply_rope(q, angles), apply_rope(k, angles)
        self.cache_k[:bsz, start:end] = k
        self.cache_v[:bsz, start:end] = v
        n_rep = self.n_heads // self.n_kv_heads
        keys = repeat_kv(self.cache_k[:bsz, :end], n_rep).transpose(1, 2)
        values = repeat_kv(self.cache_v[:bsz, :end], n_rep).transpose(1, 2)
        mask = torch.ones(seqlen, end, dtype=torch.bool).tril(diagonal=start)
        out = F.scaled_dot_product_attention(q.transpose(1, 2), keys, values, attn_mask=mask)
        return self.wo(out.transpose(1, 2).reshape(bsz, seqlen, -1))


class TransformerBlock(nn.Module):
    def __init__(self, args: ModelArgs):
        super().__init__()
        self.attention_norm = RMSNorm(args.dim)
        self.attention = Attention(args)
        self.ffn_norm = RMSNorm(args.dim)
        self.gate_up = nn.Linear(args.dim, 2 * args.ffn_dim, bias=False)
        self.down = nn.Linear(args.ffn_dim, args.dim, bias=False)
        self.register_buffer("angles", rope_angles(args.head_dim, args.max_len), persistent=False)

    def forward(
        self, x: Typed[Tensor, Floating, B, T, D], start: int = 0
    ) -> Typed[Tensor, Floating, B, T, D]:
        angles = self.angles[start : start + x.shape[1]]
        h = x + self.attention(self.attention_norm(x), angles, start)
        gate, up = self.gate_up(self.ffn_norm(h)).chunk(2, dim=-1)
        return h + self.down(F.silu(gate) * up)


def main():
    torch.manual_seed(0)
    args = ModelArgs(dim=48, n_heads=6, n_kv_heads=2, ffn_dim=52, max_batch=9, max_len=13)
    block = TransformerBlock(args)
    prompt = torch.randn(5, 7, args.dim)
    with torch.inference_mode():
        hidden = block(prompt)
        step = block(hidden[:, -1:], start=7)
    print(torch.cat([hidden, step], dim=1).shape)


if __name__ == "__main__":
    main()
