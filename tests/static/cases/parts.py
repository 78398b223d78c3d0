"""What objects.py imports."""

from dataclasses import dataclass

import torch
from torch import nn


@dataclass
class Config:
    vocabulary: int = 100
    width: int = 16
    depth: int = 2

    @property
    def hidden(self) -> int:
        return 4 * self.width


class Block(nn.Module):
    def __init__(self, cfg: Config) -> None:
        super().__init__()
        self.net = nn.Sequential(nn.Linear(cfg.width, cfg.hidden), nn.GELU(), nn.Linear(cfg.hidden, cfg.width))

    def forward(self, x):
        return x + self.net(x)


def double(x):
    return torch.cat([x, x], dim=1)
