"""Coarse-to-fine volume rendering of a neural radiance field."""

from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor, nn

from anyarray import Dims

Rays = Annotated[Tensor, Dims("rays 3")]


@dataclass
class Camera:
    height: int
    width: int
    focal: float
    pose: Tensor

    @property
    def position(self):
        return self.pose[:3, 3]

    def rays(self):
        v, u = torch.meshgrid(torch.arange(self.height), torch.arange(self.width), indexing="ij")
        x = (u - self.width / 2) / self.focal
        y = (self.height / 2 - v) / self.focal
        local = torch.stack([x, y, -torch.ones_like(x)], dim=-1)
        dirs = local.reshape(-1, 3) @ self.pose[:3, :3].T
        dirs = dirs / dirs.norm(dim=-1, keepdim=True)
        return self.position.expand_as(dirs), dirs


def fourier(
    x: Annotated[Tensor, Dims("*b 3")], bands: int
) -> Annotated[Tensor, Dims("*b 3+6*{bands}")]:
    parts = [x]
    for level in range(bands):
        parts += [torch.sin(2**level * x), torch.cos(2**level * x)]
    return torch.cat(parts, dim=-1)


class Field(nn.Module):
    def __init__(self, hidden=16, pos_bands=3, dir_bands=1):
        super().__init__()
        self.pos_bands, self.dir_bands = pos_bands, dir_bands
        pos_dim, dir_dim = 3 + 6 * pos_bands, 3 + 6 * dir_bands
        self.first = nn.Linear(pos_dim, hidden)
        self.second = nn.Linear(hidden + pos_dim, hidden)
        self.density = nn.Linear(hidden, 1)
        self.colour = nn.Linear(hidden + dir_dim, 3)

    def forward(self, points, dirs):
        code = fourier(points, self.pos_bands)
        h = self.first(code).relu()
        h = self.second(torch.cat([h, code], dim=-1)).relu()
        view = fourier(dirs, self.dir_bands)[:, None].expand(-1, points.shape[1], -1)
        rgb = self.colour(torch.cat([h, view], dim=-1)).sigmoid()
        return rgb, nn.functional.softplus(self.density(h)).squeeze(-1)


def march(field: Field, origins: Rays, dirs: Rays, z: Annotated[Tensor, Dims("rays samples")]):
    points = origins[:, None, :] + dirs[:, None, :] * z[..., None]
    rgb, sigma = field(points, dirs)
    gaps = torch.cat([z[:, 1:] - z[:, :-1], torch.full_like(z[:, :1], 1e3)], dim=1)
    alpha = 1 - torch.exp(-sigma * gaps)
    clear = torch.cat([torch.ones(z.shape[0], 1), 1 - alpha + 1e-10], dim=1)
    weights = alpha * torch.cumprod(clear, dim=1)[:, :-1]
    colour = (weights.unsqueeze(-1) * rgb).sum(dim=1)
    colour = colour + (1 - weights.sum(dim=1, keepdim=True))
    return {"rgb": colour, "depth": (weights * z).sum(dim=1), "weights": weights}


def resample(
    z: Annotated[Tensor, Dims("rays n")], weights: Annotated[Tensor, Dims("rays n")], count: int
) -> Annotated[Tensor, Dims("rays n+{count}")]:
    pdf = weights[:, :-1] + 1e-5
    cdf = (pdf / pdf.sum(dim=-1, keepdim=True)).cumsum(dim=-1)
    u = torch.rand(z.shape[0], count)
    bins = torch.searchsorted(cdf, u).clamp(max=z.shape[1] - 2)
    low, high = z.gather(1, bins), z.gather(1, bins + 1)
    extra = low + torch.rand_like(u) * (high - low)
    return torch.cat([z, extra], dim=-1).sort(dim=-1).values


def render(field, origins, dirs, near=2.0, far=6.0, coarse=8, fine=5):
    z = torch.linspace(near, far, coarse).expand(origins.shape[0], coarse)
    first = march(field, origins, dirs, z)
    return march(field, origins, dirs, resample(z, first["weights"].detach(), fine))


@torch.no_grad()
def snapshot(field, camera, chunk=10):
    origins, dirs = camera.rays()
    outs = [
        render(field, o, d) for o, d in zip(origins.split(chunk), dirs.split(chunk), strict=True)
    ]
    image = torch.cat([out["rgb"] for out in outs]).view(camera.height, camera.width, 3)
    depth = torch.cat([out["depth"] for out in outs]).view(camera.height, camera.width)
    return image, depth


def main():
    torch.manual_seed(2)
    pose = torch.eye(4)
    pose[:3, 3] = torch.tensor([0.0, 0.0, 4.0])
    camera = Camera(height=6, width=7, focal=5.0, pose=pose)
    photo = torch.rand(6, 7, 3)
    field = Field()
    adam = torch.optim.Adam(field.parameters(), lr=5e-3)
    origins, dirs = camera.rays()
    for _ in range(2):
        pick = torch.randperm(len(dirs))[:11]
        out = render(field, origins[pick], dirs[pick])
        loss = ((out["rgb"] - photo.view(-1, 3)[pick]) ** 2).mean()
        adam.zero_grad()
        loss.backward()
        adam.step()
    image, depth = snapshot(field, camera)
    print(-10 * torch.log10((image - photo).square().mean()), depth.mean())


if __name__ == "__main__":
    main()
