"""A VQ-VAE over windows of multichannel sensor readings, with a moving-average codebook."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


@dataclass
class Settings:
    sensors: int = 3
    widths: list[int] = field(default_factory=lambda: [8, 14])
    code_dim: int = 6
    codes: int = 11
    window: int = 20
    beta: float = 0.25


class Quantised(NamedTuple):
    values: torch.Tensor
    indices: torch.Tensor
    commitment: torch.Tensor


class Codebook(nn.Module):
    def __init__(self, codes: int, dim: int, decay: float = 0.9) -> None:
        super().__init__()
        self.codes, self.dim, self.decay = codes, dim, decay
        self.register_buffer("vectors", torch.randn(codes, dim))
        self.register_buffer("usage", torch.ones(codes))
        self.register_buffer("totals", self.vectors.clone())

    @torch.no_grad()
    def update(self, flat: torch.Tensor, nearest: torch.Tensor) -> None:
        assigned = F.one_hot(nearest, self.codes).type_as(flat)
        self.usage.mul_(self.decay).add_(assigned.sum(0), alpha=1 - self.decay)
        self.totals.lerp_(assigned.t() @ flat, 1 - self.decay)
        self.vectors.copy_(self.totals / self.usage.unsqueeze(1))

    def lookup(self, indices: torch.Tensor) -> torch.Tensor:
        return F.embedding(indices, self.vectors).permute(0, 2, 1)

    def forward(self, z: torch.Tensor) -> Quantised:
        flat = z.transpose(1, 2).reshape(-1, self.dim)
        distance = flat.pow(2).sum(1, keepdim=True) - 2 * flat @ self.vectors.T
        distance = distance + self.vectors.pow(2).sum(1)
        nearest = distance.argmin(dim=1)
        indices = nearest.view(z.size(0), z.size(2))
        snapped = self.lookup(indices)
        if self.training:
            self.update(flat, nearest)
        return Quantised(z + (snapped - z).detach(), indices, F.mse_loss(z, snapped))


class Autoencoder(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        down, up = [], []
        previous = s.sensors
        for width in s.widths:
            down += [nn.Conv1d(previous, width, 4, stride=2, padding=1), nn.SiLU()]
            up = [nn.SiLU(), nn.ConvTranspose1d(width, previous, 4, stride=2, padding=1), *up]
            previous = width
        self.encoder = nn.Sequential(*down, nn.Conv1d(previous, s.code_dim, 1))
        self.decoder = nn.Sequential(nn.Conv1d(s.code_dim, previous, 3, padding=1), *up)


class VQVAE(Autoencoder):
    def __init__(self, s: Settings) -> None:
        super().__init__(s)
        self.codebook = Codebook(s.codes, s.code_dim)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, Quantised]:
        q = self.codebook(self.encoder(x))
        return self.decoder(q.values), q


def make_windows(series: torch.Tensor, length: int, hop: int) -> torch.Tensor:
    series = (series - series.mean(dim=0)) / series.std(dim=0)
    return series.unfold(0, length, hop)


def transitions(indices: torch.Tensor, codes: int) -> torch.Tensor:
    hot = F.one_hot(indices, codes).float()
    counts = torch.einsum("bti,btj->ij", hot[:, :-1], hot[:, 1:]) + 0.1
    return counts / counts.sum(dim=1, keepdim=True)


def main() -> None:
    torch.manual_seed(4)
    s = Settings()
    windows = make_windows(torch.randn(60, s.sensors).cumsum(0), s.window, hop=5)
    model = VQVAE(s)
    opt = torch.optim.Adam(model.parameters())
    for (batch,) in DataLoader(TensorDataset(windows), batch_size=7, shuffle=True):
        rebuilt, q = model(batch)
        loss = (rebuilt - batch).abs().mean() + s.beta * q.commitment
        opt.zero_grad()
        loss.backward()
        opt.step()
    model.eval()
    rebuilt, q = model(windows)
    per_sensor = (rebuilt - windows).pow(2).mean(dim=(0, 2))
    following = transitions(q.indices, s.codes)[q.indices[:, -1]].argmax(dim=-1, keepdim=True)
    shifted = torch.cat([q.indices[:, 1:], following], dim=1)
    forecast = model.decoder(model.codebook.lookup(shifted))
    print(per_sensor.tolist(), (forecast[..., :-4] - windows[..., 4:]).abs().mean().item())


if __name__ == "__main__":
    main()
