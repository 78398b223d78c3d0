"""Decoder-only language model with grouped-query attention, routed experts and a KV cache."""

from dataclasses import dataclass

import torch
import torch.nn as nn
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor


@dataclass(frozen=True)
class ModelArgs:
    vocab_size: int = 29
    dim: int = 24
    n_layers: int = 2
    n_heads: int = 4
    n_kv_heads: int = 2
    ffn_dim: int = 14
    n_experts: int = 5
    top_k: int = 2
    max_len: int = 13

    @property
    def head_dim(self) -> int:
        return self.dim // self.n_heads


def rotate(x: Float[Tensor, "b h t d"], start: int) -> Float[Tensor, "b h t d"]:
    t, d = x.shape[-2:]
    angles = torch.outer(torch.arange(start, start + t), 1e4 ** (-torch.arange(0, d, 2) / d))
    even, odd = x[..., 0::2], x[..., 1::2]
    cos, sin = angles.cos(), angles.sin()
    return torch.stack((even * cos - odd * sin, even * sin + odd * cos), dim=-1).flatten(-2)


class KVCache:
    def __init__(self, batch: int, args: ModelArgs):
        shape = (batch, args.n_kv_heads, args.max_len, args.head_dim)
        self.k, self.v = torch.zeros(shape), torch.zeros(shape)
        self.length = 0

    def update(self, k, v):
        end = self.length + k.size(2)
        self.k[:, :, self.length : end] = k
        self.v[:, :, self.length : end] = v
        self.length = end
        return self.k[:, :, :end], self.v[:, :, :end]


class Attention(nn.Module):
    def __init__(self, args: ModelArgs):
        super().__init__()
        self.args = args
        self.wq = nn.Linear(args.dim, args.n_heads * args.head_dim, bias=False)
        self.wkv = nn.Linear(args.dim, 2 * args.n_kv_heads * args.head_dim, bias=False)
        self.wo = nn.Linear(args.n_heads * args.head_dim, args.dim, bias=False)

    def forward(
        self, x: Float[Tensor, "b t d"], cache: KVCache | None = None
    ) -> Float[Tensor, "b t d"]:
        B, T, _ = x.shape
        a = self.args
        start = cache.length if cache else 0
        q = self.wq(x).view(B, T, a.n_heads, a.head_dim).transpose(1, 2)
        k, v = self.wkv(x).view(B, T, 2, a.n_kv_heads, a.head_dim).permute(2, 0, 3, 1, 4)
        q, k = rotate(q, start), rotate(k, start)
        if cache is not None:
            k, v = cache.update(k, v)
        k, v = (z.repeat_interleave(a.n_heads // a.n_kv_heads, dim=1) for z in (k, v))
        scores = q @ k.transpose(-2, -1) / a.head_dim**0.5
        future = torch.ones(T, start + T, dtype=torch.bool).triu(start + 1)
        out = scores.masked_fill(future, float("-inf")).softmax(dim=-1) @ v
        return self.wo(out.transpose(1, 2).reshape(B, T, -1))


class SparseMoE(nn.Module):
    def __init__(self, args: ModelArgs):
        super().__init__()
        self.top_k = args.top_k
        self.router = nn.Linear(args.dim, args.n_experts)
        self.experts = nn.ModuleList(
            nn.Sequential(
                nn.Linear(args.dim, args.ffn_dim), nn.GELU(), nn.Linear(args.ffn_dim, args.dim)
            )
            for _ in range(args.n_experts)
        )

    def forward(
        self, x: Float[Tensor, "b t d"]
    ) -> tuple[Float[Tensor, "b t d"], Float[Tensor, ""]]:
        tokens = x.reshape(-1, x.size(-1))
        probs = self.router(tokens).softmax(-1)
        gates, chosen = probs.topk(self.top_k, dim=-1)
        gates = gates / gates.sum(dim=-1, keepdim=True)
        out = torch.zeros_like(tokens)
        for i, expert in enumerate(self.experts):
            rows, slot = torch.where(chosen == i)
            out.index_add_(0, rows, expert(tokens[rows]) * gates[rows, slot, None])
        load = F.one_hot(chosen, len(self.experts)).float().mean(dim=(0, 1))
        return out.view_as(x), len(self.experts) * torch.dot(load, probs.mean(0))


class MoELM(nn.Module):
    def __init__(self, args: ModelArgs):
        super().__init__()
        self.args = args
        self.embed = nn.Embedding(args.vocab_size, args.dim)
        self.attns = nn.ModuleList([Attention(args) for _ in range(args.n_layers)])
        self.moes = nn.ModuleList([SparseMoE(args) for _ in range(args.n_layers)])
        self.norm = nn.LayerNorm(args.dim, elementwise_affine=False)

    def forward(self, ids: Int[Tensor, "b t"], caches=None):
        h, aux = self.embed(ids), 0.0
        for i, (attn, moe) in enumerate(zip(self.attns, self.moes)):
            h = h + attn(self.norm(h), caches[i] if caches else None)
            update, balance = moe(self.norm(h))
            h, aux = h + update, aux + balance
        return self.norm(h) @ self.embed.weight.T, aux

    @torch.inference_mode()
    def generate(self, prompt: Int[Tensor, "b t"], steps: int) -> Int[Tensor, "b total"]:
        caches = [KVCache(prompt.shape[0], self.args) for _ in self.attns]
        out = current = prompt
        for _ in range(steps):
            logits, _ = self(current, caches)
            current = logits[:, -1].argmax(dim=-1, keepdim=True)
            out = torch.cat([out, current], dim=1)
        return out


def main():
    torch.manual_seed(1)
    args = ModelArgs()
    model = MoELM(args)
    batch = torch.randint(args.vocab_size, (3, 10))
    logits, aux = model(batch[:, :-1])
    loss = F.cross_entropy(logits.reshape(-1, args.vocab_size), batch[:, 1:].reshape(-1))
    (loss + 0.01 * aux).backward()
    print(loss.item(), model.generate(batch[:, :7], steps=3).tolist())


if __name__ == "__main__":
    main()
