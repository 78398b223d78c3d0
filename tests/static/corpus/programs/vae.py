"""A conditional convolutional variational autoencoder with an importance-weighted bound."""

import math
from typing import Annotated

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from anyarray import Dims, Floating, Integer

Images = Annotated[Tensor, Floating, Dims("batch channels height width")]
Latents = Annotated[Tensor, Floating, Dims("batch latent")]
Labels = Annotated[Tensor, Integer, Dims("batch")]


class VAE(nn.Module):
    def __init__(self, channels, image_size, latent_dim, num_classes, base=32):
        super().__init__()
        self.latent_dim = latent_dim
        self.num_classes = num_classes
        self.feature_shape = (base * 2, image_size[0] // 4, image_size[1] // 4)
        flat = math.prod(self.feature_shape)
        self.encoder = nn.Sequential(
            nn.Conv2d(channels, base, kernel_size=4, stride=2, padding=1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(base, base * 2, kernel_size=3, stride=2, padding=1),
            nn.GroupNorm(2, base * 2),
            nn.LeakyReLU(0.2),
            nn.Flatten(),
        )
        self.to_stats = nn.Linear(flat + num_classes, 2 * latent_dim)
        self.from_latent = nn.Linear(latent_dim + num_classes, flat)
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(base * 2, base, 3, stride=2, padding=1, output_padding=1),
            nn.BatchNorm2d(base),
            nn.ReLU(),
            nn.ConvTranspose2d(base, channels, 4, stride=2, padding=1),
        )

    def encode(self, x: Images, y: Labels) -> tuple[Latents, Latents]:
        condition = F.one_hot(y, self.num_classes).float()
        stats = self.to_stats(torch.cat([self.encoder(x), condition], dim=1))
        return stats[:, : self.latent_dim], stats[:, self.latent_dim :]

    def decode(self, z: Latents, y: Labels) -> Images:
        condition = F.one_hot(y, self.num_classes).float()
        h = F.relu(self.from_latent(torch.cat([z, condition], dim=1)))
        return self.decoder(h.view(-1, *self.feature_shape))

    def forward(self, x: Images, y: Labels) -> tuple[Images, Latents, Latents]:
        mu, logvar = self.encode(x, y)
        z = mu + torch.randn_like(mu) * torch.exp(0.5 * logvar)
        return self.decode(z, y), mu, logvar


def negative_elbo(logits: Images, x: Images, mu: Latents, logvar: Latents, beta: float = 1.0):
    recon = F.binary_cross_entropy_with_logits(logits, x, reduction="none").sum(dim=(1, 2, 3))
    kl = -0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp(), dim=1)
    return (recon + beta * kl).mean()


def importance_bound(
    model: VAE, x: Images, y: Labels, samples: int
) -> Annotated[Tensor, Dims("batch")]:
    mu, logvar = model.encode(x, y)
    batch, latent = mu.shape
    eps = torch.randn(samples, batch, latent)
    z = mu.unsqueeze(0) + eps * torch.exp(0.5 * logvar).unsqueeze(0)
    logits = model.decode(z.reshape(samples * batch, latent), y.repeat(samples))
    logits = logits.view(samples, batch, -1)
    target = x.flatten(1).expand(samples, -1, -1)
    log_px = -F.binary_cross_entropy_with_logits(logits, target, reduction="none").sum(-1)
    log_ratio = 0.5 * (eps**2 + logvar - z**2).sum(-1)
    return torch.logsumexp(log_px + log_ratio, dim=0) - math.log(samples)


def interpolate(model, start, stop, label, steps):
    t = torch.linspace(0, 1, steps)[:, None]
    z = (1 - t) * start + t * stop
    frames = model.decode(z, label.expand(steps)).sigmoid()
    n, c, h, w = frames.shape
    return frames.permute(2, 0, 3, 1).reshape(h, n * w, c)


def main():
    torch.manual_seed(0)
    model = VAE(channels=3, image_size=(16, 28), latent_dim=9, num_classes=11, base=10)
    x = torch.rand(5, 3, 16, 28)
    y = torch.randint(0, 11, (5,))
    logits, mu, logvar = model(x, y)
    loss = negative_elbo(logits, x, mu, logvar)
    loss.backward()
    model.eval()
    with torch.no_grad():
        bound = importance_bound(model, x, y, samples=2)
        strip = interpolate(model, mu[0], mu[1], y[0], steps=6)
    print(loss.item(), bound, strip.shape)


if __name__ == "__main__":
    main()
