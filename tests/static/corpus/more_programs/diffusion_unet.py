"""A small DDPM: a U-Net noise predictor conditioned on the timestep and a class label."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class UNetConfig:
    image_channels: int = 3
    base_width: int = 4
    multipliers: tuple = (1, 2)
    time_dim: int = 10
    num_classes: int = 7
    timesteps: int = 3


def timestep_embedding(t, dim, max_period=10000):
    half = dim // 2
    freqs = torch.exp(-math.log(max_period) * torch.arange(half) / half)
    angles = t[:, None].float() * freqs[None]
    return torch.cat([angles.cos(), angles.sin()], dim=-1)


def extract(table, t, like):
    return table.gather(0, t).reshape(t.shape[0], *([1] * (like.ndim - 1)))


class ResBlock(nn.Module):
    def __init__(self, c_in, c_out, time_dim):
        super().__init__()
        self.conv1 = nn.Conv2d(c_in, c_out, 3, padding=1)
        self.norm = nn.GroupNorm(2, c_out)
        self.film = nn.Sequential(nn.SiLU(), nn.Linear(time_dim, 2 * c_out))
        self.conv2 = nn.Conv2d(c_out, c_out, 3, padding=1)
        self.skip = nn.Conv2d(c_in, c_out, 1) if c_in != c_out else nn.Identity()

    def forward(self, x, emb):
        scale, shift = self.film(emb)[:, :, None, None].chunk(2, dim=1)
        h = self.norm(self.conv1(x)) * (1 + scale) + shift
        return self.conv2(F.silu(h)) + self.skip(x)


class SpatialAttention(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.qkv = nn.Conv2d(channels, channels * 3, 1)

    def forward(self, x):
        b, c, h, w = x.shape
        q, k, v = self.qkv(x).reshape(b, 3, c, h * w).unbind(1)
        weights = torch.einsum("bci,bcj->bij", q, k).mul(c**-0.5).softmax(-1)
        return x + torch.bmm(v, weights.transpose(1, 2)).view(b, c, h, w)


class UNet(nn.Module):
    def __init__(self, cfg: UNetConfig):
        super().__init__()
        self.cfg = cfg
        widths = [cfg.base_width * m for m in cfg.multipliers]
        self.time_mlp = nn.Linear(cfg.time_dim, cfg.time_dim)
        self.label_emb = nn.Embedding(cfg.num_classes, cfg.time_dim)
        self.stem = nn.Conv2d(cfg.image_channels, cfg.base_width, 3, padding=1)
        self.downs, self.ups = nn.ModuleList(), nn.ModuleList()
        ch = cfg.base_width
        for width in widths:
            pool = nn.Conv2d(width, width, 4, stride=2, padding=1)
            self.downs.append(nn.ModuleList([ResBlock(ch, width, cfg.time_dim), pool]))
            ch = width
        self.mid = SpatialAttention(ch)
        for width in reversed(widths):
            self.ups.append(ResBlock(ch + width, width, cfg.time_dim))
            ch = width
        self.head = nn.Conv2d(ch, cfg.image_channels, 1)

    def forward(self, x, t, labels=None):
        emb = self.time_mlp(timestep_embedding(t, self.cfg.time_dim))
        if labels is not None:
            emb = emb + self.label_emb(labels)
        h, skips = self.stem(x), []
        for block, pool in self.downs:
            h = block(h, emb)
            skips.append(h)
            h = pool(h)
        h = self.mid(h)
        for block in self.ups:
            h = F.interpolate(h, scale_factor=2, mode="nearest")
            h = block(torch.cat((h, skips.pop()), dim=1), emb)
        return self.head(h)


class Diffusion:
    def __init__(self, model, steps):
        self.model, self.steps = model, steps
        self.betas = torch.linspace(1e-3, 0.2, steps)
        self.alpha_bar = torch.cumprod(1 - self.betas, dim=0)

    def loss(self, x0, labels):
        t = torch.randint(0, self.steps, (len(x0),))
        noise = torch.randn_like(x0)
        a = extract(self.alpha_bar, t, x0)
        per_image = (self.model(a.sqrt() * x0 + (1 - a).sqrt() * noise, t, labels) - noise) ** 2
        snr = (self.alpha_bar / (1 - self.alpha_bar))[t]
        return (per_image.mean(dim=(1, 2, 3)) * snr.clamp(max=5) / snr).mean()

    @torch.no_grad()
    def sample(self, shape):
        x = torch.randn(shape)
        for i in reversed(range(self.steps)):
            t = torch.full((shape[0],), i)
            beta, a = extract(self.betas, t, x), extract(self.alpha_bar, t, x)
            x = (x - beta / (1 - a).sqrt() * self.model(x, t)) / (1 - beta).sqrt()
            if i > 0:
                x = x + beta.sqrt() * torch.randn_like(x)
        return x


def main():
    torch.manual_seed(0)
    cfg = UNetConfig()
    model = UNet(cfg)
    diffusion = Diffusion(model, cfg.timesteps)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    images, labels = torch.randn(5, 3, 12, 20), torch.randint(0, cfg.num_classes, (5,))
    for _ in range(2):
        loss = diffusion.loss(images, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    samples = diffusion.sample((2, cfg.image_channels, 12, 20))
    sheet = samples.permute(2, 0, 3, 1).reshape(12, 2 * 20, 3)
    print(loss.item(), sheet.shape)


if __name__ == "__main__":
    main()
