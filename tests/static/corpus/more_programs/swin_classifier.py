"""Shifted-window attention classifier, written with einops."""

from typing import Annotated

import torch
from einops import rearrange, reduce, repeat
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from anyarray import Dims

CONFIG = {"patch": 2, "dim": 10, "window": 3, "heads": (2, 4), "classes": 7, "channels": 3}


def to_windows(
    x: Annotated[Tensor, Dims("b h w c")], size: int
) -> Annotated[Tensor, Dims("_ {size}*{size} c")]:
    return rearrange(x, "b (nh p) (nw q) c -> (b nh nw) (p q) c", p=size, q=size)


def from_windows(windows, size, height, width):
    return rearrange(
        windows,
        "(b nh nw) (p q) c -> b (nh p) (nw q) c",
        nh=height // size,
        nw=width // size,
        p=size,
    )


def relative_index(size):
    grid = torch.stack(torch.meshgrid(torch.arange(size), torch.arange(size), indexing="ij"))
    coords = grid.flatten(1)
    delta = coords[:, :, None] - coords[:, None, :] + size - 1
    return delta[0] * (2 * size - 1) + delta[1]


def shift_mask(height, width, size, shift):
    regions = torch.zeros(1, height, width, 1)
    bands = (slice(0, -size), slice(-size, -shift), slice(-shift, None))
    for i, rows in enumerate(bands):
        for j, cols in enumerate(bands):
            regions[:, rows, cols, :] = 3 * i + j
    ids = to_windows(regions, size).squeeze(-1)
    return (ids.unsqueeze(1) != ids.unsqueeze(2)) * -100.0


class WindowAttention(nn.Module):
    def __init__(self, dim, heads, window):
        super().__init__()
        self.heads = heads
        self.scale = (dim // heads) ** -0.5
        self.to_qkv = nn.Linear(dim, dim * 3)
        self.proj = nn.Linear(dim, dim)
        self.bias_table = nn.Parameter(torch.zeros((2 * window - 1) ** 2, heads))
        self.register_buffer("index", relative_index(window))

    def forward(
        self,
        x: Annotated[Tensor, Dims("bw n c")],
        mask: Annotated[Tensor, Dims("nw n n")] | None = None,
    ) -> Annotated[Tensor, Dims("bw n c")]:
        qkv = self.to_qkv(x).chunk(3, dim=-1)
        q, k, v = map(lambda t: rearrange(t, "b n (h d) -> b h n d", h=self.heads), qkv)
        dots = torch.einsum("b h i d, b h j d -> b h i j", q, k) * self.scale
        dots = dots + rearrange(self.bias_table[self.index], "i j h -> h i j")
        if mask is not None:
            dots = dots + repeat(mask, "w i j -> (b w) 1 i j", b=x.shape[0] // mask.shape[0])
        out = dots.softmax(dim=-1) @ v
        return self.proj(rearrange(out, "b h n d -> b n (h d)"))


class SwinBlock(nn.Module):
    def __init__(self, dim, heads, window, shifted, mlp_ratio=1.5):
        super().__init__()
        self.window = window
        self.shift = window // 2 if shifted else 0
        self.norm = nn.LayerNorm(dim)
        self.attn = WindowAttention(dim, heads, window)
        hidden = int(dim * mlp_ratio)
        self.mlp = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, hidden), nn.GELU(), nn.Linear(hidden, dim)
        )

    def forward(self, x: Annotated[Tensor, Dims("b h w c")]) -> Annotated[Tensor, Dims("b h w c")]:
        _, height, width, _ = x.shape
        y, mask = self.norm(x), None
        if self.shift:
            y = torch.roll(y, (-self.shift, -self.shift), dims=(1, 2))
            mask = shift_mask(height, width, self.window, self.shift)
        y = self.attn(to_windows(y, self.window), mask)
        y = from_windows(y, self.window, height, width)
        if self.shift:
            y = torch.roll(y, (self.shift, self.shift), dims=(1, 2))
        x = x + y
        return x + self.mlp(x)


class Swin(nn.Module):
    def __init__(self, *, patch, dim, window, heads, classes, channels=3):
        super().__init__()
        layers = [
            Rearrange("b c (h p) (w q) -> b h w (p q c)", p=patch, q=patch),
            nn.Linear(patch * patch * channels, dim),
        ]
        for stage, n_heads in enumerate(heads):
            layers += [SwinBlock(dim, n_heads, window, shifted) for shifted in (False, True)]
            if stage < len(heads) - 1:
                layers.append(Rearrange("b (h p) (w q) c -> b h w (p q c)", p=2, q=2))
                layers.append(nn.Linear(4 * dim, 2 * dim, bias=False))
                dim *= 2
        self.features = nn.Sequential(*layers)
        self.head = nn.Linear(dim, classes)

    def forward(self, images: Annotated[Tensor, Dims("b c h w")]) -> Annotated[Tensor, Dims("b k")]:
        return self.head(reduce(self.features(images), "b h w c -> b c", "mean"))


def accuracy(logits, target, topk=(1, 3)):
    best = logits.topk(max(topk), dim=1).indices.t()
    hits = best.eq(target.view(1, -1).expand_as(best))
    return {k: hits[:k].any(dim=0).float().mean().item() for k in topk}


def main():
    torch.manual_seed(0)
    model = Swin(**CONFIG).eval()
    images = torch.rand(5, CONFIG["channels"], 24, 36)
    target = torch.randint(0, CONFIG["classes"], (5,))
    with torch.no_grad():
        logits = (model(images) + model(images.flip(-1))) / 2
    print(nn.functional.cross_entropy(logits, target).item(), accuracy(logits, target))


if __name__ == "__main__":
    main()
