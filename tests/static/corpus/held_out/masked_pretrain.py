"""Masked autoencoder pre-training on image patches."""

from typing import TypeVar

import torch
from einops import rearrange, reduce, repeat
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from anyarray import Floating, Integer, Typed

B, N, K, D = TypeVar("B"), TypeVar("N"), TypeVar("K"), TypeVar("D")

CONFIG = {"image": (8, 12), "patch": 2, "channels": 3, "enc_dim": 16, "dec_dim": 10, "heads": 2}


def take(
    tokens: Typed[Tensor, Floating, B, N, D], index: Typed[Tensor, Integer, B, K]
) -> Typed[Tensor, Floating, B, K, D]:
    return tokens.gather(1, repeat(index, "b k -> b k d", d=tokens.shape[-1]))


class Block(nn.Module):
    def __init__(self, dim, heads):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(dim)
        self.qkv = nn.Linear(dim, dim * 3, bias=False)
        self.proj = nn.Linear(dim, dim)
        self.ff = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, dim * 2), nn.GELU(), nn.Linear(dim * 2, dim)
        )

    def forward(self, x: Typed[Tensor, Floating, B, N, D]) -> Typed[Tensor, Floating, B, N, D]:
        q, k, v = rearrange(self.qkv(self.norm(x)), "b n (r h d) -> r b h n d", r=3, h=self.heads)
        attn = torch.einsum("bhid,bhjd->bhij", q, k) * q.shape[-1] ** -0.5
        mixed = torch.einsum("bhij,bhjd->bhid", attn.softmax(dim=-1), v)
        x = x + self.proj(rearrange(mixed, "b h n d -> b n (h d)"))
        return x + self.ff(x)


class MAE(nn.Module):
    def __init__(self, image, patch, channels, enc_dim, dec_dim, heads, ratio=0.75):
        super().__init__()
        self.patch, self.ratio = patch, ratio
        self.rows, self.cols = (side // patch for side in image)
        pixels = channels * patch**2
        self.to_patches = Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=patch, q=patch)
        self.embed = nn.Linear(pixels, enc_dim)
        self.enc_pos = nn.Parameter(torch.randn(1, self.num_patches, enc_dim) * 0.02)
        self.encoder = nn.Sequential(*[Block(enc_dim, heads) for _ in range(2)])
        self.bridge = nn.Linear(enc_dim, dec_dim)
        self.mask_token = nn.Parameter(torch.zeros(dec_dim))
        self.dec_pos = nn.Parameter(torch.randn(self.num_patches, dec_dim) * 0.02)
        self.decoder = Block(dec_dim, heads)
        self.to_pixels = nn.Linear(dec_dim, pixels)

    @property
    def num_patches(self):
        return self.rows * self.cols

    def to_image(self, patches):
        p = self.patch
        return rearrange(patches, "b (h w) (p q c) -> b c (h p) (w q)", h=self.rows, p=p, q=p)

    def represent(self, images):
        tokens = self.embed(self.to_patches(images)) + self.enc_pos
        return reduce(self.encoder(tokens), "b n d -> b d", "mean")

    def forward(self, images):
        patches = self.to_patches(images)
        batch, count, _ = patches.shape
        visible = int(count * (1 - self.ratio))
        shuffle = torch.rand(batch, count).argsort(dim=1)
        restore = shuffle.argsort(dim=1)
        tokens = take(self.embed(patches) + self.enc_pos, shuffle[:, :visible])
        latent = self.bridge(self.encoder(tokens))
        blanks = repeat(self.mask_token, "d -> b n d", b=batch, n=count - visible)
        full = take(torch.cat((latent, blanks), dim=1), restore) + self.dec_pos
        guess = self.to_pixels(self.decoder(full))
        hidden = (restore >= visible).float()
        centred = patches - patches.mean(dim=-1, keepdim=True)
        target = centred / (patches.std(dim=-1, keepdim=True) + 1e-6)
        error = reduce((guess - target) ** 2, "b n p -> b n", "mean")
        return (error * hidden).sum() / hidden.sum(), guess, hidden


def main():
    torch.manual_seed(3)
    model = MAE(**CONFIG)
    data = torch.randn(14, CONFIG["channels"], *CONFIG["image"])
    opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for images in data.split(7):
        loss, guess, hidden = model(images)
        loss.backward()
        opt.step()
        opt.zero_grad()
    pasted = torch.where(hidden[..., None].bool(), guess, model.to_patches(images))
    sheet = rearrange([images, model.to_image(pasted)], "k b c h w -> (k h) (b w) c")
    probe = nn.Linear(CONFIG["enc_dim"], 5)
    print(sheet.shape, probe(model.represent(data)).argmax(dim=1))


if __name__ == "__main__":
    main()
