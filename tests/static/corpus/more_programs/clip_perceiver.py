"""Two-tower contrastive model whose towers pool their tokens with Perceiver latents."""

from types import SimpleNamespace

import torch
import torch.nn.functional as F
from einops import rearrange, reduce, repeat
from einops.layers.torch import Rearrange
from torch import einsum, nn


def exists(value):
    return value is not None


def default(value, fallback):
    return value if exists(value) else fallback


class Attention(nn.Module):
    def __init__(self, dim, context_dim=None, heads=2, dim_head=9):
        super().__init__()
        inner_dim = heads * dim_head
        self.heads = heads
        self.scale = dim_head**-0.5
        self.norm = nn.LayerNorm(dim)
        self.to_q = nn.Linear(dim, inner_dim, bias=False)
        self.to_kv = nn.Linear(default(context_dim, dim), inner_dim * 2, bias=False)
        self.to_out = nn.Linear(inner_dim, dim)

    def forward(self, x, context=None, mask=None):
        x = self.norm(x)
        q = self.to_q(x)
        k, v = self.to_kv(default(context, x)).chunk(2, dim=-1)
        q, k, v = map(lambda t: rearrange(t, "b n (h d) -> b h n d", h=self.heads), (q, k, v))
        sim = einsum("b h i d, b h j d -> b h i j", q, k) * self.scale
        if exists(mask):
            sim = sim.masked_fill(~rearrange(mask, "b j -> b 1 1 j"), -1e9)
        out = einsum("b h i j, b h j d -> b h i d", sim.softmax(dim=-1), v)
        return self.to_out(rearrange(out, "b h n d -> b n (h d)"))


class Resampler(nn.Module):
    def __init__(self, *, input_dim, dim, num_latents, out_dim, depth=1):
        super().__init__()
        self.latents = nn.Parameter(torch.randn(num_latents, dim))
        self.layers = nn.ModuleList([])
        for _ in range(depth):
            ff = nn.Sequential(nn.Linear(dim, dim * 2), nn.GELU(), nn.Linear(dim * 2, dim))
            self.layers.append(nn.ModuleList([Attention(dim, input_dim), Attention(dim), ff]))
        self.proj = nn.Parameter(torch.randn(dim, out_dim) * dim**-0.5)

    def forward(self, tokens, mask=None):
        x = repeat(self.latents, "n d -> b n d", b=tokens.shape[0])
        for cross_attn, self_attn, ff in self.layers:
            x = cross_attn(x, context=tokens, mask=mask) + x
            x = self_attn(x) + x
            x = ff(x) + x
        return F.normalize(reduce(x, "b n d -> b d", "mean") @ self.proj, dim=-1)


class CLIP(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        height, width = cfg.image_size
        p = cfg.patch
        self.to_patches = nn.Sequential(
            Rearrange("b c (h p1) (w p2) -> b (h w) (p1 p2 c)", p1=p, p2=p),
            nn.Linear(3 * p * p, cfg.image_dim),
        )
        self.image_pos = nn.Parameter(torch.zeros((height // p) * (width // p), cfg.image_dim))
        self.token_emb = nn.Embedding(cfg.vocab, cfg.text_dim)
        self.text_pos = nn.Parameter(torch.zeros(cfg.max_len, cfg.text_dim))
        shared = dict(dim=cfg.latent_dim, num_latents=cfg.latents, out_dim=cfg.embed_dim)
        self.visual = Resampler(input_dim=cfg.image_dim, depth=2, **shared)
        self.textual = Resampler(input_dim=cfg.text_dim, **shared)
        self.temperature = nn.Parameter(torch.tensor(1.0))

    def encode_image(self, images):
        return self.visual(self.to_patches(images) + self.image_pos)

    def encode_text(self, text):
        tokens = self.token_emb(text) + self.text_pos[: text.shape[1]]
        return self.textual(tokens, mask=text > 0)

    def forward(self, images, text):
        logits = self.encode_image(images) @ self.encode_text(text).t() * self.temperature.exp()
        labels = torch.arange(len(images), device=images.device)
        return (F.cross_entropy(logits, labels) + F.cross_entropy(logits.T, labels)) / 2


@torch.no_grad()
def zero_shot(model, images, prompts):
    classes = prompts.shape[0]
    embeddings = model.encode_text(rearrange(prompts, "c t n -> (c t) n"))
    weights = reduce(embeddings, "(c t) d -> c d", "mean", c=classes)
    weights = weights / weights.norm(dim=-1, keepdim=True)
    return einsum("b d, c d -> b c", model.encode_image(images), weights)


def main():
    cfg = SimpleNamespace(
        image_size=(12, 20),
        patch=4,
        image_dim=22,
        text_dim=14,
        latent_dim=16,
        latents=6,
        embed_dim=10,
        vocab=41,
        max_len=13,
    )
    model = CLIP(cfg)
    images = torch.randn(5, 3, *cfg.image_size)
    captions = torch.randint(0, cfg.vocab, (5, 11))
    model(images, captions).backward()
    prompts = torch.randint(1, cfg.vocab, (7, 2, 8))
    truth = torch.randint(0, 7, (5,))
    top = zero_shot(model.eval(), images, prompts).topk(3, dim=1).indices
    print("top-3", (top == truth[:, None]).any(dim=1).float().mean().item())


if __name__ == "__main__":
    main()
